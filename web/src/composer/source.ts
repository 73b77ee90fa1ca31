// Between the editor's document and the wire. A "position" counts in the document, an "offset" in the source.

import { Fragment, type Node, Slice } from "prosemirror-model";
import type { ComposerInput, ComposerNode } from "../generated/protocol.ts";
import { COMMAND, isPill, type Pill, pillNode, pillOf, schema, wellFormed } from "./schema.ts";
import { type CommandToken, findCode, findCommands, firstWhere, overlaps, type Span } from "./tokens.ts";

export type PlacedPill = Pill & Span;

/** A place from which positions and offsets advance together, until the next one. */
interface Landmark {
  position: number;
  offset: number;
}

/** A document read as the text that would be sent. */
export class Source {
  static #cache = new WeakMap<Node, Source>();

  static of(doc: Node): Source {
    let source = Source.#cache.get(doc);
    if (!source) Source.#cache.set(doc, (source = new Source(doc)));
    return source;
  }

  readonly text: string;
  readonly pills: PlacedPill[] = [];
  readonly code: Span[];
  /** Typed commands and command pills outside code, in order. */
  readonly commands: (CommandToken & { pill?: PlacedPill })[];
  readonly #landmarks: Landmark[] = [];

  private constructor(doc: Node) {
    let text = "";
    doc.forEach((line, before, index) => {
      if (index > 0) text += "\n";
      this.#landmarks.push({ position: before + 1, offset: text.length });
      line.forEach((node, inside) => {
        const start = text.length;
        text += node.textContent;
        if (!isPill(node)) return;
        this.pills.push({ ...pillOf(node), start, end: text.length });
        this.#landmarks.push({ position: before + inside + 2, offset: text.length });
      });
    });
    this.text = text;
    this.code = findCode(text);
    const typed = findCommands(text, this.code).filter(({ start, end }) => !overlaps(this.pills, start, end));
    const picked = this.pills
      .filter(({ kind, start, end }) => kind === COMMAND && !overlaps(this.code, start, end))
      .map((pill) => ({ start: pill.start, end: pill.end, name: String(pill.fields.name), pill }));
    this.commands = [...typed, ...picked].sort(byStart);
  }

  get blank(): boolean {
    return !/\S/.test(this.text);
  }

  offsetAt(position: number): number {
    const landmark = this.#landmarks[firstWhere(this.#landmarks, (each) => each.position > position) - 1]!;
    return landmark.offset + position - landmark.position;
  }

  /** The offset must not lie inside a pill. */
  positionAt(offset: number): number {
    const landmark = this.#landmarks[firstWhere(this.#landmarks, (each) => each.offset > offset) - 1]!;
    return landmark.position + offset - landmark.offset;
  }
}

function byStart(a: Span, b: Span): number {
  return a.start - b.start;
}

export function serialize(doc: Node): Required<ComposerInput> {
  const { text, commands, pills } = Source.of(doc);
  const source = wellFormed(text);
  const nodes = [
    ...commands.map(({ start, end, name, pill }) => ({ start, end, kind: COMMAND, fields: pill?.fields ?? { name } })),
    ...pills.filter((pill) => pill.kind !== COMMAND),
  ]
    .sort(byStart)
    .map(({ kind, start, end, fields }): ComposerNode => ({ ...fields, kind, start, end, raw: source.slice(start, end) }));
  return { source, nodes };
}

/** The document for a payload. Picked commands and references become pills again. */
export function deserialize({ source, nodes = [] }: ComposerInput): Node {
  const lines: Node[][] = [[]];
  const addText = (text: string): void => {
    text.split(/\r\n?|\n/).forEach((line, index) => {
      if (index > 0) lines.push([]);
      if (line) lines.at(-1)!.push(schema.text(line));
    });
  };
  let done = 0;
  for (const { kind, start, end, raw, ...fields } of nodes) {
    if (!raw || kind === "text" || (kind === COMMAND && !fields.picked)) continue;
    addText(source.slice(done, start));
    lines.at(-1)!.push(pillNode({ kind, raw, fields }));
    done = end;
  }
  addText(source.slice(done));
  return schema.nodes.doc.create(null, Fragment.from(paragraphsOf(lines)));
}

/** For each key a browser walks every paragraph, and lays out all of one. So very many lines share paragraphs. */
const MOST_PARAGRAPHS = 1000;

function paragraphsOf(lines: Node[][]): Node[] {
  const share = Math.ceil(lines.length / MOST_PARAGRAPHS);
  const lineBreak = schema.nodes.hard_break.create();
  return Array.from({ length: Math.ceil(lines.length / share) }, (_, index) => {
    const content = lines.slice(index * share, (index + 1) * share).flatMap((line) => [lineBreak, ...line]);
    return schema.nodes.paragraph.create(null, content.slice(1));
  });
}

/** Plain text, ready to be put at a cursor. */
export function textSlice(text: string): Slice {
  return new Slice(deserialize({ source: text }).content, 1, 1);
}
