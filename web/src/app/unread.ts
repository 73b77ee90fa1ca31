// Which conversations have a reply that the person has not seen. What they have seen is kept in the browser, where
// all tabs share it. Every time here is from the server's clock.

import { type Address, addressOf } from "../client/api";
import type { Client } from "../client/client";
import type { ConversationList } from "../client/conversation-list";
import { browserStorage } from "../client/storage";
import { Store } from "../client/store";
import type { EntityInfo, LiveFrame, LogEvent, MessageRow } from "../generated/protocol";

export interface UnreadReply {
  reply: MessageRow;
  /** It came while this page was open. */
  isNews: boolean;
}

/** After a gap in the live stream, this many of the newest conversations are read for replies. */
const CHECKED_AFTER_GAP = 12;
/** How far an entity's `updatedAt` may lag. */
const UPDATED_AT_SLACK_MS = 1000;

export class Unread {
  readonly replies = new Store<ReadonlyMap<Address, UnreadReply>>(new Map());

  private readonly prefix: string;
  private readonly listening = new AbortController();
  private readonly unsubscribe: (() => void)[];
  private shown?: { address: Address; upTo: number };
  private opening = true;

  constructor(
    private readonly client: Client,
    list: ConversationList,
  ) {
    this.prefix = `seen:${client.me.value.id}:`;
    const options = { signal: this.listening.signal };
    addEventListener("storage", () => this.dropSeen(), options);
    document.addEventListener("visibilitychange", () => this.markShown(), options);
    this.unsubscribe = [
      client.live.frames.subscribe((frame) => this.receive(frame)),
      list.resynced.subscribe((entities) => void this.check(entities)),
    ];
  }

  close(): void {
    this.listening.abort();
    for (const unsubscribe of this.unsubscribe) unsubscribe();
  }

  /** Says what this tab shows: a conversation's replies up to a time. They count as seen once the tab is visible. */
  show(shown: { address: Address; upTo: number } | undefined): void {
    this.shown = shown;
    this.markShown();
  }

  private markShown(): void {
    const { shown } = this;
    if (!shown || document.hidden || shown.upTo <= this.seenAt(shown.address)) return;
    browserStorage.set(this.prefix + shown.address, shown.upTo);
    this.dropSeen();
  }

  /** The key with no address holds when this browser first looked. Nothing from before then is unread. */
  private seenAt(address: Address): number {
    return browserStorage.get<number>(this.prefix + address) ?? browserStorage.get<number>(this.prefix) ?? 0;
  }

  private dropSeen(): void {
    this.keep((address, { reply }) => reply.createdAt > this.seenAt(address));
  }

  private keep(test: (address: Address, unread: UnreadReply) => boolean): void {
    const kept = [...this.replies.value].filter(([address, unread]) => test(address, unread));
    if (kept.length < this.replies.value.size) this.replies.set(new Map(kept));
  }

  private receive(frame: LiveFrame): void {
    if (frame.kind === "events") this.note(frame.entity, frame.events, true);
    if (frame.kind === "deleted") {
      browserStorage.remove(this.prefix + frame.entity);
      this.keep((address) => address !== frame.entity);
    }
  }

  private note(address: Address, events: LogEvent[], isNews: boolean): void {
    for (const { type, value: reply, headers } of events) {
      if (type !== "message" || reply.status === "streaming" || headers.operation === "delete") continue;
      const known = Math.max(this.seenAt(address), this.replies.value.get(address)?.reply.createdAt ?? 0);
      if (reply.createdAt > known) this.replies.set(new Map(this.replies.value).set(address, { reply, isNews }));
    }
  }

  /** Finds replies that no frame told of, such as a reminder that fired as the server came back. */
  private async check(entities: EntityInfo[]): Promise<void> {
    const isNews = !this.opening;
    this.opening = false;
    if (browserStorage.get(this.prefix) === undefined) {
      return browserStorage.set(this.prefix, (entities[0]?.updatedAt ?? 0) + UPDATED_AT_SLACK_MS);
    }
    for (const entity of entities.slice(0, CHECKED_AFTER_GAP)) {
      const address = addressOf(entity);
      if (this.listening.signal.aborted || entity.updatedAt + UPDATED_AT_SLACK_MS <= this.seenAt(address)) continue;
      // A failure means another gap, after which this runs again.
      const page = await this.client.api.timeline(address, { limit: 2 }).catch(() => undefined);
      this.note(address, page?.events ?? [], isNews);
    }
  }
}
