import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { addressOf } from "../client/api";
import type { EntityInfo, MessageRow } from "../generated/protocol";
import { IconButton } from "../ui/Button";
import { useLasting } from "../ui/hooks";
import { Mark } from "../ui/Icon";
import { wordsOfReply } from "../widgets/reply/words";
import { nameOf } from "./names";
import { conversationPath, Link } from "./router";
import "./Toasts.css";
import type { UnreadReply } from "./unread";

const MOST_TOASTS = 3;
const SHOWN_MS = 12_000;
const PREVIEW_LENGTH = 300;

/** Tells of replies that land in other conversations. The dot in the list stays after a toast has gone. */
export function Toasts({ unread }: { unread: (UnreadReply & { entity: EntityInfo })[] }): JSX.Element {
  const [dismissed, setDismissed] = useState<MessageRow[]>([]);
  const current = unread.filter(({ isNews, reply }) => isNews && !dismissed.includes(reply));
  const dismiss = (reply: MessageRow): void =>
    setDismissed((all) => [...all.filter((each) => unread.some((other) => other.reply === each)), reply]);
  return (
    <div class="toasts" role="region" aria-label="Notifications" aria-live="polite">
      {current.slice(0, MOST_TOASTS).map(({ entity, reply }) => (
        <Toast
          key={`${addressOf(entity)}:${reply.createdAt}`}
          entity={entity}
          reply={reply}
          onDismiss={() => dismiss(reply)}
        />
      ))}
    </div>
  );
}

function Toast({
  entity,
  reply,
  onDismiss,
}: {
  entity: EntityInfo;
  reply: MessageRow;
  onDismiss(): void;
}): JSX.Element | null {
  // Another tab may be showing the reply, and takes a moment to say so.
  const due = useLasting(true, 250);
  const [held, setHeld] = useState(false);
  useEffect(() => {
    if (held) return undefined;
    const timer = setInterval(() => document.hidden || onDismiss(), SHOWN_MS);
    return () => clearInterval(timer);
  }, [held]);
  if (!due) return null;
  const [hold, release] = [(): void => setHeld(true), (): void => setHeld(false)];
  return (
    <div class="toast" onPointerEnter={hold} onPointerLeave={release} onFocusIn={hold} onFocusOut={release}>
      <Link href={conversationPath(addressOf(entity))}>
        <Mark />
        <strong>{nameOf(entity)}</strong>
        <span>{wordsOfReply(reply, PREVIEW_LENGTH)}</span>
      </Link>
      <IconButton size="small" icon="close" label="Dismiss" onClick={onDismiss} />
    </div>
  );
}
