import type { JSX } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { Reply } from "../reply/Reply";
import type { Address } from "../../client/api";
import { Conversation } from "../../client/conversation";
import type { TaskView } from "../../generated/protocol";
import { Button, IconButton } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { useAction, useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { useWidgetHost } from "../context";
import { Elsewhere } from "../LoneQuestion";
import { describeStatus, StatusIcon, Steps } from "./Steps";

interface TaskDetailProps {
  title: string;
  child: Address;
  view: TaskView;
  onClose(): void;
}

/** A task's steps, and all that it has said. */
export function TaskDetail({ title, child, view, onClose }: TaskDetailProps): JSX.Element {
  const { client } = useWidgetHost();
  const conversation = useMemo(() => new Conversation(client, child), [client, child]);
  useLayoutEffect(() => () => conversation.close(), [conversation]);
  const { phase, state, error } = useStore(conversation.view);
  const older = useAction();
  const replies = [...state.rows.message.values()].toSorted((a, b) => a.order - b.order);
  return (
    <Dialog label={title} onClose={onClose}>
      <div class="task-detail">
        <div class="task-head">
          <StatusIcon status={view.status} />
          <div class="task-name">
            <h2 class="card-title">{title}</h2>
            <span>{describeStatus(view.status)}</span>
          </div>
          <IconButton icon="close" label="Close" onClick={onClose} />
        </div>
        <Steps steps={view.steps} />
        {(error ?? older.error) && <Notice tone="danger">{error ?? older.error}</Notice>}
        {state.older && (
          <Button size="small" busy={older.pending} onClick={() => older.run(() => conversation.loadOlder())}>
            Show older
          </Button>
        )}
        {phase === "ready" && replies.length === 0 && <p class="task-aside">This task has written nothing.</p>}
        <Elsewhere address={child} onClosed={conversation.sync}>
          {replies.map((row) => (
            <Reply
              key={row.key}
              row={row}
              streamed={state.streams.get(row.key)}
              interactions={state.rows.interaction}
            />
          ))}
        </Elsewhere>
      </div>
    </Dialog>
  );
}
