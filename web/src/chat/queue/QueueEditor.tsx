import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../client/api";
import type { Message } from "../../client/attachments";
import { secretRefusalOf } from "../../client/secrets";
import { type Composer, type ComposerOptions, createComposer } from "../../composer";
import type { ComposerInput } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { useStable } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";

/** What an editor in this conversation can offer. */
export type Completers = Pick<ComposerOptions, "commands" | "references" | "completeArgument">;

interface QueueEditorProps {
  message: Message;
  draftKey: string;
  completers: Completers;
  /** Without a payload, the message stays as it was. */
  onFinish(payload?: Message, allowKey?: boolean): Promise<void>;
}

/** Edits a waiting message in place. It keeps its pills and its files. */
export function QueueEditor({ message, draftKey, completers, onFinish }: QueueEditorProps): JSX.Element {
  const mount = useRef<HTMLDivElement>(null);
  const editor = useRef<Composer | undefined>(undefined);
  const overruled = useRef(false);
  const [refusal, setRefusal] = useState<unknown>();
  const cancel = (): void => void onFinish().catch(setRefusal);
  const onSubmit = useStable((payload: ComposerInput): Promise<void> => {
    const allowKey = overruled.current || undefined;
    overruled.current = false;
    return onFinish({ ...message, ...payload }, allowKey).catch((error: unknown) => {
      setRefusal(error);
      throw error;
    });
  });

  useLayoutEffect(() => {
    const composer = createComposer(mount.current!, {
      ...completers,
      label: "Edit the queued message",
      placeholder: "",
      initial: message,
      draftKey,
      onSubmit,
      canSubmitEmpty: () => Boolean(message.attachments?.length),
    });
    editor.current = composer;
    composer.focus();
    return () => composer.destroy();
  }, []);
  useLayoutEffect(() => editor.current?.setCommands(completers.commands), [completers.commands]);

  const save = (allowKey: boolean) => (): void => {
    overruled.current = allowKey;
    editor.current?.submit();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Escape" || event.isComposing) return;
    event.stopPropagation();
    cancel();
  };
  return (
    <div class="queue-editor" role="presentation" onKeyDown={onKeyDown}>
      <div ref={mount} class="queue-editor-text" />
      <Button size="small" variant="quiet" onClick={cancel}>
        Cancel
      </Button>
      <Button size="small" variant="primary" onClick={save(false)}>
        Save
      </Button>
      {refusal !== undefined && (
        <Notice
          tone="danger"
          action={
            secretRefusalOf(refusal) === "pasted_key" && (
              <Button size="small" onClick={save(true)}>
                Save anyway
              </Button>
            )
          }
        >
          {messageOf(refusal)}
        </Notice>
      )}
    </div>
  );
}
