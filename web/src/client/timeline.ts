// What a chat view shows, read from a conversation's collections.

import type { InboxRow, MessageRow, Segment } from "../generated/protocol";
import type { Collection, Collections, Stored } from "./fold";
import { markdownOf } from "./ui-markdown";

export type Entry = { side: "person"; row: Stored<InboxRow> } | { side: "agent"; row: Stored<MessageRow> };

export interface Timeline {
  /** What has been said, oldest first. */
  entries: Entry[];
  /** What the person sent that runs next. */
  waiting: Stored<InboxRow>[];
  /** Their queued and paused messages, in the order in which they will run. */
  queued: Stored<InboxRow>[];
  /** Whether a message is being handled. */
  running: boolean;
}

/** `from` hides rows that changed in history that has not been read yet. */
export function timelineOf(inbox: Collection<"inbox">, messages: Collection<"message">, from = 0): Timeline {
  const timeline: Timeline = { entries: [], waiting: [], queued: [], running: false };
  for (const row of inbox.values()) {
    const { status, started, mode } = row.value;
    if (status === "pending" && started) timeline.running = true;
    if (!isFromPerson(row.value) || (status === "cancelled" && !started)) continue;
    if (status === "pending" && !started) timeline[isQueued(mode) ? "queued" : "waiting"].push(row);
    else if (row.order >= from) timeline.entries.push({ side: "person", row });
  }
  for (const row of messages.values()) {
    if (row.value.status === "streaming") timeline.running = true;
    if (row.order >= from) timeline.entries.push({ side: "agent", row });
  }
  timeline.entries.sort((a, b) => a.row.order - b.row.order);
  timeline.waiting.sort((a, b) => a.order - b.order);
  timeline.queued.sort((a, b) => compare(a.value.position ?? "", b.value.position ?? "") || a.order - b.order);
  return timeline;
}

export function titleOf(rows: Collections): string | undefined {
  const [title] = rows.title.values();
  return title?.value.text;
}

/** A reply's prose and code as its author wrote them, and what its views show. */
export function sourceOf(segments: Segment[]): string {
  const parts = segments.map((segment) => {
    if (segment.kind === "code") return fenced(segment.text, segment.language);
    if (segment.kind === "ui") return markdownOf(segment.spec);
    if (segment.kind === "plugin") return segment.fallback;
    return segment.kind === "text" ? segment.text.trim() : "";
  });
  return parts.filter(Boolean).join("\n\n");
}

function fenced(code: string, language: string = ""): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${code.replace(/\n$/, "")}\n${fence}`;
}

function isFromPerson(row: InboxRow): boolean {
  return row.via === undefined && (row.type === "composer_input" || row.type === "interaction_answer");
}

function isQueued(mode: InboxRow["mode"]): boolean {
  return mode === "queued" || mode === "paused";
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
