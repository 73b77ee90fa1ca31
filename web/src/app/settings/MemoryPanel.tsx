import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { shared } from "../../client/followed";
import type { Memory, MemoryList } from "../../generated/protocol";
import { Button, IconButton } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { ConfirmDialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";
import { useAction, useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import "./MemoryPanel.css";
import type { SectionProps } from "./sections";

const memoriesOf = shared<MemoryList>("memories");

export function MemoryPanel({ client }: SectionProps): JSX.Element {
  const followed = memoriesOf(client);
  const { value, error } = useStore(followed);
  const [open, setOpen] = useState<{ memory: Memory; to: "edit" | "forget" }>();
  const change = async (method: string, path: string, text?: string): Promise<void> => {
    await client.api.call(method, `/memories${path}`, text === undefined ? undefined : { text });
    await followed.reread();
  };
  const close = (): void => setOpen(undefined);
  return (
    <Card
      title="Memory"
      description="What the assistant knows about you in all of your own conversations. It is sent to the model with your messages."
    >
      <NewMemory onAdd={(text) => change("POST", "", text)} />
      {error && <Notice tone="danger">{error}</Notice>}
      {value?.memories.length === 0 && (
        <p class="card-description">Nothing yet. Add something here, or say “remember that…” in a conversation.</p>
      )}
      {value && value.memories.length > 0 && (
        <ul class="memories">
          {value.memories.toReversed().map((memory) => (
            <li key={memory.id}>
              <span>{memory.text}</span>
              <IconButton icon="pencil" label={`Edit: ${memory.text}`} onClick={() => setOpen({ memory, to: "edit" })} />
              <IconButton
                icon="trash"
                label={`Forget: ${memory.text}`}
                onClick={() => setOpen({ memory, to: "forget" })}
              />
            </li>
          ))}
        </ul>
      )}
      {open?.to === "edit" && (
        <EditMemory memory={open.memory} onSave={(text) => change("PUT", `/${open.memory.id}`, text)} onClose={close} />
      )}
      {open?.to === "forget" && (
        <ConfirmDialog
          title="Forget this?"
          description={open.memory.text}
          confirmLabel="Forget"
          dangerous
          onConfirm={() => change("DELETE", `/${open.memory.id}`)}
          onClose={close}
        />
      )}
    </Card>
  );
}

function NewMemory({ onAdd }: { onAdd(text: string): Promise<void> }): JSX.Element {
  const [text, setText] = useState("");
  const adding = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    void adding.run(() => onAdd(text).then(() => setText("")));
  };
  return (
    <form onSubmit={submit}>
      <Field label="Something to remember" error={adding.error}>
        {(control) => (
          <div class="memory-new">
            <input
              {...control}
              class="input"
              required
              placeholder="I am vegetarian"
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
            <Button type="submit" variant="primary" busy={adding.pending}>
              Add
            </Button>
          </div>
        )}
      </Field>
    </form>
  );
}

interface EditMemoryProps {
  memory: Memory;
  onSave(text: string): Promise<void>;
  onClose(): void;
}

function EditMemory({ memory, onSave, onClose }: EditMemoryProps): JSX.Element {
  const [text, setText] = useState(memory.text);
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.select(), []);
  return (
    <ConfirmDialog title="Edit a memory" confirmLabel="Save" onConfirm={() => onSave(text)} onClose={onClose}>
      <Field label="Memory">
        {(control) => (
          <textarea
            {...control}
            ref={box}
            class="input"
            rows={4}
            required
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        )}
      </Field>
    </ConfirmDialog>
  );
}
