import type { LiveFrame, TaskView } from "../generated/protocol";
import { type Address, entityPath, messageOf } from "./api";
import type { Client } from "./client";
import type { Loaded } from "./followed";
import { Store } from "./store";
import { coalesced } from "./tasks";

/** Where a child entity stands. The server works that out, and is asked again whenever a frame may have changed it. */
export class FollowedTask extends Store<Loaded<TaskView>> {
  readonly reread = coalesced(() => this.read());
  readonly close: () => void;

  private readonly path: string;
  private readonly watched: Set<Address>;

  constructor(
    private readonly client: Client,
    private readonly parent: Address,
    private readonly child: Address,
  ) {
    super({});
    this.path = entityPath(parent, "tasks", child.slice(child.indexOf("/") + 1));
    this.watched = new Set([child]);
    this.close = client.live.frames.subscribe((frame) => {
      if (this.isNews(frame)) void this.reread();
    });
    void this.reread();
  }

  async stop(): Promise<void> {
    await this.client.api.call("POST", `${this.path}/stop`);
    await this.reread();
  }

  private async read(): Promise<void> {
    try {
      const value = await this.client.api.call<TaskView>("GET", this.path);
      for (const address of value.entities) this.watched.add(address);
      this.set({ value });
    } catch (error) {
      // The next `sync` reads it again.
      this.patch({ error: messageOf(error) });
    }
  }

  private isNews(frame: LiveFrame): boolean {
    if (frame.kind !== "events") return frame.kind === "sync" || ("entity" in frame && this.watched.has(frame.entity));
    const children = frame.events.flatMap((event) =>
      event.type === "manifest" && event.value.kind === "child" ? [event.value.entity] : [],
    );
    // A refused child never has an event of its own, but its parent forgets it.
    if (frame.entity === this.parent) return frame.events.length === 0 || children.includes(this.child);
    if (!this.watched.has(frame.entity)) return false;
    for (const address of children) this.watched.add(address);
    // A frame without events stands for a commit that was too large to relay.
    return frame.events.length === 0 || frame.events.some(({ type }) => type !== "message_delta");
  }
}
