// The places in the app where plugins' slot widgets are shown.

import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Opening } from "../chat/ChatView";
import type { Client } from "../client/client";
import { extensionsOf } from "../client/plugins";
import type { SlotWidgetInfo } from "../generated/protocol";
import { EmptyState } from "../ui/EmptyState";
import { useMediaQuery, useStore } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { WidgetContext, type WidgetHost } from "../widgets/context";
import { Slot, SlotWidget, useSlot } from "../widgets/plugins/Slot";
import { HomeLink } from "./home/HomeLink";
import "./PluginPlaces.css";
import { currentPath, Link, navigate, opener } from "./router";

let opening: Opening | undefined;

/** What a widget outside any conversation asked the next new one to begin with. */
export function takeOpening(): Opening | undefined {
  const taken = opening;
  opening = undefined;
  return taken;
}

export function hasOpening(): boolean {
  return opening !== undefined;
}

function begin(text: string, send: boolean): void {
  opening = { text, send };
  navigate("/new");
}

const noQuestions = (): Promise<void> => Promise.reject(new Error("There is no question to answer on this page."));

/** Hosts widgets outside any conversation. Sending and prefilling open a new one. */
export function PageHost({ client, children }: { client: Client; children: ComponentChildren }): JSX.Element {
  const me = useStore(client.me);
  const host = useMemo<WidgetHost>(
    () => ({
      client,
      me,
      address: "",
      send: (text) => begin(text, true),
      prefill: (text) => begin(text, false),
      navigate: (target) => opener(target)?.(),
      canNavigate: (target) => opener(target) !== undefined,
      submit: noQuestions,
      cancel: noQuestions,
    }),
    [client, me],
  );
  return <WidgetContext.Provider value={host}>{children}</WidgetContext.Provider>;
}

/** Beside a conversation where there is room, and otherwise folded above it. */
export function ChatSidebar({ client }: { client: Client }): JSX.Element | null {
  const widgets = useSlot(client, "chat-sidebar");
  const wide = useMediaQuery("(width >= 72rem)");
  if (widgets.length === 0) return null;
  const slot = <Slot name="chat-sidebar" />;
  return (
    <section class="chat-sidebar" aria-label="Plugins" tabIndex={wide ? 0 : undefined}>
      {wide ? (
        slot
      ) : (
        <details>
          <summary>{widgets.map(({ title }) => title).join(", ")}</summary>
          {slot}
        </details>
      )}
    </section>
  );
}

const pathOf = ({ plugin, id }: SlotWidgetInfo): string => `/plugins/${plugin}/${encodeURIComponent(id)}`;

/** The links to Home, to plugins' pages and to the settings. */
export function PageLinks({ client, onFollow }: { client: Client; onFollow?(): void }): JSX.Element {
  const path = useStore(currentPath);
  return (
    <div class="page-links">
      <HomeLink client={client} onFollow={onFollow} />
      {useSlot(client, "nav-page").map((page) => (
        <Link key={pathOf(page)} href={pathOf(page)} current={path === pathOf(page)} onFollow={onFollow}>
          <Icon name="file" />
          {page.title}
        </Link>
      ))}
      <Link href="/settings" current={path.startsWith("/settings")} onFollow={onFollow}>
        <Icon name="sliders" />
        Settings
      </Link>
    </div>
  );
}

/** The plugin's page that the path names, if it has one. */
export function usePluginPage(client: Client): SlotWidgetInfo | undefined {
  const path = useStore(currentPath);
  return useSlot(client, "nav-page").find((page) => pathOf(page) === path);
}

export function PluginPage({ client }: { client: Client }): JSX.Element | null {
  const page = usePluginPage(client);
  if (!page) {
    const known = extensionsOf(client).value.value;
    return known ? <EmptyState title="There’s no such page" description="Its plugin may be switched off." /> : null;
  }
  return (
    <section class="plugin-page" aria-label={page.title} tabIndex={0}>
      <div>
        <PageHost client={client}>
          <SlotWidget key={pathOf(page)} widget={page} />
        </PageHost>
      </div>
    </section>
  );
}
