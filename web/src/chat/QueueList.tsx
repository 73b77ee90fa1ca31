import type { JSX } from "preact";
import type { Message } from "../client/attachments";
import type { Stored } from "../client/fold";
import type { InboxRow } from "../generated/protocol";
import { IconButton } from "../ui/Button";
import { Icon } from "../ui/Icon";
import "./QueueList.css";

const SHOWN_ROWS = 50;
const SHOWN_LENGTH = 200;

function wordsOf({ source, attachments }: Message): string | undefined {
  return source || attachments?.map(({ name }) => name).join(", ");
}

/** Messages that wait for the running reply to end. */
export function QueueList({
  rows,
  onRemove,
}: {
  rows: Stored<InboxRow>[];
  onRemove(key: string): void;
}): JSX.Element | null {
  if (rows.length === 0) return null;
  return (
    <ol class="queue" aria-label="Queued messages">
      {rows.slice(0, SHOWN_ROWS).map(({ key, value }) => (
        <li key={key}>
          <Icon name="clock" />
          <span class="queue-text">{wordsOf(value.payload as Message)?.slice(0, SHOWN_LENGTH)}</span>
          <span>{value.mode === "paused" ? "Paused" : "Queued"}</span>
          <IconButton size="small" icon="close" label="Remove from the queue" onClick={() => onRemove(key)} />
        </li>
      ))}
      {rows.length > SHOWN_ROWS && <li>and {rows.length - SHOWN_ROWS} more</li>}
    </ol>
  );
}
