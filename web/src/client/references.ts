import type { Reference, ReferenceList } from "../generated/protocol";
import { type Address, type Api, entityPath } from "./api";

/** What `@query` could mean in a conversation, best first. */
export async function findReferences(api: Api, address: Address, query: string, signal: AbortSignal): Promise<Reference[]> {
  const path = `${entityPath(address, "references")}?${new URLSearchParams({ query })}`;
  const found: ReferenceList = await (await api.fetch(path, { signal })).json();
  return found.references;
}
