import { messageOf } from "./api";
import type { Client } from "./client";
import { Store } from "./store";
import { coalesced } from "./tasks";

export interface Loaded<T> {
  value?: T;
  /** Why the last read failed. */
  error?: string;
}

/** A value that is read again whenever the server says that its topic changed. */
export class Followed<T> extends Store<Loaded<T>> {
  readonly reread: () => Promise<void>;

  constructor(client: Client, topic: string, read: () => Promise<T>) {
    super({});
    this.reread = coalesced(() =>
      read().then(
        (value) => this.set({ value }),
        (error) => this.patch({ error: messageOf(error) }),
      ),
    );
    client.onChange(topic, () => void this.reread());
    void this.reread();
  }
}

/** Makes one for each client, when it is first asked for. */
export function perClient<T>(make: (client: Client) => T): (client: Client) => T {
  const made = new WeakMap<Client, T>();
  return (client) => {
    if (!made.has(client)) made.set(client, make(client));
    return made.get(client)!;
  };
}

/** Follows `/api/{topic}`. However many cards are on show, a client reads it once. */
export function shared<T>(topic: string): (client: Client) => Followed<T> {
  return perClient((client) => new Followed(client, topic, () => client.api.call<T>("GET", `/${topic}`)));
}
