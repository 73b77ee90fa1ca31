import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { questionsOf } from "../client/agenda";
import { addressOf } from "../client/api";
import type { Client } from "../client/client";
import { ConversationList } from "../client/conversation-list";
import { Button, IconButton } from "../ui/Button";
import { deferred } from "../ui/deferred";
import { Dialog } from "../ui/Dialog";
import { EmptyState } from "../ui/EmptyState";
import { useMediaQuery, useStable, useStore } from "../ui/hooks";
import { ConversationPage } from "./ConversationPage";
import { nameOf } from "./names";
import { useEntityTypes } from "./new-conversation";
import { PageLinks, PluginPage, usePluginPage } from "./PluginPlaces";
import { currentPath, navigate, type Route, routeOf } from "./router";
import { SettingsPage } from "./settings/SettingsPage";
import "./Shell.css";
import { Sidebar } from "./Sidebar";
import { Toasts } from "./Toasts";
import { Unread } from "./unread";

const HomePage = deferred(async () => (await import("./home/HomePage")).HomePage);

/** The signed-in app: the list of conversations beside the page that the path names. */
export function Shell({ client, onSignOut }: { client: Client; onSignOut(): Promise<void> }): JSX.Element {
  const list = useMemo(() => new ConversationList(client), [client]);
  const unread = useMemo(() => new Unread(client, list), [client, list]);
  useLayoutEffect(() => () => [list, unread].forEach((each) => each.close()), [list, unread]);
  const me = useStore(client.me);
  const { entities = [] } = useStore(list.view);
  const unreadReplies = useStore(unread.replies);
  const questions = useStore(questionsOf(client)).value?.questions ?? [];
  const entityTypes = useEntityTypes(client);
  const narrow = useMediaQuery("(width < 52rem)");
  const [drawerOpen, setDrawerOpen] = useState(false);
  const [conversationTitle, setConversationTitle] = useState<string>();

  const route = routeOf(useStore(currentPath));
  const current = route?.page === "conversation" ? route.address : undefined;
  const pluginPage = usePluginPage(client);
  const titles: Record<Route["page"], string> = {
    new: "New conversation",
    conversation: current ? nameOf({ type: current.split("/")[0]!, title: conversationTitle ?? list.find(current)?.title }) : "",
    home: "Home",
    settings: "Settings",
    plugin: pluginPage?.title ?? "Plugin",
  };
  const title = route ? titles[route.page] : "Not found";
  const waiting = entities.flatMap((entity) => {
    const reply = unreadReplies.get(addressOf(entity));
    return reply ? [{ ...reply, entity }] : [];
  });
  const elsewhere = waiting.filter(({ entity }) => addressOf(entity) !== current);
  const isAskedElsewhere = route?.page !== "home" && questions.some(({ entity }) => entity !== current);
  // A reply on show is unread for the moment before it is drawn, which must not flash in the title.
  const badge = (document.hidden ? waiting : elsewhere).length;
  useLayoutEffect(() => {
    document.title = `${badge > 0 ? `(${badge}) ` : ""}${title} · Antiphon`;
    return () => void (document.title = "Antiphon");
  }, [title, badge]);

  const closeDrawer = useStable(() => setDrawerOpen(false));
  useLayoutEffect(closeDrawer, [narrow]);
  const sidebar = (
    <Sidebar
      me={me}
      list={list}
      current={current}
      unread={new Set(elsewhere.map(({ entity }) => addressOf(entity)))}
      links={<PageLinks client={client} onFollow={closeDrawer} />}
      onClose={narrow ? closeDrawer : undefined}
      onSignOut={onSignOut}
    />
  );
  return (
    <>
      {!narrow && sidebar}
      {narrow && drawerOpen && (
        <Dialog label="Conversations" placement="drawer" onClose={closeDrawer}>
          {sidebar}
        </Dialog>
      )}
      <main>
        <header class="shell-bar">
          {narrow && (
            <IconButton
              icon="menu"
              label={elsewhere.length > 0 ? `Conversations, ${elsewhere.length} unread` : "Conversations"}
              onClick={() => setDrawerOpen(true)}
            >
              {(elsewhere.length > 0 || isAskedElsewhere) && <span class="unread-dot" />}
            </IconButton>
          )}
          <h1>{title}</h1>
          {narrow && <IconButton icon="plus" label="New conversation" onClick={() => navigate("/")} />}
        </header>
        {route?.page === "settings" ? (
          <SettingsPage client={client} me={me} section={route.section} />
        ) : route?.page === "home" ? (
          <HomePage client={client} list={list} />
        ) : route?.page === "plugin" ? (
          <PluginPage client={client} />
        ) : route ? (
          <ConversationPage
            client={client}
            route={route}
            entityTypes={entityTypes}
            unread={unread}
            onTitle={setConversationTitle}
          />
        ) : (
          <EmptyState title="There’s no such page" description="The link may be wrong, or out of date.">
            <Button onClick={() => navigate("/")}>Start a conversation</Button>
          </EmptyState>
        )}
      </main>
      <Toasts unread={elsewhere} />
    </>
  );
}
