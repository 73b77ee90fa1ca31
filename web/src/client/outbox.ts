// Messages on their way to the server. Each is saved in the browser first and sent under its own key until it is
// acknowledged, so neither a lost reply, a reload nor a second tab sending it too can lose or double it.

import type { ComposerInput, Mode } from "../generated/protocol";
import { type Address, type Api, hasStatus, isTransient, messageOf } from "./api";
import { randomId } from "./id";
import { type SecretRefusal, secretRefusalOf } from "./secrets";
import { browserStorage } from "./storage";
import { Emitter, Store } from "./store";
import { backoff, sleep } from "./tasks";

export interface Outgoing {
  key: string;
  address: Address;
  payload: ComposerInput;
  mode: Mode;
  /** Whether the entity has to be created first. */
  creates: boolean;
  createdAt: number;
  /** Why the server refused it. It then stays until it is discarded. */
  error?: string;
  /** Set if that was for holding a secret. It is then kept in memory alone. */
  holds?: SecretRefusal;
  /** Whether the person wants it sent although it looks like a key. */
  allowKey?: boolean;
}

export class Outbox {
  readonly items: Store<Outgoing[]>;
  /** Tells of each acknowledged message just before it leaves `items`. */
  readonly delivered = new Emitter<Outgoing>();

  private readonly prefix: string;
  private last: Promise<void> = Promise.resolve();
  private closed = false;

  constructor(
    private readonly api: Api,
    personId: string,
  ) {
    this.prefix = `outbox:${api.baseUrl}:${personId}:`;
    const saved = browserStorage.keys(this.prefix).flatMap((key) => browserStorage.get<Outgoing>(key) ?? []);
    this.items = new Store(saved.toSorted((a, b) => a.createdAt - b.createdAt));
    for (const item of this.items.value) if (!item.error) this.enqueue(item);
  }

  send(message: Pick<Outgoing, "address" | "payload" | "mode" | "creates">): void {
    const item = { ...message, key: randomId(), createdAt: Date.now() };
    browserStorage.set(this.prefix + item.key, item);
    this.items.set([...this.items.value, item]);
    this.enqueue(item);
  }

  /** Overrules the refusal of a message that looks like a key. */
  sendAnyway(key: string): void {
    const refused = this.items.value.find((item) => item.key === key);
    if (!refused) return;
    const again = { ...refused, error: undefined, holds: undefined, allowKey: true };
    this.items.set(this.items.value.map((item) => (item === refused ? again : item)));
    this.enqueue(again);
  }

  discard(key: string): void {
    browserStorage.remove(this.prefix + key);
    this.items.set(this.items.value.filter((item) => item.key !== key));
  }

  /** Stops trying. What is unsent stays saved for the next outbox. */
  close(): void {
    this.closed = true;
  }

  private enqueue(item: Outgoing): void {
    this.last = this.last.then(() => this.deliver(item));
  }

  private async deliver(item: Outgoing): Promise<void> {
    for (let failures = 0; !this.closed; failures++) {
      try {
        await this.post(item);
        this.delivered.emit(item);
        return this.discard(item.key);
      } catch (error) {
        if (!isTransient(error)) return this.refuse({ ...item, error: messageOf(error), holds: secretRefusalOf(error) });
        await sleep(backoff(failures));
      }
    }
  }

  private async post({ key, address, payload, mode, creates, allowKey }: Outgoing): Promise<void> {
    if (creates) {
      await this.api.create(address).catch((error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
      });
    }
    await this.api.send(address, { type: "composer_input", payload, mode, key, allowKey });
  }

  private refuse(refused: Outgoing): void {
    if (refused.holds) browserStorage.remove(this.prefix + refused.key);
    else browserStorage.set(this.prefix + refused.key, refused);
    this.items.set(this.items.value.map((item) => (item.key === refused.key ? refused : item)));
  }
}
