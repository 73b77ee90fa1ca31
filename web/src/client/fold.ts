// A conversation's state is a pure fold over its events. Applying a run of events a second time gives the same
// state, and whatever an event leaves alone keeps its identity, so views can skip it.

import type { LogEvent, MessageDelta, Piece, Row, Segment, TimelinePage } from "../generated/protocol";

type RowType = Exclude<Row["type"], "message_delta">;

export interface Stored<T> {
  key: string;
  order: number;
  value: T;
}

export type Collection<Type extends RowType> = ReadonlyMap<string, Stored<Extract<Row, { type: Type }>["value"]>>;

export type Collections = { readonly [Type in RowType]: Collection<Type> };

/** What has arrived of a reply that is still streaming. */
export interface Streamed {
  segments: Segment[];
  holding: boolean;
  /** The position of the next delta. */
  next: number;
}

export interface ConversationState {
  rows: Collections;
  /** By the reply's key. */
  streams: ReadonlyMap<string, Streamed>;
  /** The log has been applied up to here. */
  offset: string;
  /** Present while history remains unread. Rows that come before `order` may have unread rows after them. */
  older?: { cursor: string; order: number };
}

export const EMPTY: ConversationState = {
  rows: {
    inbox: new Map(),
    message: new Map(),
    interaction: new Map(),
    slash_command: new Map(),
    manifest: new Map(),
    schedule: new Map(),
    step: new Map(),
    activity: new Map(),
    outcome: new Map(),
    title: new Map(),
  },
  streams: new Map(),
  offset: "-1",
};

/** The state that the newest page of a timeline describes. */
export function fromPage(page: TimelinePage): ConversationState {
  const events = page.events.toSorted((a, b) => a.headers.order - b.headers.order || position(a) - position(b));
  return { ...applyEvents(EMPTY, events, page.offset), older: olderThan(page) };
}

/** Adds an earlier page. Rows that are already known stay, because the log keeps those current. */
export function withOlderPage(state: ConversationState, page: TimelinePage): ConversationState {
  const unknown = page.events.filter(
    (event) => event.type !== "message_delta" && !state.rows[event.type]?.has(event.key),
  );
  return { ...applyEvents(state, unknown, state.offset), older: olderThan(page) };
}

export function applyEvents(state: ConversationState, events: LogEvent[], offset: string): ConversationState {
  const changed: Partial<Record<RowType, Map<string, Stored<unknown>>>> = {};
  const streams = new Map(state.streams);
  for (const event of events) {
    const { key, headers } = event;
    const deleted = headers.operation === "delete";
    if (event.type === "message_delta") {
      const streamed = deleted ? undefined : withDelta(streams.get(event.value.message), event.value);
      if (streamed) streams.set(event.value.message, streamed);
      continue;
    }
    const rows = (changed[event.type] ??= new Map<string, Stored<unknown>>(state.rows[event.type]));
    if (deleted) rows.delete(key);
    else rows.set(key, { key, order: headers.order, value: event.value });
    if (event.type === "message" && (deleted || event.value.status !== "streaming")) streams.delete(key);
  }
  return { ...state, rows: { ...state.rows, ...changed } as Collections, streams, offset };
}

/** Nothing for a repeat, or after a gap. Deltas go missing only once their reply is whole, and its row follows. */
function withDelta(streamed: Streamed | undefined, delta: MessageDelta): Streamed | undefined {
  if (delta.position !== (streamed?.next ?? 0)) return undefined;
  const segments = [...(streamed?.segments ?? [])];
  for (const piece of delta.pieces) segments[piece.index] = extended(segments[piece.index], piece);
  return { segments, holding: delta.holding, next: delta.position + 1 };
}

function extended(before: Segment | undefined, { segment }: Piece): Segment {
  const appends = (segment.kind === "text" || segment.kind === "code") && before?.kind === segment.kind;
  return appends ? { ...before, ...segment, text: before.text + segment.text } : segment;
}

function position(event: LogEvent): number {
  return event.type === "message_delta" ? event.value.position : -1;
}

function olderThan(page: TimelinePage): ConversationState["older"] {
  if (page.next === undefined) return undefined;
  // The newest page has every waiting row however old it is, so those say nothing about where the page starts.
  const placed = page.events.filter(
    ({ type, value }) => type === "message" || (type === "inbox" && (value.started || value.status !== "pending")),
  );
  const orders = (placed.length > 0 ? placed : page.events).map((event) => event.headers.order);
  return { cursor: page.next, order: Math.min(...orders) };
}
