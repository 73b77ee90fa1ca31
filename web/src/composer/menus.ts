// What can be picked at the cursor: commands, references, or an argument's values.

import type { Node } from "prosemirror-model";
import type { EditorState } from "prosemirror-state";
import type { ChoiceOption, SlashCommand } from "../generated/protocol.ts";
import { isTyped, quoteValue, signatureOf } from "./arguments.ts";
import { catalogOf } from "./catalog.ts";
import { type Call, commandTarget, referenceTarget, type Target } from "./cursor.ts";
import { Finder } from "./fuzzy.ts";
import { commandPill, referencePill, schema } from "./schema.ts";
import type { ComposerOptions, Reference } from "./types.ts";

export interface Suggestion {
  label: string;
  /** Beside the label: a command's arguments or a reference's kind. */
  note?: string;
  detail?: string;
  /** What a pick inserts. */
  content(): Node;
}

/** A list whose rows are made on demand, because it can have thousands. */
export interface Suggestions {
  length: number;
  at(index: number): Suggestion | undefined;
}

export interface Menu {
  kind: "command" | "reference" | "value";
  /** The list's name for screen readers. */
  label: string;
  /** The same for as long as the cursor stays in one token. */
  id: string;
  target: Target;
  /** Whether what was typed may well be meant as it stands, so that Enter sends until a row is chosen. */
  isOffer?: boolean;
  /** The suggestions, or the way to ask the app for them. */
  items: Suggestions | ((signal: AbortSignal) => Promise<Suggestion[]>);
}

export function menuAt(state: EditorState, call: Call | undefined, options: ComposerOptions): Menu | undefined {
  return commandMenu(state) ?? referenceMenu(state, options) ?? (call && valueMenu(call, options));
}

function commandMenu(state: EditorState): Menu | undefined {
  const target = commandTarget(state);
  const found = target && catalogOf(state).search(target.query);
  if (!found?.length) return undefined;
  const items = { length: found.length, at: (index: number) => found[index] && commandSuggestion(found[index]) };
  const { from, query } = target!;
  // Within a sentence, `/usr` is more likely a path than the letters of `/quickstart`.
  const isOffer = !found[0]!.name.startsWith(query.toLowerCase()) && state.doc.textBetween(0, from).trim() !== "";
  return { kind: "command", label: "Commands", id: `/${from}`, target: target!, isOffer, items };
}

function commandSuggestion({ name, description, arguments: declared }: SlashCommand): Suggestion {
  const note = declared.filter(isTyped).map(signatureOf).join(" ");
  return { label: `/${name}`, note, detail: description, content: () => commandPill(name) };
}

function referenceMenu(state: EditorState, { references }: ComposerOptions): Menu | undefined {
  const target = references && referenceTarget(state);
  if (!references || !target) return undefined;
  const items = async (signal: AbortSignal) => (await references(target.query, signal)).map(referenceSuggestion);
  return { kind: "reference", label: "References", id: `@${target.from}`, target, items };
}

function referenceSuggestion(reference: Reference): Suggestion {
  const { label, kind, detail } = reference;
  return { label, note: kind, detail, content: () => referencePill(reference) };
}

function valueMenu({ command, argument, value: target }: Call, { completeArgument }: ComposerOptions): Menu | undefined {
  if (!argument || !target || !isTyped(argument)) return undefined;
  const label = `Values for ${argument.label ?? argument.name}`;
  const menu = { kind: "value", isOffer: true, label, id: `${command.name} ${argument.name} ${target.from}`, target } as const;
  if (argument.options?.length) {
    const found = new Finder(argument.options, (option) => [option.label, option.value]).search(target.query);
    return { ...menu, items: found.map(valueSuggestion) };
  }
  if (!completeArgument) return undefined;
  const items = async (signal: AbortSignal) =>
    (await completeArgument(command.name, argument.name, target.query, signal)).map(valueSuggestion);
  return { ...menu, items };
}

function valueSuggestion({ label, value }: ChoiceOption): Suggestion {
  const note = value.toLowerCase() === label.toLowerCase() ? undefined : value;
  return { label, note, content: () => schema.text(quoteValue(value.replace(/[\r\n]+/g, " "))) };
}

/** Those of an earlier answer that still fit, to show until the next one comes. */
export function narrow(suggestions: Suggestion[], query: string): Suggestion[] {
  return new Finder(suggestions, ({ label, detail }) => [label, detail ?? ""]).search(query);
}
