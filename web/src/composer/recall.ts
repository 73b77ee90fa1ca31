import type { Node } from "prosemirror-model";
import type { EditorView } from "prosemirror-view";
import type { ComposerInput } from "../generated/protocol.ts";
import { replaceAll } from "./editing.ts";
import { deserialize, Source } from "./source.ts";

/** Steps through sent messages. It starts only from an empty editor and ends with an edit, so it never costs a draft. */
export class Recall {
  readonly #history: () => ComposerInput[];
  #browsing?: { entries: ComposerInput[]; index: number; shown: Node };

  constructor(history: () => ComposerInput[]) {
    this.#history = history;
  }

  /** Whether it took the key. */
  step(view: EditorView, direction: "up" | "down"): boolean {
    const { doc, selection } = view.state;
    if (this.#browsing?.shown !== doc) this.#browsing = undefined;
    if (!this.#browsing && (direction === "down" || Source.of(doc).text)) return false;
    const edge = direction === "up" ? 0 : doc.childCount - 1;
    if (!selection.empty || selection.$head.index(0) !== edge || !view.endOfTextblock(direction)) return false;

    const entries = this.#browsing?.entries ?? distinct(this.#history());
    const index = (this.#browsing?.index ?? entries.length) + (direction === "up" ? -1 : 1);
    if (index < 0) return false;
    const entry = entries[index];
    view.dispatch(replaceAll(view.state, deserialize(entry ?? { source: "" })));
    this.#browsing = entry && { entries, index, shown: view.state.doc };
    return true;
  }
}

function distinct(history: ComposerInput[]): ComposerInput[] {
  return history.filter(({ source }) => source.trim()).filter(({ source }, index, all) => source !== all[index + 1]?.source);
}
