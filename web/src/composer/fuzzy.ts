import type { Span } from "./tokens.ts";

interface Entry<T> {
  item: T;
  name: string;
  description: string;
}

const RANKS = 8;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

/** Searches a list by name and description, in one pass and without sorting. */
export class Finder<T> {
  readonly #entries: Entry<T>[];

  constructor(items: readonly T[], describe: (item: T) => [name: string, description: string]) {
    this.#entries = items.map((item) => {
      const [name, description] = describe(item);
      return { item, name: name.toLowerCase(), description: description.toLowerCase() };
    });
  }

  /** The best matches first; equal ones keep their order. */
  search(typed: string): T[] {
    const query = typed.toLowerCase();
    const ranked = Array.from({ length: RANKS }, (): T[] => []);
    for (const entry of this.#entries) ranked[rank(entry, query)]?.push(entry.item);
    const found = ([] as T[]).concat(...ranked);
    if (found.length > 0 || query.length < 4) return found;
    return this.#entries.filter(({ name }) => name[0] === query[0] && isTypo(name, query)).map(({ item }) => item);
  }
}

function rank({ name, description }: Entry<unknown>, query: string): number {
  if (name === query) return 0;
  if (name.startsWith(query)) return 1;
  if (wordStart(name, query) >= 0) return 2;
  if (name.includes(query)) return 3;
  if (lettersFound(name, query, 0, name.length) === query.length) return 4;
  // Nearly every description holds any one letter, and the letters of any short query.
  if (query.length < 2) return RANKS;
  if (wordStart(description, query) >= 0) return 5;
  if (query.length < 3) return RANKS;
  if (description.includes(query)) return 6;
  return abbreviatesWord(description, query) ? 7 : RANKS;
}

function startsWord(text: string, index: number): boolean {
  const before = text.charCodeAt(index - 1);
  return !(before >= 97 && before <= 122) && !WORD_CHARACTER.test(text.charAt(index - 1));
}

function wordStart(text: string, query: string): number {
  let index = text.indexOf(query);
  while (index > 0 && !startsWord(text, index)) index = text.indexOf(query, index + 1);
  return index;
}

/** How many of the query's leading letters the range holds, in order. */
function lettersFound(text: string, query: string, from: number, to: number): number {
  let found = 0;
  for (let index = from; index < to && found < query.length; index++) {
    if (text.charCodeAt(index) === query.charCodeAt(found)) found++;
  }
  return found;
}

function abbreviatesWord(text: string, query: string): boolean {
  const first = query.charAt(0);
  for (let start = text.indexOf(first); start >= 0; start = text.indexOf(first, start + 1)) {
    if (start > 0 && text.charCodeAt(start - 1) !== 32) continue;
    const space = text.indexOf(" ", start);
    if (lettersFound(text, query, start, space < 0 ? text.length : space) === query.length) return true;
  }
  return false;
}

/** Whether the query would match but for one wrong, extra or swapped letter. */
function isTypo(name: string, query: string): boolean {
  const last = Math.min(lettersFound(name, query, 0, name.length), query.length - 1);
  for (let skip = 1; skip <= last; skip++) {
    const rest = query.slice(0, skip) + query.slice(skip + 1);
    if (lettersFound(name, rest, 0, name.length) === rest.length) return true;
  }
  return false;
}

/** The parts of a text to highlight. `scattered` also takes the query's letters one by one. */
export function matchedSpans(shown: string, typed: string, scattered: boolean): Span[] {
  const text = shown.toLowerCase();
  const query = typed.toLowerCase();
  if (!query || text.length !== shown.length) return [];
  const word = wordStart(text, query);
  const whole = word >= 0 ? word : text.indexOf(query);
  if (whole >= 0) return [{ start: whole, end: whole + query.length }];
  if (!scattered) return [];
  const spans: Span[] = [];
  for (const letter of query) {
    const previous = spans.at(-1);
    const start = text.indexOf(letter, previous?.end ?? 0);
    if (start < 0) return [];
    if (previous?.end === start) previous.end += letter.length;
    else spans.push({ start, end: start + letter.length });
  }
  return spans;
}
