import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Catalog, catalogOf } from "../../src/composer/catalog.ts";
import { commandTarget } from "../../src/composer/cursor.ts";
import { createState } from "../../src/composer/editing.ts";
import { commandPill, schema } from "../../src/composer/schema.ts";
import { deserialize, serialize } from "../../src/composer/source.ts";
import { commandTrigger, findCode, findCommands } from "../../src/composer/tokens.ts";
import { COMMAND_NAME_PATTERN } from "../../src/generated/protocol.ts";
import { randomPayloads, randomStates } from "./random-editing.ts";

const rows = readFileSync(new URL("../../../crates/protocol/tests/cases/composer.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const cases = (op) => rows.filter((row) => row.op === op);

test.each(cases("parse"))("parse: $name", ({ source, nodes }) => {
  expect(findCommands(source, findCode(source))).toEqual(nodes.map(({ start, end, name }) => ({ start, end, name })));
  // The editor ends lines with `\n` alone, which moves the offsets after a `\r\n`.
  const moved = (offset) => source.slice(0, offset).replaceAll("\r\n", "\n").length;
  expect(serialize(deserialize({ source }))).toEqual({
    source: source.replaceAll("\r\n", "\n"),
    nodes: nodes.map((node) => ({ ...node, start: moved(node.start), end: moved(node.end) })),
  });
});

test.each(cases("trigger"))("trigger: $name", ({ text, cursor, trigger }) => {
  expect(commandTrigger(text, cursor, findCode(text))).toEqual(trigger);
});

const line = (...parts) =>
  schema.node("doc", null, schema.node("paragraph", null, parts.map((part) => (part.type ? part : schema.text(part)))));

test("a pill glued to text is a command, and one in code is not", () => {
  expect(serialize(line("a", commandPill("go"), "b `", commandPill("go"), "`")).nodes).toEqual([
    { kind: "slash_command", start: 1, end: 4, raw: "/go", name: "go", picked: true },
  ]);
});

test("a pill does not reopen the popover", () => {
  expect(commandTarget(createState(line(commandPill("go"), "x"), new Catalog([])))).toBeUndefined();
});

function faults({ source, nodes }) {
  const found = [];
  const check = (holds, fault) => holds || found.push(fault);
  check(source.isWellFormed() && !source.includes("\r"), "source");
  let done = 0;
  for (const node of nodes) {
    check(done <= node.start && node.start < node.end && node.end <= source.length, "span");
    check(node.raw === source.slice(node.start, node.end), "raw");
    check(Object.values(node).every((value) => String(value).isWellFormed()), "surrogate");
    if (node.kind === "slash_command") {
      check(new RegExp(COMMAND_NAME_PATTERN).test(node.name) && node.raw.toLowerCase() === `/${node.name}`, "name");
    } else {
      check(node.raw.startsWith("@") && (node.kind === "file" ? node.path : (node.name ?? node.id)), "reference");
    }
    done = node.end;
  }
  return found;
}

test("whatever the editor emits is valid, and comes back the same as a draft", () => {
  const seen = new Set();
  for (let seed = 1; seed <= 100; seed++) {
    for (const payload of randomPayloads(seed, 80)) {
      expect(faults(payload), `seed ${seed}: ${JSON.stringify(payload)}`).toEqual([]);
      expect(serialize(deserialize(payload)), `seed ${seed}`).toEqual(payload);
      for (const { kind, picked } of payload.nodes) seen.add(picked ? "picked" : kind);
      if (payload.source.includes("\ufffd")) seen.add("repaired");
    }
  }
  expect([...seen].sort()).toEqual(["branch", "file", "picked", "repaired", "slash_command", "symbol", "ticket"]);
}, 30_000);

test("decorations kept through edits equal those drawn afresh", () => {
  const decorations = (state) =>
    state.plugins
      .flatMap((plugin) => plugin.props.decorations?.call(plugin, state).find() ?? [])
      .map(({ from, to, spec }) => `${from}-${to} ${spec.inert}`)
      .sort();
  let compared = 0;
  for (let seed = 101; seed <= 150; seed++) {
    for (const state of randomStates(seed, 80)) {
      const fresh = decorations(createState(state.doc, catalogOf(state)));
      expect(decorations(state), `seed ${seed}`).toEqual(fresh);
      compared += fresh.length;
    }
  }
  expect(compared).toBeGreaterThan(500);
}, 30_000);
