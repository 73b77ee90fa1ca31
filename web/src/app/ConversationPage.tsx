import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { ChatView } from "../chat/ChatView";
import type { Client } from "../client/client";
import type { EntityTypeInfo } from "../generated/protocol";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { AgentPicker } from "./AgentPicker";
import { defaultAgent, forgetUnused, rememberAgent, unusedAddress } from "./new-conversation";
import { ChatSidebar, hasOpening, takeOpening } from "./PluginPlaces";
import { conversationPath, navigate, opener, type Route } from "./router";
import type { Unread } from "./unread";

interface ConversationPageProps {
  client: Client;
  route: Extract<Route, { page: "new" | "conversation" }>;
  /** Absent until they have been read. */
  entityTypes?: EntityTypeInfo[];
  unread: Unread;
  onTitle(title: string | undefined): void;
}

/** A conversation, new or old. A new one keeps its view when its first message gives it a path of its own. */
export function ConversationPage({
  client,
  route,
  entityTypes,
  unread,
  onTitle,
}: ConversationPageProps): JSX.Element | null {
  const isNew = route.page === "new";
  // Kept for the visit, so that neither a new agent nor another tab's pick takes away a draft that is being typed.
  const usual = useRef<string | undefined>(undefined);
  if (!isNew || route.type) usual.current = undefined;
  else if (entityTypes && !entityTypes.some(({ name }) => name === usual.current)) {
    // What a plugin's page begins is for the server's first agent, whichever the person prefers.
    usual.current = hasOpening() ? entityTypes[0]?.name : defaultAgent(client.me.value.id, entityTypes);
  }
  const typeName = isNew ? (route.type ?? usual.current) : route.address.split("/")[0];
  const entityType = entityTypes?.find(({ name }) => name === typeName);
  const address = isNew ? entityType && unusedAddress(client.me.value.id, entityType.name) : route.address;
  useLayoutEffect(() => () => unread.show(undefined), [unread, address]);

  const startOver = <Button onClick={() => navigate("/")}>Start a conversation</Button>;
  if (!address) {
    if (!entityTypes) return null;
    return <EmptyState title="There’s no such agent here">{entityTypes.length > 0 && startOver}</EmptyState>;
  }
  const agents = isNew && entityTypes && entityTypes.length > 1 && (
    <AgentPicker
      entityTypes={entityTypes}
      value={typeName!}
      onChange={(name) => {
        rememberAgent(client.me.value.id, name);
        navigate(`/new/${encodeURIComponent(name)}`, { replace: true });
      }}
    />
  );
  return (
    <>
      {agents && <div class="shell-agents">{agents}</div>}
      <div class="shell-chat">
        <ChatView
          key={address}
          client={client}
          address={address}
          isNew={isNew}
          entityType={entityType}
          missingExtra={startOver}
          aside={<ChatSidebar client={client} />}
          opening={takeOpening}
          // Arrow keys move through the agents, so those keep the focus.
          autoFocus={
            !matchMedia("(pointer: coarse)").matches && !document.activeElement?.matches(".shell-agents :focus-visible")
          }
          opener={opener}
          onTitle={onTitle}
          onReply={(upTo) => unread.show({ address, upTo })}
          onStarted={() => {
            forgetUnused(client.me.value.id, typeName!);
            navigate(conversationPath(address), { replace: true });
          }}
        />
      </div>
    </>
  );
}
