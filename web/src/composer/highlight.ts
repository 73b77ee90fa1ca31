import { type EditorState, Plugin } from "prosemirror-state";
import { Decoration, DecorationSet } from "prosemirror-view";
import { catalogOf } from "./catalog.ts";
import { COMMAND } from "./schema.ts";
import { Source } from "./source.ts";
import { overlaps } from "./tokens.ts";

interface Highlight {
  from: number;
  to: number;
  /** A command pill that will not run: it is inside code, or its command is gone. */
  inert: boolean;
}

/** Marks typed and pasted commands. An unknown one, such as the `/opt` of a path, stays plain. */
export function highlightPlugin(): Plugin<DecorationSet> {
  return new Plugin<DecorationSet>({
    state: {
      init: (_, state) => reconcile(DecorationSet.empty, state),
      apply: (tr, set, before, state) =>
        tr.docChanged || catalogOf(before) !== catalogOf(state) ? reconcile(set.map(tr.mapping, tr.doc), state) : set,
    },
    props: {
      decorations(state) {
        return this.getState(state);
      },
    },
  });
}

function highlights(state: EditorState): Highlight[] {
  const source = Source.of(state.doc);
  const catalog = catalogOf(state);
  const typed = source.commands.filter(({ name, pill }) => !pill && catalog.get(name));
  const inert = source.pills.filter(
    ({ kind, fields, start, end }) =>
      kind === COMMAND && (overlaps(source.code, start, end) || !catalog.get(String(fields.name))),
  );
  return [...typed, ...inert].map(({ start, end }, index) => ({
    from: source.positionAt(start),
    to: source.positionAt(end),
    inert: index >= typed.length,
  }));
}

/** Changes only what differs, because building a set costs lines times decorations. */
function reconcile(set: DecorationSet, state: EditorState): DecorationSet {
  const missing = new Map(highlights(state).map((highlight) => [highlight.from, highlight]));
  const stale = set.find().filter(({ from, to, spec }) => {
    const wanted = missing.get(from);
    return !(wanted?.to === to && wanted.inert === spec.inert && missing.delete(from));
  });
  const added = Array.from(missing.values(), ({ from, to, inert }) =>
    Decoration.inline(from, to, { class: inert ? "composer-inert" : "composer-command" }, { inert }),
  );
  return set.remove(stale).add(state.doc, added);
}
