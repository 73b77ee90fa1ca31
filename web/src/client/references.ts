import type { Reference, ReferenceList } from "../generated/protocol";
import { type Address, type Api, entityPath } from "./api";
import type { Client } from "./client";
import { perClient } from "./followed";
import { pluginsOf } from "./plugins";

/** What `@query` could mean in a conversation, best first. */
export async function findReferences(api: Api, address: Address, query: string, signal?: AbortSignal): Promise<Reference[]> {
  const path = `${entityPath(address, "references")}?${new URLSearchParams({ query })}`;
  const found: ReferenceList = await (await api.fetch(path, { signal })).json();
  return found.references;
}

/** The server drops its list of the workspace's files after 30 idle minutes. */
const WARM_MS = 20 * 60_000;

/** By agent. */
const warmedAt = perClient(() => new Map<string, number>());

/** Has the server list the owner's workspace while they type, so that their first `@` need not wait for it. */
export function warmReferences(client: Client, address: Address): void {
  if (client.me.value.role !== "owner") return;
  const workspace = pluginsOf(client).value.value?.plugins.find(({ id }) => id === "workspace");
  const agent = address.split("/")[0]!;
  if (!workspace?.enabled || !workspace.configured || Date.now() - (warmedAt(client).get(agent) ?? 0) < WARM_MS) return;
  warmedAt(client).set(agent, Date.now());
  // If it fails, the first `@` does the work.
  findReferences(client.api, address, "").catch(() => {});
}
