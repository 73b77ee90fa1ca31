// What the cursor is in the middle of, as a pure function of the editor's state.

import type { EditorState } from "prosemirror-state";
import type { Argument, SlashCommand } from "../generated/protocol.ts";
import { argumentAt } from "./arguments.ts";
import { catalogOf } from "./catalog.ts";
import { Source } from "./source.ts";
import { commandTrigger, overlaps, referenceTrigger, spanAfter, type Trigger } from "./tokens.ts";

/** The positions that a pick replaces, and the text typed there so far. */
export interface Target {
  from: number;
  to: number;
  query: string;
}

/** A command whose arguments are being typed. */
export interface Call {
  command: SlashCommand;
  /** The position of its token. */
  position: number;
  argument?: Argument;
  /** The argument's value, unless a pill is part of it. */
  value?: Target;
}

/** Past this many characters after a command, it is prose and needs no hint. */
const HINT_REACH = 2000;

function cursorOffset({ selection, doc }: EditorState): number | undefined {
  return selection.empty && selection.$head.depth > 0 ? Source.of(doc).offsetAt(selection.head) : undefined;
}

export function commandTarget(state: EditorState): Target | undefined {
  return target(state, commandTrigger, /^[\w-]*/);
}

export function referenceTarget(state: EditorState): Target | undefined {
  return target(state, referenceTrigger, /^\S*?(?=[.,;:!?]?(?:\s|$))/);
}

/** `tail` matches the rest of the token, after the cursor. */
function target(state: EditorState, find: typeof commandTrigger, tail: RegExp): Target | undefined {
  const cursor = cursorOffset(state);
  const source = Source.of(state.doc);
  const trigger: Trigger | null = cursor === undefined ? null : find(source.text, cursor, source.code);
  if (!trigger || overlaps(source.pills, trigger.from, trigger.to)) return undefined;
  const after = source.text.slice(trigger.to, spanAfter(source.pills, trigger.to)?.start);
  const end = trigger.to + tail.exec(after)![0].length;
  return { from: source.positionAt(trigger.from), to: source.positionAt(end), query: trigger.query };
}

export function callAtCursor(state: EditorState): Call | undefined {
  const cursor = cursorOffset(state);
  if (cursor === undefined) return undefined;
  const source = Source.of(state.doc);
  const catalog = catalogOf(state);
  const known = source.commands.filter((token) => catalog.get(token.name));
  const index = known.findLastIndex((token) => token.start < cursor);
  const token = known[index];
  if (!token || cursor <= token.end || cursor > token.end + HINT_REACH) return undefined;
  // A command that is only mentioned, as in "what does /remind do?", takes no arguments.
  if (!token.pill && source.text.search(/\S/) !== known[0]!.start) return undefined;
  const command = catalog.get(token.name)!;
  if (command.arguments.length === 0) return undefined;

  const text = source.text.slice(token.end, Math.min(known[index + 1]?.start ?? Infinity, cursor + HINT_REACH));
  const found = argumentAt(command.arguments, text, cursor - token.end);
  const start = token.end + found.start;
  const end = token.end + found.end;
  const value =
    start > cursor || overlaps(source.pills, start, end)
      ? undefined
      : { from: source.positionAt(start), to: source.positionAt(end), query: found.prefix };
  return { command, position: source.positionAt(token.start), argument: found.argument, value };
}
