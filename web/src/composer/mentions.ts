import type { EditorState, Transaction } from "prosemirror-state";
import type { EditorView } from "prosemirror-view";
import { referenceTarget, type Target } from "./cursor.ts";
import { referencePill } from "./schema.ts";
import type { ComposerOptions } from "./types.ts";

/** Makes a pill of an `@name` that is typed out in full and followed by a space, unless two things of a kind have it. */
export class Mentions {
  readonly #view: EditorView;
  readonly #references: ComposerOptions["references"];
  readonly #signal: AbortSignal;
  readonly #waiting = new Set<Target>();

  constructor(view: EditorView, { references }: ComposerOptions, signal: AbortSignal) {
    this.#view = view;
    this.#references = references;
    this.#signal = signal;
  }

  update(before: EditorState, tr: Transaction): void {
    if (!this.#references || !tr.docChanged) return;
    for (const target of this.#waiting) {
      target.from = tr.mapping.map(target.from, 1);
      target.to = tr.mapping.map(target.to, -1);
    }
    const { head } = before.selection;
    const typedSpace = tr.doc.nodeSize === before.doc.nodeSize + 1 && tr.doc.textBetween(head, head + 1) === " ";
    const target = typedSpace && tr.selection.head === head + 1 ? referenceTarget(before) : undefined;
    if (target?.to !== head) return;
    const query = target.query.replace(/[.,;:!?]$/, "");
    if (query) void this.#resolve({ from: target.from, to: target.from + 1 + query.length, query });
  }

  /** Drops the names that are still being looked up, when their message is gone. */
  reset(): void {
    this.#waiting.clear();
  }

  async #resolve(target: Target): Promise<void> {
    this.#waiting.add(target);
    const found = await this.#references!(target.query, this.#signal).catch(() => []);
    if (!this.#waiting.delete(target) || this.#signal.aborted) return;
    const [exact, ...others] = found.filter(({ label }) => label === target.query);
    const { state } = this.#view;
    const { from, to, query } = target;
    const intact = to - from === query.length + 1 && state.doc.textBetween(from, to) === `@${query}`;
    const ended = intact && /^[.,;:!?]?\s/.test(state.doc.resolve(to).nodeAfter?.text ?? "");
    if (!exact || !ended || others.some(({ kind }) => kind === exact.kind)) return;
    this.#view.dispatch(state.tr.replaceWith(from, to, referencePill(exact)));
  }
}
