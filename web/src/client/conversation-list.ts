import type { EntityInfo, LiveFrame } from "../generated/protocol";
import { type Address, addressOf, hasStatus, messageOf } from "./api";
import type { Client } from "./client";
import { Emitter, Store } from "./store";
import { coalesced, sleep } from "./tasks";

export interface ListView {
  /** The most recently changed first. Absent until the first page arrives. */
  entities?: EntityInfo[];
  /** Where the next page starts, if there is one. */
  next?: string;
  /** Why the last read failed. */
  error?: string;
}

const PAGE_ROWS = 50;
/** However busy the conversations are, the list is read no more often than this. */
const REFRESH_GAP_MS = 250;
const SHOWN_EVENTS = new Set(["title", "message", "activity"]);

/** The person's conversations, kept current. */
export class ConversationList {
  readonly view = new Store<ListView>({});
  /** Gives the newest page each time that it is read after frames may have been missed. */
  readonly resynced = new Emitter<EntityInfo[]>();
  readonly close: () => void;
  readonly refresh = coalesced(async () => {
    await this.readNewest().catch((error: unknown) => this.view.patch({ error: messageOf(error) }));
    await sleep(REFRESH_GAP_MS);
  });

  private missedFrames = true;

  constructor(private readonly client: Client) {
    this.close = client.live.frames.subscribe((frame) => this.receive(frame));
    void this.refresh();
  }

  find(address: Address): EntityInfo | undefined {
    return this.entities.find((entity) => addressOf(entity) === address);
  }

  async loadMore(): Promise<void> {
    try {
      const page = await this.client.api.entities({ limit: PAGE_ROWS, before: this.view.value.next });
      this.view.set({ entities: joined(this.entities, page.entities), next: page.next });
    } catch (error) {
      this.view.patch({ error: messageOf(error) });
    }
  }

  async rename(address: Address, title: string): Promise<void> {
    await this.client.api.rename(address, title);
    this.retitle(address, title);
  }

  async delete(address: Address): Promise<void> {
    await this.client.api.delete(address).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
    this.drop(address);
  }

  private get entities(): EntityInfo[] {
    return this.view.value.entities ?? [];
  }

  private retitle(address: Address, title: string): void {
    if (!this.find(address)) return;
    const entities = this.entities.map((entity) => (addressOf(entity) === address ? { ...entity, title } : entity));
    this.view.patch({ entities });
  }

  private drop(address: Address): void {
    this.view.patch({ entities: this.entities.filter((entity) => addressOf(entity) !== address) });
  }

  private receive(frame: LiveFrame): void {
    if (frame.kind === "changed") return;
    if (frame.kind === "events" && !frame.events.some((event) => SHOWN_EVENTS.has(event.type))) return;
    if (frame.kind === "sync") this.missedFrames = true;
    if (frame.kind === "deleted") this.drop(frame.entity);
    if (frame.kind === "events") {
      for (const event of frame.events) if (event.type === "title") this.retitle(frame.entity, event.value.text);
    }
    void this.refresh();
  }

  private async readNewest(): Promise<void> {
    const resyncing = this.missedFrames;
    this.missedFrames = false;
    const page = await this.client.api.entities({ limit: PAGE_ROWS }).catch((error: unknown) => {
      this.missedFrames ||= resyncing;
      throw error;
    });
    // Further pages that the person opened stay, unless a deletion among them may have been missed.
    const keepsOlder = !resyncing && page.next !== undefined && this.entities.length > PAGE_ROWS;
    this.view.set({
      entities: joined(page.entities, keepsOlder ? this.entities : []),
      next: keepsOlder ? this.view.value.next : page.next,
    });
    if (resyncing) this.resynced.emit(this.entities);
  }
}

/** Child entities are workers, which are shown inside the conversation that started them. */
function joined(first: EntityInfo[], second: EntityInfo[]): EntityInfo[] {
  const taken = new Set(first.map(addressOf));
  return [...first, ...second.filter((entity) => !taken.has(addressOf(entity)))].filter((entity) => !entity.parent);
}
