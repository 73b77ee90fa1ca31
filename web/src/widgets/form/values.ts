// Between a form's fields, what its controls hold, and what the server takes. The server alone checks answers.

import { wallClock } from "../../client/time";
import type { Bound, Field, FileRef, JsonValue, Problem } from "../../generated/protocol";

/** What a control holds. Null is an upload field with no file. */
export type FieldValue = string | boolean | string[] | FileRef | null;

/** Without a label it is the name in words, as the server writes it in receipts. */
export function labelOf(field: Field): string {
  if (field.label !== undefined) return field.label;
  const words = field.name
    .replaceAll(/(?<=\p{Ll})(?=\p{Lu})|(?=\p{Lu}\p{Ll})/gu, " ")
    .replaceAll(/\p{Lu}(?=\p{Ll})/gu, (capital) => capital.toLowerCase())
    .replaceAll(/[_ -]+/g, " ");
  return words.trim().replace(/^./u, (first) => first.toUpperCase()) || field.name;
}

export function initialValue(field: Field, timeZone: string): FieldValue {
  const given = field.default;
  switch (field.type) {
    case "checkbox":
      return given === true;
    case "multiselect":
      return Array.isArray(given) ? given.map(String) : [];
    case "image":
    case "file":
      return null;
    case "secret":
      return "";
    case "date":
    case "time":
    case "datetime":
      return typeof given === "string" ? momentFor(field, given, timeZone) : "";
    default:
      return typeof given === "string" || typeof given === "number" ? String(given) : "";
  }
}

/** A bound as the `min` or `max` of the field's native input. */
export function boundFor(field: Field, bound: Bound | undefined, timeZone: string): string | number | undefined {
  return typeof bound === "string" ? momentFor(field, bound, timeZone) : bound;
}

/** A date, a time, `now` or an instant with an offset, as the field's input writes it on the person's clock. */
function momentFor(field: Field, moment: string, timeZone: string): string {
  const instant = moment === "now" ? Date.now() : /T.*(Z|[+-]\d\d:\d\d)$/i.test(moment) ? Date.parse(moment) : NaN;
  if (Number.isNaN(instant)) return moment.slice(0, field.type === "time" ? 5 : 16);
  const local = wallClock(instant, timeZone);
  return field.type === "date" ? local.slice(0, 10) : field.type === "time" ? local.slice(11) : local;
}

/** The `values` of a submission. An empty field is sent as null, so that a default that was cleared stays cleared. */
export function submittedValues(fields: Field[], valueOf: (field: Field) => FieldValue): Record<string, JsonValue> {
  return Object.fromEntries(fields.map((field) => [field.name, submitted(field, valueOf(field))]));
}

function submitted(field: Field, value: FieldValue): JsonValue {
  if (value === "" || value === null) return null;
  if (field.type === "number") return Number(value);
  return typeof value === "object" && !Array.isArray(value) ? value.id : value;
}

/** The messages of a refusal by the name of their field, and those that belong to no field. */
export function sortProblems(
  fields: Field[],
  problems: Problem[],
  under = "/values/",
): { byField: Map<string, string>; other: string[] } {
  const byField = new Map<string, string>();
  const other: string[] = [];
  for (const { path, message } of problems) {
    const part = path.startsWith(under) ? path.slice(under.length).split("/")[0] : undefined;
    const name = part?.replaceAll("~1", "/").replaceAll("~0", "~");
    if (name !== undefined && fields.some((field) => field.name === name))
      byField.set(name, byField.get(name) ?? message);
    else other.push(message);
  }
  return { byField, other };
}

/** A browser reports a half-typed date or number as empty, so the server could not tell that something was lost. */
export function unreadableInputs(root: HTMLElement): Map<string, string> {
  const unreadable = [...root.querySelectorAll("input")].filter(
    (input) => input.validity.badInput || input.dataset.unfinished,
  );
  return new Map(
    unreadable.map((input) => [
      input.dataset.field!,
      input.type === "number" ? "Enter a number." : "Fill in every part of this.",
    ]),
  );
}
