import { Lexer, type Token, type Tokens } from "marked";

/** Markdown's top-level blocks, with what is needed to read more of the same text cheaply. */
export interface Lexed {
  blocks: Token[];
  /** How many of the blocks no further text can change. */
  settled: number;
  /** The text that those blocks came from. */
  settledText: string;
}

/** More text can turn the last block into part of the one before it, past a blank line, as with a list's next item. */
const UNSETTLED_BLOCKS = 3;
const MOST_DEPTH = 40;

/** Given the result for an earlier start of the same text, it reads only what follows the settled blocks. */
export function lex(markdown: string, earlier?: Lexed): Lexed {
  const text = markdown.replaceAll(/\r\n?/g, "\n");
  const kept = earlier && text.startsWith(earlier.settledText) ? earlier : { blocks: [], settled: 0, settledText: "" };
  const rest = blocksOf(text.slice(kept.settledText.length));
  const blocks = [...kept.blocks.slice(0, kept.settled), ...rest];

  let { settled } = kept;
  let length = kept.settledText.length;
  for (const block of rest.slice(0, -UNSETTLED_BLOCKS)) {
    if (!text.startsWith(block.raw, length)) break;
    length += block.raw.length;
    settled++;
  }
  return { blocks, settled, settledText: text.slice(0, length) };
}

/** Text that nests too deeply to read or to draw becomes one block of raw text. */
function blocksOf(text: string): Token[] {
  try {
    const blocks = Lexer.lex(text, { gfm: true, breaks: true });
    if (fitsIn(MOST_DEPTH, blocks)) return blocks;
  } catch {
    // The lexer ran out of stack.
  }
  return [{ type: "html", block: true, pre: false, raw: text, text }];
}

function fitsIn(depth: number, tokens: Tokens.Generic[] = []): boolean {
  return tokens.every((token) => depth > 0 && fitsIn(depth - 1, token.items ?? token.tokens));
}

/** The destination of a link, if it is one that is safe to follow. */
export function safeHref(href: string): string | undefined {
  return /^(https?:\/\/|mailto:)/i.test(href) && URL.canParse(href) ? href : undefined;
}

/** The words of some Markdown on one line, without its marks. */
export function wordsOf(tokens: Token[]): string {
  const words = tokens.map((token) => {
    if (token.type === "list") return token.items.map((item: Token) => ` ${wordsOf([item])}`).join("");
    if ("tokens" in token && token.tokens) return wordsOf(token.tokens) + (token.type === "heading" ? ": " : "");
    return "text" in token ? token.text : " ";
  });
  return words.join("");
}
