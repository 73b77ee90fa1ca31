import type {
  ChoiceOption,
  Completions,
  Extensions,
  PluginInfo,
  PluginList,
  PluginPatch,
  PluginTest,
  TestResult,
} from "../generated/protocol";
import { type Address, entityPath, messageOf } from "./api";
import type { Client } from "./client";
import { Store } from "./store";
import { coalesced } from "./tasks";

export interface Loaded<T> {
  value?: T;
  /** Why the last read failed. */
  error?: string;
}

/** A route that is read again whenever the server says that it changed. */
export class Followed<T> extends Store<Loaded<T>> {
  readonly reread: () => Promise<void>;

  constructor(client: Client, topic: string) {
    super({});
    this.reread = coalesced(() =>
      client.api.call<T>("GET", `/${topic}`).then(
        (value) => this.set({ value }),
        (error) => this.patch({ error: messageOf(error) }),
      ),
    );
    client.onChange(topic, () => void this.reread());
    void this.reread();
  }
}

/** However many cards are on show, a client reads the route once. */
export function shared<T>(topic: string): (client: Client) => Followed<T> {
  const byClient = new WeakMap<Client, Followed<T>>();
  return (client) => {
    if (!byClient.has(client)) byClient.set(client, new Followed(client, topic));
    return byClient.get(client)!;
  };
}

/** For the owner only. */
export const pluginsOf = shared<PluginList>("plugins");
export const extensionsOf = shared<Extensions>("extensions");

/** Resolves once every card of this tab shows the change. */
export async function updatePlugin(client: Client, id: string, patch: PluginPatch): Promise<void> {
  await client.api.call<PluginInfo>("PUT", `/plugins/${id}`, patch);
  await pluginsOf(client).reread();
}

export function testPlugin(client: Client, id: string, request: PluginTest): Promise<TestResult> {
  return client.api.call("POST", `/plugins/${id}/test`, request);
}

export async function completions(
  client: Client,
  address: Address,
  query: Record<"command" | "argument" | "prefix", string>,
  signal: AbortSignal,
): Promise<ChoiceOption[]> {
  const path = `${entityPath(address, "completions")}?${new URLSearchParams(query)}`;
  const found: Completions = await (await client.api.fetch(path, { signal })).json();
  return found.options;
}
