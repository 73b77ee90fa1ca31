// A whole conversation: its timeline, its queue and its composer.

import { type JSX, render } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { forgetUnused, unusedAddress, useEntityTypes } from "../../src/app/new-conversation";
import { ChatView } from "../../src/chat/ChatView";
import { type Address, messageOf } from "../../src/client/api";
import type { Client } from "../../src/client/client";
import { Button } from "../../src/ui/Button";
import { EmptyState } from "../../src/ui/EmptyState";
import { draftKeyOf, isUnused } from "./conversations";
import { type Mounted, mountView, type ViewOptions } from "./view";

export interface ChatOptions extends ViewOptions {
  client: Client;
  /** The conversation, such as `assistant/order-42`. If it does not exist, its first message creates it. */
  address?: Address;
  /** Without `address`: the agent to start a conversation with. The default is the first. */
  agent?: string;
  autoFocus?: boolean;
  /** A new conversation has its first message. Keep the address to come back to it. */
  onStart?(address: Address): void;
  onTitle?(title: string | undefined): void;
  /** Gives the function that opens an in-app path, if your app has such a place. Other links are not shown. */
  opener?(target: string): (() => void) | undefined;
}

/** The chat fills `element`, so give that a height. */
export function mountChat(element: Element, options: ChatOptions): Mounted<ChatOptions> {
  return mountView(element, "chat", options, (root) => {
    let client: Client | undefined;
    return {
      draw(now) {
        if (client !== now.client) render(null, root);
        client = now.client;
        render(<Chat {...now} />, root);
      },
      erase: () => render(null, root),
    };
  });
}

function Chat({ client, address: given, agent: wanted, onStart, ...options }: ChatOptions): JSX.Element | null {
  const { id: person, customer } = client.me.value;
  const entityTypes = useEntityTypes(client);
  const agent = given?.split("/")[0] ?? wanted ?? customer?.agents?.[0] ?? entityTypes?.[0]?.name;
  // It is shown for as long as the options name no other. Once they do, leaving `address` out starts afresh.
  const [started, setStarted] = useState<Address>();
  useLayoutEffect(() => setStarted(undefined), [given, wanted]);
  const address = given ?? started ?? (agent && unusedAddress(person, agent));

  const [found, setFound] = useState<{ address: Address; isNew?: boolean; error?: string }>();
  const [attempt, setAttempt] = useState(0);
  useLayoutEffect(() => {
    if (!address) return undefined;
    let current = true;
    isUnused(client.api, address, { fresh: !given }).then(
      (isNew) => current && setFound({ address, isNew }),
      (error: unknown) => current && setFound({ address, error: messageOf(error) }),
    );
    return () => {
      current = false;
      setFound(undefined);
    };
  }, [address, attempt]);

  if (!agent) return entityTypes ? <EmptyState title="There’s nobody here to chat with" /> : null;
  if (!found || found.address !== address) return null;
  if (found.error) {
    return (
      <EmptyState title="The chat didn’t load" description={found.error}>
        <Button onClick={() => setAttempt(attempt + 1)}>Try again</Button>
      </EmptyState>
    );
  }
  return (
    <ChatView
      key={address}
      client={client}
      address={address}
      draftKey={draftKeyOf(client, address)}
      isNew={found.isNew}
      entityType={entityTypes?.find(({ name }) => name === agent)}
      autoFocus={options.autoFocus}
      opener={options.opener}
      onTitle={options.onTitle}
      onStarted={() => {
        if (!given) {
          forgetUnused(person, agent);
          setStarted(address);
        }
        onStart?.(address);
      }}
    />
  );
}
