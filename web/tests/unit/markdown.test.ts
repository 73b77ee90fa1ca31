import { expect, test } from "vitest";
import { lex, safeHref, wordsOf } from "../../src/widgets/markdown/lex";

const BLOCKS = [
  "# Title",
  "Setext\n---",
  "Some *prose* with `code`.",
  "- one\n- two\n\n  more",
  "1. first\n\n2. second",
  "> quoted\nlazily",
  "| a | b |\n|---|--:|\n| 1 | 2 |",
  "    indented",
  "<div>\nraw\n</div>",
  "***",
];

test("reading a text as it streams gives the blocks that reading it whole does", () => {
  let seed = 7;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  for (let round = 0; round < 200; round++) {
    const text = Array.from(
      { length: 8 },
      () => BLOCKS[below(BLOCKS.length)] + ["\n\n", "\r\n\r\n", "\n"][below(3)],
    ).join("");
    let lexed;
    for (let end = 0; end < text.length; end += 1 + below(9)) lexed = lex(text.slice(0, end), lexed);
    expect(lex(text, lexed).blocks, text).toEqual(lex(text).blocks);
  }
});

test("settled blocks are not read again", () => {
  const earlier = lex("one\n\ntwo\n\nthree\n\nfo");
  expect(lex("one\n\ntwo\n\nthree\n\nfour", earlier).blocks[0]).toBe(earlier.blocks[0]);
  expect(lex("another text", earlier).blocks).toEqual(lex("another text").blocks);
});

test("only web and mail links are followed", () => {
  const safe = ["https://example.com/a?b", "HTTP://example.com", "mailto:ann@example.com"];
  const unsafe = [
    "javascript:alert(1)",
    " javascript:1",
    "java\nscript:1",
    "data:text/html,a",
    "//example.com",
    "/api/me",
    "https://",
  ];
  expect([...safe, ...unsafe].filter(safeHref)).toEqual(safe);
});

test("a preview has the words without the marks", () => {
  expect(wordsOf(lex("**Reminder:** call [mum](https://example.com)\n\n- `now`").blocks)).toMatch(
    /^Reminder: call mum +now$/,
  );
});
