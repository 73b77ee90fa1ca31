import { type Scalar, words } from "./state";

const GROUPED = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 15, useGrouping: true });
/** Four digits stay bare, since they may be a year. */
const CELL = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 15, useGrouping: "min2" });

/** A value of unknown meaning, such as a table's cell. */
export function display(value: Scalar | undefined): string {
  return typeof value === "number" && !isLongWhole(value) ? CELL.format(value) : words(value);
}

/** Fifteen digits hide the noise in 0.1 + 0.2, but would round these. */
function isLongWhole(value: number): boolean {
  return Math.abs(value) >= 1e15;
}

/** A quantity. A currency sign goes before it, and any other unit after. */
export function amount(value: number, unit = "", format: Intl.NumberFormat = GROUPED): string {
  const [sign, digits] = [value < 0 ? "−" : "", format.format(Math.abs(value))];
  if (/^\p{Sc}$/u.test(unit)) return sign + unit + digits;
  return sign + digits + (/^[\p{L}]/u.test(unit) ? `\u00a0${unit}` : unit);
}

/** Whether a unit is short enough to repeat on every tick of an axis. */
export function isSign(unit: string): boolean {
  return /^(\p{Sc}|%|°.?)$/u.test(unit);
}
