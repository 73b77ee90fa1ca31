// What starting a conversation needs: an agent, and an address.

import { useLayoutEffect, useState } from "preact/hooks";
import type { Address } from "../client/api";
import type { Client } from "../client/client";
import { randomId } from "../client/id";
import { browserStorage, tabStorage } from "../client/storage";
import type { EntityTypeInfo } from "../generated/protocol";

export function useEntityTypes(client: Client): EntityTypeInfo[] | undefined {
  const [entityTypes, setEntityTypes] = useState<EntityTypeInfo[]>();
  useLayoutEffect(() => {
    // After a failure, the next `sync` reads them again.
    const read = (): void =>
      void client.api.entityTypes().then(
        (found) => setEntityTypes(found.entityTypes),
        () => {},
      );
    read();
    return client.onChange("entity-types", read);
  }, [client]);
  return entityTypes;
}

/** The agents that every installation has. One that its host added is what they want people to find. */
const BUILT_IN = new Set(["assistant", "playground"]);

export function rememberAgent(person: string, type: string): void {
  browserStorage.set(`agent:${person}`, type);
}

/** The agent that the person last picked, or else the installation's own first. */
export function defaultAgent(person: string, entityTypes: EntityTypeInfo[]): string | undefined {
  const picked = browserStorage.get<string>(`agent:${person}`);
  const added = entityTypes.find(({ name, byAdmin }) => !BUILT_IN.has(name) && !byAdmin);
  return (entityTypes.find(({ name }) => name === picked) ?? added ?? entityTypes[0])?.name;
}

const unused = new Map<string, Address>();

/** The address that a type's next conversation will have. It lasts until then, so that its draft survives a reload. */
export function unusedAddress(person: string, type: string): Address {
  const key = `next:${person}:${type}`;
  if (!unused.has(key)) {
    unused.set(key, tabStorage.get<Address>(key) ?? `${type}/${randomId()}`);
    tabStorage.set(key, unused.get(key));
  }
  return unused.get(key)!;
}

export function forgetUnused(person: string, type: string): void {
  unused.delete(`next:${person}:${type}`);
  tabStorage.remove(`next:${person}:${type}`);
}
