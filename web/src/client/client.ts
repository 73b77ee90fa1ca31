import type { Principal } from "../generated/protocol";
import type { Api } from "./api";
import { Live } from "./live";
import { Outbox } from "./outbox";
import { Store } from "./store";
import { browserTimeZone } from "./time";

/** The signed-in person. Until they have a time zone of their own, it is the browser's. */
export type Me = Principal & { timeZone: string };

/** What the views of one signed-in person share. */
export class Client {
  readonly me: Store<Me>;
  readonly live: Live;
  readonly outbox: Outbox;

  /** Finds out who is signed in, and tells the server their time zone if it has none. */
  static async connect(api: Api): Promise<Client> {
    const me = await api.me();
    // Where a script runs says nothing of where its person is.
    if (me.timeZone || !globalThis.document) return new Client(api, me);
    // A browser may report a zone that the server does not know, which is no reason to keep the person out.
    return new Client(api, await api.updateMe({ timeZone: browserTimeZone() }).catch(() => me));
  }

  private constructor(
    readonly api: Api,
    me: Principal,
  ) {
    this.me = new Store(withTimeZone(me));
    // Tabs can share a stream only if their tokens reach the same conversations.
    this.live = new Live(api, [me.id, ...(me.customer?.agents ?? [])].join(" "));
    this.outbox = new Outbox(api, me.id);
    this.onChange("me", () => void this.rereadMe());
  }

  /** Calls `listener` whenever the route `/api/{topic}` may have changed. Returns the function that unsubscribes. */
  onChange(topic: string, listener: () => void): () => void {
    return this.live.frames.subscribe((frame) => {
      if (frame.kind === "sync" || (frame.kind === "changed" && frame.topic === topic)) listener();
    });
  }

  close(): void {
    this.live.close();
    this.outbox.close();
  }

  /** Resolves once `me` is current. */
  async rereadMe(): Promise<void> {
    // After a failure, the next `sync` reads it again.
    const me = withTimeZone(await this.api.me().catch(() => this.me.value));
    if (JSON.stringify(me) !== JSON.stringify(this.me.value)) this.me.set(me);
  }
}

function withTimeZone(person: Principal): Me {
  try {
    const timeZone = person.timeZone ?? browserTimeZone();
    new Intl.DateTimeFormat(undefined, { timeZone }).format();
    return { ...person, timeZone };
  } catch {
    // The server's time zone database may be newer than the browser's.
    return { ...person, timeZone: browserTimeZone() };
  }
}
