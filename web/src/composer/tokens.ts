// The token grammar over plain text. Its patterns come from the server's parser.

import { CODE_PATTERN, COMMAND_TOKEN_PATTERN, COMMAND_TRIGGER_PATTERN } from "../generated/protocol.ts";

export interface Span {
  start: number;
  end: number;
}

export interface CommandToken extends Span {
  name: string;
}

/** The part of a token that lies before the cursor. */
export interface Trigger {
  from: number;
  to: number;
  query: string;
}

const CODE = new RegExp(CODE_PATTERN, "g");
const COMMAND_TOKEN = new RegExp(COMMAND_TOKEN_PATTERN, "y");
const COMMAND_TRIGGER = new RegExp(COMMAND_TRIGGER_PATTERN);
const SPACE = /\s/;

export function findCode(text: string): Span[] {
  if (!text.includes("`") && !text.includes("~~~")) return [];
  return Array.from(text.matchAll(CODE), (match) => ({ start: match.index, end: match.index + match[0].length }));
}

export function findCommands(text: string, code: Span[]): CommandToken[] {
  const tokens: CommandToken[] = [];
  for (let start = text.indexOf("/"); start >= 0; start = text.indexOf("/", start + 1)) {
    COMMAND_TOKEN.lastIndex = start;
    const name = COMMAND_TOKEN.exec(text)?.[1];
    const end = COMMAND_TOKEN.lastIndex;
    if (name && !overlaps(code, start, end)) tokens.push({ start, end, name: name.toLowerCase() });
  }
  return tokens;
}

export function commandTrigger(text: string, cursor: number, code: Span[]): Trigger | null {
  return trigger(text, cursor, code, COMMAND_TRIGGER);
}

export function referenceTrigger(text: string, cursor: number, code: Span[]): Trigger | null {
  return trigger(text, cursor, code, /^@(.*)$/);
}

/** No name or path is longer, and a pasted blob must not be walked on every keystroke. */
const LONGEST_TRIGGER = 512;

function trigger(text: string, cursor: number, code: Span[], pattern: RegExp): Trigger | null {
  let from = cursor;
  while (from > 0 && !SPACE.test(text.charAt(from - 1))) {
    if (cursor - --from > LONGEST_TRIGGER) return null;
  }
  const query = pattern.exec(text.slice(from, cursor))?.[1];
  return query === undefined || overlaps(code, from, cursor) ? null : { from, to: cursor, query };
}

/** The index of the first item that passes, in a list where all later ones pass too. */
export function firstWhere<T>(items: readonly T[], passes: (item: T) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The first of the ordered spans that ends after the offset. */
export function spanAfter<T extends Span>(spans: readonly T[], offset: number): T | undefined {
  return spans[firstWhere(spans, (span) => span.end > offset)];
}

export function overlaps(spans: readonly Span[], start: number, end: number): boolean {
  return (spanAfter(spans, start)?.start ?? end) < end;
}
