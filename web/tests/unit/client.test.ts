import { expect, test } from "vitest";
import { mayAnswer } from "../../src/client/roles";
import { sourceOf } from "../../src/client/timeline";
import { lex } from "../../src/widgets/markdown/lex";

test("a room's question is open to all but guests and the person left out", () => {
  const may = (id, role) => mayAnswer({ id, role }, { people: [], room: true, except: "asker" });
  expect([may("mia", "member"), may("grace", "guest"), may("asker", "owner")]).toEqual([true, false, false]);
});

test.each(["plain", "```js\nx\n```", "`````"])("copied code reads back as one block: %j", (text) => {
  expect(lex(sourceOf([{ kind: "code", language: "md", text }])).blocks).toMatchObject([{ type: "code", lang: "md", text }]);
});
