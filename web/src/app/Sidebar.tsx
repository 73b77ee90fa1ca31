import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Address, addressOf } from "../client/api";
import type { Me } from "../client/client";
import type { ConversationList } from "../client/conversation-list";
import { daysAgo, describeMoment, describeZone } from "../client/time";
import { forgetDrafts } from "../composer";
import type { EntityInfo } from "../generated/protocol";
import { Button, IconButton } from "../ui/Button";
import { ConfirmDialog } from "../ui/Dialog";
import { useAction, useStore } from "../ui/hooks";
import { Icon, Mark } from "../ui/Icon";
import { memo } from "../ui/memo";
import { Notice } from "../ui/Notice";
import { Segmented } from "../ui/Segmented";
import { DeleteDialog, RenameDialog } from "./ConversationDialogs";
import { nameOf } from "./names";
import { conversationPath, Link, navigate } from "./router";
import "./Sidebar.css";
import { chooseTheme, theme } from "./theme";

const THEMES = [
  { value: "light", label: "Light", icon: "sun" },
  { value: "system", label: "Same as the system", icon: "screen" },
  { value: "dark", label: "Dark", icon: "moon" },
] as const;

interface SidebarProps {
  me: Me;
  list: ConversationList;
  current?: Address;
  unread: ReadonlySet<Address>;
  /** To pages other than conversations. */
  links: ComponentChildren;
  /** Present where the sidebar is a drawer. */
  onClose?(): void;
  onSignOut(): Promise<void>;
}

type Asking = { about: "rename" | "delete"; entity: EntityInfo } | { about: "sign-out" };

export function Sidebar({ me, list, current, unread, links, onClose, onSignOut }: SidebarProps): JSX.Element {
  const { entities, next, error } = useStore(list.view);
  const chosenTheme = useStore(theme);
  const [asking, setAsking] = useState<Asking>();
  const more = useAction();
  const groups = useMemo(() => byAge(entities ?? [], me.timeZone), [entities, me.timeZone]);
  const stopAsking = (): void => setAsking(undefined);
  const remove = async (address: Address): Promise<void> => {
    await list.delete(address);
    if (address === current) navigate("/", { replace: true });
    forgetDrafts(address);
  };

  const row = (entity: EntityInfo): JSX.Element => {
    const address = addressOf(entity);
    return (
      <Row
        key={address}
        entity={entity}
        timeZone={me.timeZone}
        isCurrent={address === current}
        isUnread={unread.has(address)}
        onFollow={onClose}
        onAsk={setAsking}
      />
    );
  };

  return (
    <nav class="sidebar" aria-label="Conversations">
      <div class="sidebar-brand">
        <Mark />
        <span>Antiphon</span>
        {onClose && <IconButton icon="close" label="Close the list" onClick={onClose} />}
      </div>
      <Link href="/" class="sidebar-new" onFollow={onClose}>
        <Icon name="plus" />
        New conversation
      </Link>
      <div class="sidebar-list">
        {[...groups].map(([age, members]) => (
          <div key={age}>
            <p class="sidebar-age">{age}</p>
            <ul aria-label={age}>{members.map(row)}</ul>
          </div>
        ))}
        {entities?.length === 0 && <p class="sidebar-empty">No conversations yet.</p>}
        {error && <Notice tone="danger">The list didn’t load. {error}</Notice>}
        {next && (
          <Button variant="quiet" size="small" busy={more.pending} onClick={() => more.run(() => list.loadMore())}>
            Show older
          </Button>
        )}
      </div>
      {links}
      <div class="sidebar-foot">
        <p>
          <strong>{me.name}</strong>
          <span>{describeZone(me.timeZone)}</span>
        </p>
        <Segmented label="Theme" options={THEMES} value={chosenTheme} onChange={chooseTheme} />
        <IconButton size="small" icon="signOut" label="Sign out" onClick={() => setAsking({ about: "sign-out" })} />
      </div>
      {asking?.about === "rename" && (
        <RenameDialog
          entity={asking.entity}
          onRename={(title) => list.rename(addressOf(asking.entity), title)}
          onClose={stopAsking}
        />
      )}
      {asking?.about === "delete" && (
        <DeleteDialog entity={asking.entity} onDelete={() => remove(addressOf(asking.entity))} onClose={stopAsking} />
      )}
      {asking?.about === "sign-out" && (
        <ConfirmDialog
          title="Sign out?"
          description="You’ll need a sign-in link to come back. Drafts in this browser are erased."
          confirmLabel="Sign out"
          onConfirm={onSignOut}
          onClose={stopAsking}
        />
      )}
    </nav>
  );
}

interface RowProps {
  entity: EntityInfo;
  timeZone: string;
  isCurrent: boolean;
  isUnread: boolean;
  onFollow?(): void;
  onAsk(asking: Asking): void;
}

const Row = memo(({ entity, timeZone, isCurrent, isUnread, onFollow, onAsk }: RowProps): JSX.Element => {
  const name = nameOf(entity);
  return (
    <li class="sidebar-row" data-unread={isUnread || undefined}>
      <Link href={conversationPath(addressOf(entity))} current={isCurrent} onFollow={onFollow}>
        <span class="sidebar-name">
          {name}
          {!entity.title && <small> {describeMoment(entity.createdAt, timeZone)}</small>}
        </span>
        {isUnread ? <span class="unread-dot" role="img" aria-label="unread" /> : entity.busy && <Mark active />}
      </Link>
      <div class="sidebar-row-tools">
        <IconButton
          size="small"
          icon="pencil"
          label={`Rename ${name}`}
          title="Rename"
          onClick={() => onAsk({ about: "rename", entity })}
        />
        <IconButton
          size="small"
          icon="trash"
          label={`Delete ${name}`}
          title="Delete"
          onClick={() => onAsk({ about: "delete", entity })}
        />
      </div>
    </li>
  );
});

function byAge(entities: EntityInfo[], timeZone: string): Map<string, EntityInfo[]> {
  const groups = new Map<string, EntityInfo[]>();
  for (const entity of entities) {
    const days = daysAgo(entity.updatedAt, timeZone);
    const age = days <= 0 ? "Today" : days === 1 ? "Yesterday" : days < 7 ? "Past week" : "Earlier";
    if (!groups.has(age)) groups.set(age, []);
    groups.get(age)!.push(entity);
  }
  return groups;
}
