import { expect, test } from "vitest";
import { argumentAt, quoteValue } from "../../src/composer/arguments.ts";
import { Catalog } from "../../src/composer/catalog.ts";
import { COMMANDS } from "./commands.js";

test.each([
  ["REM", ["remind", "reminders"]],
  ["re", ["remind", "reminders", "pr-review", "worktree", "brew"]],
  ["prv", ["pr-review"]],
  ["pr_re", ["pr-review"]],
  ["pull", ["pr-review"]],
  ["fldr", ["worktree"]],
  ["hlep", ["help"]],
  ["opt", []],
])("/%s finds %j", (query, names) => {
  expect(new Catalog(COMMANDS).search(query).map(({ name }) => name)).toEqual(names);
});

const declared = [
  { name: "to", type: "select", options: [{ value: "bo", label: "Bo van Dam" }] },
  { name: "the_key", type: "file" },
  { name: "count", type: "number" },
  { name: "note", type: "text", rest: true },
  { name: "when", type: "datetime" },
];

test.each([
  [" |", "to", ""],
  [" an|n 2", "to", "an"],
  [" ann |", "count", ""],
  [' "ann l|', "to", "ann l"],
  [" “ann lee” |", "count", ""],
  [" 'ann's cat' |", "count", ""],
  [" o'neil |", "count", ""],
  [" count=|", "count", ""],
  [' To="ann l|ee"', "to", "ann l"],
  [" to=ann |", "count", ""],
  [" 2| to=ann", "count", "2"],
  [" a=b|", "to", "a=b"],
  [" --the-key=|", "the_key", ""],
  [" bo v|", "to", "bo v"],
  [" bo van dam |", "count", ""],
  [" ann 2 call my m|", "note", "call my m"],
  [' ann 2 "call mum" |', "when", ""],
  [" ann 2 call mum when=to|", "when", "to"],
  [' ann 2 "call" today 9|', "when", "today 9"],
  [' ann 2 "call" "today" |', undefined, ""],
])("in %j the cursor is in %s", (marked, name, prefix) => {
  const found = argumentAt(declared, marked.replace("|", ""), marked.indexOf("|"));
  expect([found.argument?.name, found.prefix]).toEqual([name, prefix]);
});

test.each(["plain", "two words", 'say "hi" now', "count=2", "'tis", ""])("the value %j is typed as one argument", (value) => {
  const text = ` ${quoteValue(value)} `;
  expect(argumentAt(declared, text, text.length).argument.name).toBe("count");
  expect(argumentAt(declared, text, 2).argument.name).toBe("to");
});
