import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Message } from "../../client/attachments";
import type { Conversation } from "../../client/conversation";
import type { Stored } from "../../client/fold";
import { tabStorage } from "../../client/storage";
import { forgetDrafts } from "../../composer";
import type { InboxRow } from "../../generated/protocol";
import { IconButton } from "../../ui/Button";
import { useAction } from "../../ui/hooks";
import { Icon, type IconName } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { moved } from "./position";
import { type Completers, QueueEditor } from "./QueueEditor";
import "./QueueList.css";

const SHOWN_ROWS = 50;
const SHOWN_LENGTH = 200;

interface QueueListProps {
  conversation: Conversation;
  rows: Stored<InboxRow>[];
  /** Whether a reply is running. */
  busy: boolean;
  completers: Completers;
  /** The control that had the focus is gone. */
  onFocusLost(): void;
}

/** The message being edited, and the mode that it gets back. It is paused meanwhile, so that it cannot start. */
interface Editing {
  key: string;
  mode: InboxRow["mode"];
}

function wordsOf({ source, attachments }: Message): string | undefined {
  return source || attachments?.map(({ name }) => name).join(", ");
}

/** Messages that wait their turn. */
export function QueueList({ conversation, rows, busy, completers, onFocusLost }: QueueListProps): JSX.Element {
  const action = useAction();
  const list = useRef<HTMLOListElement>(null);
  const place = `${conversation.address}/queued`;
  const [editing, showEditor] = useState(() => tabStorage.get<Editing>(place));
  const setEditing = (next?: Editing): void => {
    if (next) tabStorage.set(place, next);
    else tabStorage.remove(place);
    showEditor(next);
  };
  /** In a narrow view, one row at a time shows its buttons. */
  const [unfolded, setUnfolded] = useState<string>();
  const [outcome, setOutcome] = useState<{ said: string; key?: string; control?: string }>();

  // Moving a row takes the focus from its button.
  useLayoutEffect(() => {
    if (!outcome) return;
    const row = [...list.current!.children].find((item) => item.getAttribute("data-key") === outcome.key);
    const control = row?.querySelector<HTMLElement>(`[data-control="${outcome.control}"]`);
    if (control) control.focus();
    else onFocusLost();
  }, [outcome]);

  const renderRow = ({ key, value }: Stored<InboxRow>, index: number): JSX.Element => {
    const draftKey = `${place}/${key}`;
    if (key === editing?.key) {
      const finish = async (payload?: Message, allowKey?: boolean): Promise<void> => {
        await conversation.editQueued(key, { payload, allowKey, mode: editing.mode });
        forgetDrafts(draftKey);
        setEditing();
        setOutcome({ said: payload ? "Saved" : "Left as it was", key, control: "edit" });
      };
      return (
        <li key={key} data-key={key}>
          <QueueEditor message={value.payload as Message} draftKey={draftKey} completers={completers} onFinish={finish} />
        </li>
      );
    }
    const paused = value.mode === "paused";
    const words = `queued-${key}`;
    const button = (control: string, icon: IconName, label: string, work?: () => Promise<string | void>): JSX.Element => {
      const run = async (): Promise<void> => {
        const said = await work!();
        if (said) setOutcome({ said, key, control });
      };
      return (
        <IconButton
          size="small"
          icon={icon}
          label={label}
          data-control={control}
          aria-describedby={words}
          // A disabled button would drop the focus when its row reaches an end.
          aria-disabled={!work || undefined}
          onClick={() => work && action.run(run)}
        />
      );
    };
    const move = (step: -1 | 1): (() => Promise<string>) | undefined =>
      rows[index + step] &&
      (async () => {
        const positions = rows.map((row) => row.value.position ?? "");
        const position = moved(positions, index, step);
        if (position === undefined) throw new Error("There is no room there. Move the other message instead.");
        await conversation.editQueued(key, { position });
        return `Moved to place ${index + step + 1} of ${rows.length}`;
      });
    const setMode = (mode: InboxRow["mode"], said: string) => () => conversation.editQueued(key, { mode }).then(() => said);
    const edit = (): Promise<void> => conversation.editQueued(key, { mode: "paused" }).then(() => setEditing({ key, mode: value.mode }));
    const isEditable = !rows.some((row) => row.key === editing?.key) && value.type === "composer_input";
    return (
      <li key={key} data-key={key} data-paused={paused || undefined} data-unfolded={key === unfolded || undefined}>
        <Icon name={paused ? "pause" : "clock"} />
        <span id={words} class="queue-text" dir="auto">
          {wordsOf(value.payload as Message)?.slice(0, SHOWN_LENGTH)}
        </span>
        <span>{paused ? "Paused" : "Queued"}</span>
        <IconButton
          class="queue-unfold"
          size="small"
          icon="chevron"
          label="Options"
          aria-describedby={words}
          aria-expanded={key === unfolded}
          onClick={() => setUnfolded(key === unfolded ? undefined : key)}
        />
        <div class="queue-controls">
          {button("edit", "pencil", "Edit", isEditable ? edit : undefined)}
          {button("up", "arrowUp", "Move up", move(-1))}
          {button("down", "arrowDown", "Move down", move(1))}
          {paused
            ? button("pause", "play", "Resume", setMode("queued", "Resumed"))
            : button("pause", "pause", "Pause", setMode("paused", "Paused"))}
          {button("steer", "reply", busy ? "Steer the running reply" : "Send now", setMode("steer", "Sent"))}
          {button("remove", "close", "Remove from the queue", () => conversation.unqueue(key).then(() => "Removed"))}
        </div>
      </li>
    );
  };

  return (
    <>
      {action.error && rows.length > 0 && <Notice tone="danger">{action.error}</Notice>}
      <ol ref={list} class="queue" aria-label="Queued messages" hidden={rows.length === 0}>
        {rows.slice(0, SHOWN_ROWS).map(renderRow)}
        {rows.length > SHOWN_ROWS && <li>and {rows.length - SHOWN_ROWS} more</li>}
      </ol>
      <p class="visually-hidden" aria-live="polite">
        {outcome?.said}
      </p>
    </>
  );
}
