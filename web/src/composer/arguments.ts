// Which argument the cursor is in. This only steers a hint: the server parses what is sent.

import type { Argument } from "../generated/protocol.ts";
import type { Span } from "./tokens.ts";

export interface ArgumentAtCursor extends Span {
  /** Absent once every argument has its value. */
  argument?: Argument;
  /** The value up to the cursor, without its quote. */
  prefix: string;
}

interface Word extends Span {
  /** The argument that `name=` gave it to. */
  named?: Argument;
  /** Where its value starts, at the opening quote if it has one. */
  value: number;
}

const CLOSING_QUOTES: Record<string, string> = { '"': '"', "'": "'", "“": "”", "„": "“", "‘": "’", "«": "»" };

/** Secrets and uploads are asked for in a form, so they take no place among the typed words. */
export function isTyped({ type }: Argument): boolean {
  return type !== "secret" && type !== "file" && type !== "image";
}

/** `text` runs from the end of a command's name to the next command. The span is the value's. */
export function argumentAt(declared: readonly Argument[], text: string, cursor: number): ArgumentAtCursor {
  const words = split(declared, text);
  const open = declared.filter((argument) => isTyped(argument) && !words.some((word) => word.named === argument));
  let restStart: number | undefined;
  for (const word of words) {
    if (word.start > cursor) break;
    const quoted = text.charAt(word.value) in CLOSING_QUOTES;
    const continues = !word.named && open[0]?.rest && (restStart !== undefined || !quoted);
    if (continues) restStart ??= word.start;
    if (cursor <= word.end) {
      const start = continues ? restStart! : word.value;
      const prefix = text.slice(start + (quoted && !continues ? 1 : 0), cursor);
      return { argument: word.named ?? open[0], start, end: word.end, prefix };
    }
    if (!word.named && !continues) open.shift();
  }
  const start = restStart ?? cursor;
  return { argument: open[0], start, end: cursor, prefix: text.slice(start, cursor) };
}

function split(declared: readonly Argument[], text: string): Word[] {
  const words: Word[] = [];
  const bare = /\S+/g;
  for (let match = bare.exec(text); match; match = bare.exec(text)) {
    const equals = match[0].indexOf("=");
    const name = equals > 0 ? match[0].slice(0, equals).toLowerCase() : undefined;
    const named = name ? declared.find((argument) => argument.name.toLowerCase() === name) : undefined;
    const value = match.index + (named ? equals + 1 : 0);
    const quote = CLOSING_QUOTES[text.charAt(value)];
    if (quote) bare.lastIndex = quotedEnd(text, value, quote);
    words.push({ start: match.index, end: bare.lastIndex, named, value });
  }
  return words;
}

/** A quote closes only at the end of a word, so an apostrophe does not. One still open runs to the end. */
function quotedEnd(text: string, opening: number, quote: string): number {
  for (let index = text.indexOf(quote, opening + 1); index >= 0; index = text.indexOf(quote, index + 1)) {
    if (!/[\p{L}\p{N}]/u.test(text.charAt(index + 1))) return index + 1;
  }
  return text.length;
}

/** A value as it must be typed to be read as one argument. */
export function quoteValue(value: string): string {
  if (/^[^\s"'“„‘«/=][^\s=]*$/.test(value)) return value;
  return value.includes('"') ? `'${value}'` : `"${value}"`;
}

/** `<name>` if it is required, `[name]` if not. */
export function signatureOf({ name, required, rest }: Argument): string {
  const inner = rest ? `${name}…` : name;
  return required ? `<${inner}>` : `[${inner}]`;
}

const EXPECTED: Partial<Record<Argument["type"], string>> = {
  number: "A number",
  checkbox: "Yes or no",
  date: "A date, such as tomorrow or 5 March",
  time: "A time, such as 17:30",
  datetime: "A date and time, such as tomorrow 9am",
};

export function helpFor(argument: Argument): string {
  if (!isTyped(argument)) return "Don’t type this here. A form asks for it after you send.";
  const example = argument.placeholder && `For example: ${argument.placeholder}`;
  return argument.help ?? example ?? EXPECTED[argument.type] ?? argument.label ?? "";
}
