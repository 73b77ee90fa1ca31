import { type Node, Schema } from "prosemirror-model";
import type { Reference } from "./types.ts";

/** The attributes of an atom: its wire node, less the offsets. */
export interface Pill {
  kind: string;
  raw: string;
  fields: Record<string, unknown>;
}

export const COMMAND = "slash_command";

/** A line is a paragraph, or among thousands a few lines are, so that a keystroke does not lay out the whole draft. */
export const schema = new Schema({
  nodes: {
    doc: { content: "paragraph+" },
    paragraph: { content: "inline*", parseDOM: [{ tag: "p" }], toDOM: () => ["p", 0] },
    text: { group: "inline" },
    hard_break: {
      group: "inline",
      inline: true,
      selectable: false,
      linebreakReplacement: true,
      leafText: () => "\n",
      parseDOM: [{ tag: "br" }],
      toDOM: () => ["br"],
    },
    // No parse rule: HTML from another page must not make a pill that says one thing and sends another.
    reference_atom: {
      group: "inline",
      inline: true,
      atom: true,
      selectable: false,
      attrs: { kind: {}, raw: {}, fields: {} },
      leafText: (node) => pillOf(node).raw,
      toDOM: (node) => ["span", { class: "composer-pill", "data-kind": pillOf(node).kind }, pillOf(node).raw],
    },
  },
});

export function isPill(node: Node | null | undefined): node is Node & { attrs: Pill } {
  return node?.type === schema.nodes.reference_atom;
}

export function pillOf(node: Node): Pill {
  return node.attrs as Pill;
}

export function pillNode({ kind, raw, fields }: Pill): Node {
  return schema.nodes.reference_atom.create({ kind, raw: wellFormed(raw).replace(/[\r\n]+/g, " "), fields });
}

export function commandPill(name: string): Node {
  return pillNode({ kind: COMMAND, raw: `/${name}`, fields: { name, picked: true } });
}

export function referencePill({ kind, label, fields }: Reference): Node {
  const entries = Object.entries(fields).map(([key, value]) => [key, wellFormed(value)]);
  return pillNode({ kind, raw: `@${label}`, fields: Object.fromEntries(entries) });
}

/** Replaces lone surrogates, which the server refuses, one unit for one so that offsets hold. */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}
