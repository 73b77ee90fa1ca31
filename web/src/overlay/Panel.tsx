import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { AgentPicker } from "../app/AgentPicker";
import { forgetUnused, unusedAddress, useEntityTypes } from "../app/new-conversation";
import { routeOf } from "../app/router";
import { ChatView } from "../chat/ChatView";
import { type Address, addressOf } from "../client/api";
import { tabStorage } from "../client/storage";
import { Button, IconButton } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { useStore } from "../ui/hooks";
import { History } from "./History";
import type { Host } from "./host";
import "./Panel.css";
import type { SignedIn } from "./session";

export interface PanelProps extends SignedIn {
  host: Host;
  /** The conversations that have an unread reply, the latest first. */
  waiting: Address[];
}

/** A conversation, or with no address a new one. Without a type either, that is with the first agent. */
interface Place {
  address?: Address;
  type?: string;
}

const PLACE_KEY = "overlay-place";

/** The open overlay: one conversation, and a way to the others. */
export function Panel({ host, client, list, unread, waiting }: PanelProps): JSX.Element {
  const open = useStore(host.open);
  const { entities = [] } = useStore(list.view);
  const offered = client.me.value.customer?.agents;
  const entityTypes = useEntityTypes(client)?.toSorted((a, b) => rank(offered, a.name) - rank(offered, b.name));
  const [place, setPlace] = useState<Place>(() => {
    // The site's last page may have had a token for other agents.
    const last = tabStorage.get<Place>(PLACE_KEY);
    const usable = last && (last.address ? list.find(last.address) : !last.type || offered?.includes(last.type));
    return usable ? last : { address: entities[0] && addressOf(entities[0]) };
  });
  const [browsing, setBrowsing] = useState(false);
  const [read, setRead] = useState<{ address: Address; upTo: number }>();
  const go = (to: Place): void => {
    setPlace(to);
    setBrowsing(false);
    host.focusWanted.set(true);
  };

  const typeName = place.address?.split("/")[0] ?? place.type ?? entityTypes?.[0]?.name;
  const address = place.address ?? (typeName && unusedAddress(client.me.value.id, typeName));
  useLayoutEffect(() => tabStorage.set(PLACE_KEY, place), [place]);
  useLayoutEffect(() => {
    if (open && waiting[0] && !waiting.includes(address!)) go({ address: waiting[0] });
  }, [open]);
  useLayoutEffect(() => unread.show(open && !browsing ? read : undefined), [open, browsing, read]);
  useLayoutEffect(() => host.show?.(browsing ? undefined : place.address), [browsing, place]);

  const focusWanted = useStore(host.focusWanted);
  useEffect(() => {
    if (!focusWanted || !address) return;
    // On a touch screen the composer would raise the keyboard over what there is to read.
    const composer =
      !matchMedia("(pointer: coarse)").matches && !browsing && document.querySelector(".chat-foot [contenteditable]");
    ((composer || document.querySelector("h1")) as HTMLElement).focus();
    host.focusWanted.set(false);
  }, [focusWanted, address]);

  const opener = (target: string): (() => void) | undefined => {
    const route = target.startsWith("/") ? routeOf(target) : undefined;
    if (route?.page === "conversation") return list.find(route.address) && (() => go({ address: route.address }));
    if (route?.page === "new" && route.type) {
      return entityTypes?.some(({ name }) => name === route.type) ? () => go({ type: route.type }) : undefined;
    }
    return ["/", "/new", "chat", "new"].includes(target) ? () => go({}) : undefined;
  };
  const elsewhere = waiting.filter((other) => other !== address);

  return (
    <main>
      <header class="overlay-bar">
        <h1 tabIndex={-1}>{host.title}</h1>
        {entities.length > 0 && (
          <IconButton
            icon="clock"
            label={elsewhere.length > 0 ? `Conversations, ${elsewhere.length} unread` : "Conversations"}
            aria-expanded={browsing}
            onClick={() => setBrowsing(!browsing)}
          >
            {elsewhere.length > 0 && <span class="overlay-dot" />}
          </IconButton>
        )}
        {(place.address || browsing) && <IconButton icon="plus" label="New conversation" onClick={() => go({})} />}
        {host.close && <IconButton icon="close" label="Close the chat" onClick={host.close} />}
      </header>
      <div class="overlay-body">
        {browsing && (
          <History
            client={client}
            list={list}
            current={address}
            waiting={waiting}
            onPick={(it) => go({ address: it })}
          />
        )}
        <div class="overlay-chat" inert={browsing}>
          {!place.address && entityTypes && entityTypes.length > 1 && (
            <div class="overlay-agents">
              <AgentPicker entityTypes={entityTypes} value={typeName!} onChange={(type) => setPlace({ type })} />
            </div>
          )}
          {address ? (
            <ChatView
              key={address}
              client={client}
              address={address}
              isNew={!place.address}
              entityType={entityTypes?.find(({ name }) => name === typeName)}
              missingExtra={<Button onClick={() => go({})}>Start a conversation</Button>}
              opener={opener}
              onReply={(upTo) => setRead({ address, upTo })}
              onStarted={() => {
                forgetUnused(client.me.value.id, typeName!);
                setPlace({ address });
              }}
            />
          ) : (
            entityTypes && <EmptyState title="There’s nobody here to chat with" />
          )}
        </div>
      </div>
    </main>
  );
}

function rank(order: string[] | undefined, name: string): number {
  return order?.indexOf(name) ?? 0;
}
