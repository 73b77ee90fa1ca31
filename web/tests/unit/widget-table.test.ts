import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CASES, SURFACES } from "../browser/widget-cases";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const WHO = { guest: "Anyone", member: "Members", admin: "Admins", owner: "The owner" };

test("every kind of segment has a case in the suite that runs on each surface", () => {
  const [union] = /^export type Segment = .*/m.exec(read("../../src/generated/protocol.ts"));
  const kinds = [...union.matchAll(/"kind": "(\w+)"/g)].map(([, kind]) => kind);
  expect(Object.keys(CASES).toSorted()).toEqual(kinds.toSorted());
});

test("the table in docs/widgets.md says what that suite shows", () => {
  const [table] = /^\| Kind \|.*(\n\|.*)+/m.exec(read("../../../docs/widgets.md"));
  const [heading, , ...rows] = table.split("\n").map((line) =>
    line
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
  const documented = rows.map((row) => [row[0], ...SURFACES.map((surface) => row[heading.indexOf(surface)])]);
  const tested = Object.entries(CASES).map(([kind, { role }]) => [`\`${kind}\``, ...SURFACES.map(() => WHO[role])]);
  expect(documented).toEqual(tested);
});
