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

/** Phones swap quotes for their curly kin, so any of a family closes any other. */
const QUOTES = ['"“”„', "'‘’", "«»"];

function quoteFamily(character: string): string | undefined {
  return character ? QUOTES.find((family) => family.includes(character)) : undefined;
}

function isUpload({ type }: Argument): boolean {
  return type === "file" || type === "image";
}

function isMoment(argument: Argument | undefined): boolean {
  return argument?.type === "date" || argument?.type === "time" || argument?.type === "datetime";
}

/** Secrets and uploads are asked for in a form. */
export function isTyped(argument: Argument): boolean {
  return argument.type !== "secret" && !isUpload(argument);
}

/** `text` runs from the end of a command's name to the next command. The span is the value's. */
export function argumentAt(declared: readonly Argument[], text: string, cursor: number): ArgumentAtCursor {
  const words = split(declared, text);
  const open = declared.filter((argument) => !isUpload(argument) && !words.some((word) => word.named === argument));
  /** A value of several words that is still going on. */
  let phrase: { argument: Argument; start: number } | undefined;
  for (const word of words) {
    if (word.start > cursor) break;
    if (word.named) phrase = undefined;
    const argument = word.named ?? phrase?.argument ?? open.shift();
    const quoted = !phrase && quoteFamily(text.charAt(word.value)) !== undefined;
    const start = phrase?.start ?? word.value;
    if (cursor <= word.end) return { argument, start, end: word.end, prefix: text.slice(start + Number(quoted), cursor) };
    const goesOn = argument && takesMore(argument, text.slice(start, word.end), quoted, open[0]);
    phrase = goesOn ? { argument, start } : undefined;
  }
  const start = phrase?.start ?? cursor;
  return { argument: phrase?.argument ?? open[0], start, end: cursor, prefix: text.slice(start, cursor) };
}

/** Whether the next word is likely to belong to this value too. */
function takesMore(argument: Argument, value: string, quoted: boolean, next: Argument | undefined): boolean {
  if (argument.rest) return !(quoted && isMoment(next));
  if (quoted) return false;
  if (isMoment(argument)) return !next;
  const begun = `${value.toLowerCase()} `;
  return argument.options?.some(({ label }) => label.toLowerCase().startsWith(begun)) ?? false;
}

function split(declared: readonly Argument[], text: string): Word[] {
  const fold = (name: string): string => name.toLowerCase().replaceAll("_", "-");
  const words: Word[] = [];
  const bare = /\S+/g;
  for (let match = bare.exec(text); match; match = bare.exec(text)) {
    const [lead = "", name] = /^(?:--)?([^=]+)=/.exec(match[0]) ?? [];
    const named = name ? declared.find((argument) => fold(argument.name) === fold(name)) : undefined;
    const value = match.index + (named ? lead.length : 0);
    const family = quoteFamily(text.charAt(value));
    if (family) {
      // A quote closes only at the end of a word, so an apostrophe does not. One still open runs to the end.
      const closing = new RegExp(`(?<!\\\\)[${family}][.,;:!?]?(?=\\s|$)`, "g");
      closing.lastIndex = value + 1;
      bare.lastIndex = closing.test(text) ? closing.lastIndex : text.length;
    }
    words.push({ start: match.index, end: bare.lastIndex, named, value });
  }
  return words;
}

/** A value as it must be typed to be read as one argument. */
export function quoteValue(value: string): string {
  const plain = /^[^\s/=][^\s=]*$/.test(value) && !quoteFamily(value.charAt(0));
  return plain ? value : `"${value.replaceAll('"', '\\"')}"`;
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
