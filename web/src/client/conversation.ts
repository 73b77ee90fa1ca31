// Keeps one conversation's state current. A live frame is applied only where it continues from the state's offset;
// anything else is settled by reading the log from that offset, so no event is skipped.

import type { ComposerInput, InboxPatch, LiveFrame, Mode, Submission } from "../generated/protocol";
import { type Address, hasStatus, isTransient, messageOf } from "./api";
import type { Client } from "./client";
import { applyEvents, type ConversationState, EMPTY, fromPage, withOlderPage } from "./fold";
import type { Outgoing } from "./outbox";
import { Store } from "./store";
import { backoff, coalesced, sleep } from "./tasks";

/** `new` is a conversation that its first message will create. */
export type Phase = "new" | "loading" | "ready" | "missing" | "failed";

export interface ConversationView {
  phase: Phase;
  state: ConversationState;
  /** Messages from this browser that are not in `state` yet. */
  outgoing: Outgoing[];
  /** Why the phase is `failed`. */
  error?: string;
}

const FIRST_PAGE_ROWS = 30;
const OLDER_PAGE_ROWS = 100;

export class Conversation {
  readonly view: Store<ConversationView>;
  /** Reads whatever the state lacks, and keeps trying while the server is out of reach. */
  readonly sync = coalesced(() => this.syncUntilDone());

  private readonly unsubscribe: (() => void)[];
  /** Acknowledged messages stay in view until their rows have been read. */
  private acknowledged: Outgoing[] = [];
  private closed = false;

  constructor(
    readonly client: Client,
    readonly address: Address,
    { isNew = false }: { isNew?: boolean } = {},
  ) {
    const uncreated = isNew || client.outbox.items.value.some((item) => item.address === address && item.creates);
    this.view = new Store<ConversationView>({ phase: uncreated ? "new" : "loading", state: EMPTY, outgoing: [] });
    this.unsubscribe = [
      client.live.frames.subscribe((frame) => this.receive(frame)),
      client.outbox.items.subscribe(() => this.publish({})),
      client.outbox.delivered.subscribe((item) => void this.confirm(item)),
    ];
    this.publish({});
    if (!isNew) void this.sync();
  }

  close(): void {
    this.closed = true;
    for (const unsubscribe of this.unsubscribe) unsubscribe();
  }

  /** The message shows in the view's `outgoing` until the server has it, and stays there if it is refused. */
  send(payload: ComposerInput, mode: Mode = "immediate"): void {
    this.client.outbox.send({ address: this.address, payload, mode, creates: this.view.value.phase === "new" });
  }

  answer(key: string, submission: Submission): Promise<void> {
    return this.change(this.client.api.answer(this.address, key, submission));
  }

  cancelQuestion(key: string): Promise<void> {
    return this.change(this.client.api.cancelQuestion(this.address, key));
  }

  editQueued(key: string, patch: InboxPatch): Promise<void> {
    return this.change(this.client.api.editQueued(this.address, key, patch));
  }

  removeContext(id: string): Promise<void> {
    return this.change(this.client.api.removeContext(this.address, id));
  }

  unqueue(key: string): Promise<void> {
    return this.change(this.client.api.unqueue(this.address, key));
  }

  interrupt(): Promise<void> {
    return this.change(this.client.api.interrupt(this.address));
  }

  async loadOlder(): Promise<void> {
    const { older } = this.state;
    if (!older) return;
    const page = await this.client.api.timeline(this.address, { limit: OLDER_PAGE_ROWS, before: older.cursor });
    if (this.state.older === older) this.publish({ state: withOlderPage(this.state, page) });
  }

  private get state(): ConversationState {
    return this.view.value.state;
  }

  /** Resolves when the state shows a request's outcome, which for a conflict is whatever got there first. */
  private async change(request: Promise<unknown>): Promise<void> {
    try {
      await request;
    } catch (error) {
      if (hasStatus(error, 409)) await this.sync();
      throw error;
    }
    await this.sync();
  }

  private receive(frame: LiveFrame): void {
    const { phase } = this.view.value;
    if (frame.kind === "sync" && phase !== "new") void this.sync();
    if (!("entity" in frame) || frame.entity !== this.address) return;
    if (frame.kind === "deleted") return this.publish({ phase: "missing", state: EMPTY });
    if (frame.kind === "events" && phase === "ready" && frame.after === this.state.offset) {
      return this.publish({ state: applyEvents(this.state, frame.events, frame.offset) });
    }
    void this.sync();
  }

  private async confirm(item: Outgoing): Promise<void> {
    if (item.address !== this.address || this.state.rows.inbox.has(item.key)) return;
    this.acknowledged.push(item);
    await this.sync();
    this.acknowledged = this.acknowledged.filter((other) => other !== item);
    this.publish({});
  }

  private async syncUntilDone(): Promise<void> {
    for (let failures = 0; !this.closed; failures++) {
      try {
        return await (this.view.value.phase === "ready" ? this.catchUp() : this.load());
      } catch (error) {
        if (hasStatus(error, 403, 404)) {
          return this.publish({ phase: this.view.value.phase === "new" ? "new" : "missing", state: EMPTY });
        }
        if (!isTransient(error)) return this.publish({ phase: "failed", error: messageOf(error) });
        await sleep(backoff(failures));
      }
    }
  }

  private async load(): Promise<void> {
    const page = await this.client.api.timeline(this.address, { limit: FIRST_PAGE_ROWS });
    this.publish({ phase: "ready", state: fromPage(page), error: undefined });
  }

  private async catchUp(): Promise<void> {
    try {
      while (!this.closed && this.view.value.phase === "ready") {
        const from = this.state.offset;
        const batch = await this.client.api.events(this.address, from);
        // Where frames have overtaken this read, it holds nothing new. Where they got only part of the way, replaying
        // that part is harmless.
        if (this.view.value.phase === "ready" && batch.offset > this.state.offset) {
          this.publish({ state: applyEvents(this.state, batch.events, batch.offset) });
        }
        if (batch.upToDate) return;
      }
    } catch (error) {
      if (!hasStatus(error, 410)) throw error;
      await this.load();
    }
  }

  private publish(changes: Partial<ConversationView>): void {
    const view = { ...this.view.value, ...changes };
    const outgoing = [...this.acknowledged, ...this.client.outbox.items.value].filter(
      (item) => item.address === this.address && !view.state.rows.inbox.has(item.key),
    );
    this.view.set({ ...view, outgoing: [...new Set(outgoing)] });
  }
}
