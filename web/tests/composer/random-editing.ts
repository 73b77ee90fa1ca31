import { deleteSelection, joinBackward } from "prosemirror-commands";
import { redo, undo } from "prosemirror-history";
import { AllSelection, TextSelection } from "prosemirror-state";
import { Catalog, setCatalog } from "../../src/composer/catalog.ts";
import { callAtCursor, commandTarget, referenceTarget } from "../../src/composer/cursor.ts";
import { createState, deletePill, insertText, newLine, pick, restore } from "../../src/composer/editing.ts";
import { commandPill, referencePill, schema } from "../../src/composer/schema.ts";
import { deserialize, serialize } from "../../src/composer/source.ts";
import { COMMANDS } from "./commands.js";

const TEXTS = [
  ..."/ /re /help /Brew /pr-review /a--b /etc/hosts @ @ma tea cups=2 , . ' \" ` ``` ~~~ 🍵 👩‍👩‍👧 お茶 e\u0301".split(" "),
  " ", " ", " /help ", " /", " @", "\n", "\r\n", "\r", "\t", "\u00a0", "\u2028", "\ufeff", "\ud83c", "\udf75",
];

const REFERENCES = [
  { kind: "file", label: "my notes /help 🍵.md", fields: { path: "my notes /help 🍵.md" } },
  { kind: "file", label: "odd\r\n`name\ud83c", fields: { path: "odd\r\n`name\ud83c" } },
  { kind: "symbol", label: "brew", fields: { name: "brew" } },
  { kind: "branch", label: "main", fields: { name: "main" } },
  { kind: "ticket", label: "42", fields: { id: "42", start: "Monday" } },
];

/** The editor's state after each of a seed's random edits. A cursor may land anywhere, inside an emoji too. */
export function* randomStates(seed, steps) {
  const below = (bound) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * bound);
  };
  const any = (list) => list[below(list.length)];
  let state = createState(deserialize({ source: "" }), new Catalog(COMMANDS));
  const apply = (tr) => (state = state.apply(tr));
  const place = () => state.doc.resolve(below(state.doc.content.size + 1));
  const move = ($from, $to = $from) => apply(state.tr.setSelection(TextSelection.between($from, $to)));
  const complete = (target, pill) => apply(target ? pick(state, target, pill) : state.tr.replaceSelectionWith(pill));

  const edits = [
    ...Array(8).fill(() => apply(insertText(state, any(TEXTS)))),
    () => apply(insertText(state, Array.from({ length: 6 }, () => any(TEXTS)).join(""))),
    () => move(place()),
    () => move(place()),
    () => move(place(), place()),
    () => below(4) || apply(state.tr.setSelection(new AllSelection(state.doc))),
    () => complete(commandTarget(state), commandPill(any(COMMANDS).name)),
    () => complete(referenceTarget(state), referencePill(any(REFERENCES))),
    () => callAtCursor(state)?.value && complete(callAtCursor(state).value, schema.text("green")),
    () => apply(state.tr.replaceSelectionWith(schema.nodes.hard_break.create())),
    () => apply(state.tr.replaceSelection(TextSelection.between(place(), place()).content())),
    () => below(4) || apply(restore(state, deserialize(serialize(state.doc)))),
    () => apply(setCatalog(state, new Catalog(COMMANDS.filter(() => below(4))))),
    ...[deletePill, deleteSelection, joinBackward, newLine, undo, redo].map((command) => () => command(state, apply)),
  ];
  for (let step = 0; step < steps; step++) {
    any(edits)();
    yield state;
  }
}

/** What the editor would send after each of those edits. */
export function* randomPayloads(seed, steps) {
  for (const state of randomStates(seed, steps)) yield serialize(state.doc);
}
