import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Conversation } from "../client/conversation";
import type { Collection } from "../client/fold";
import type { ContextEntry, MessageRow } from "../generated/protocol";
import { Button, IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { useAction } from "../ui/hooks";
import { Notice } from "../ui/Notice";
import { TaskWidget } from "../widgets/task/TaskWidget";
import "./ContextDrawer.css";
import { Disclosure } from "../widgets/reply/Steps";

/** Each card follows its task, so only the newest are shown. */
const SHOWN_TASKS = 10;

interface ContextDrawerProps {
  conversation: Conversation;
  manifests: Collection<"manifest">;
  /** Tasks have their titles from the replies that announced them. */
  replies: Collection<"message">;
  onEmptied(): void;
}

function counted(count: number, one: string, many: string): string[] {
  return count > 0 ? [`${count} ${count === 1 ? one : many}`] : [];
}

function titleOf(replies: Iterable<{ value: MessageRow }>, child: string): string {
  for (const { value } of replies) {
    for (const segment of value.segments) if (segment.kind === "task" && segment.entity === child) return segment.title;
  }
  return child.split("/")[0]!;
}

/** A line that names what the conversation has taken on, and the drawer that it opens. */
export function ContextDrawer({ conversation, manifests, replies, onEmptied }: ContextDrawerProps): JSX.Element {
  const [open, setOpen] = useState(false);
  const close = useRef<HTMLElement>(null);
  const action = useAction();
  const rows = [...manifests.values()].toSorted((a, b) => a.order - b.order);
  const entries = rows.flatMap(({ value }) => (value.kind === "context" ? [value] : []));
  const children = rows.flatMap(({ key, value }) => (value.kind === "child" ? [{ key, entity: value.entity }] : []));
  const names = [...entries.map(({ title }) => title), ...counted(children.length, "task", "tasks")];

  const remove = (entry: ContextEntry) => async (): Promise<void> => {
    await conversation.removeContext(entry.id);
    if (rows.length === 1) onEmptied();
    else close.current?.querySelector("button")?.focus();
  };
  return (
    <>
      <Button class="context-button" size="small" variant="quiet" icon="layers" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        <span>Context: {names.join(", ")}</span>
      </Button>
      {open && (
        <Dialog label="Context" placement="drawer" onClose={() => setOpen(false)}>
          <div class="context">
            <header ref={close}>
              <h2>Context</h2>
              <IconButton icon="close" label="Close" onClick={() => setOpen(false)} />
            </header>
            {action.error && <Notice tone="danger">{action.error}</Notice>}
            {entries.length > 0 && <h3>Given to the model with every message</h3>}
            {entries.map((entry) => (
              <section key={entry.id} class="context-entry" aria-label={entry.title}>
                <header>
                  <code>{entry.title}</code>
                  <span>about {entry.tokens.toLocaleString()} tokens</span>
                  {entry.removable && (
                    <IconButton size="small" icon="trash" label={`Remove ${entry.title}`} onClick={() => action.run(remove(entry))} />
                  )}
                </header>
                <p>{entry.summary}</p>
                {entry.text && (
                  <Disclosure heading={<span>Text</span>}>
                    <p class="step-given">{entry.text}</p>
                  </Disclosure>
                )}
              </section>
            ))}
            {children.length > 0 && <h3>Tasks</h3>}
            {children.length > SHOWN_TASKS && <p>The newest {SHOWN_TASKS} of {children.length}.</p>}
            {children.slice(-SHOWN_TASKS).map(({ key, entity }) => (
              <TaskWidget
                key={key}
                segment={{ kind: "task", threadId: key, title: titleOf(replies.values(), entity), entity }}
                streaming={false}
                draftKey={key}
              />
            ))}
          </div>
        </Dialog>
      )}
    </>
  );
}
