import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../client/api";
import type { Attachments, Message } from "../client/attachments";
import { type Composer, createComposer } from "../composer";
import type { ChoiceOption, ComposerInput, Reference, SlashCommand } from "../generated/protocol";
import { IconButton } from "../ui/Button";
import { useStable, useStore } from "../ui/hooks";
import { Notice } from "../ui/Notice";
import { AttachButton, AttachmentList, useDroppedFiles } from "./AttachmentList";
import "./ComposerBox.css";

interface ComposerBoxProps {
  /** Holds the editor while it is mounted. */
  handle: RefObject<Composer | undefined>;
  draftKey: string;
  attachments: Attachments;
  commands: SlashCommand[];
  autoFocus?: boolean;
  history(): ComposerInput[];
  completeArgument(command: string, argument: string, prefix: string, signal: AbortSignal): Promise<ChoiceOption[]>;
  references(query: string, signal: AbortSignal): Promise<Reference[]>;
  onEdit(): void;
  onSend(payload: Message): void;
  /** Present while a reply can be stopped. */
  onStop?(): void;
}

export function ComposerBox({
  handle,
  draftKey,
  attachments,
  commands,
  autoFocus,
  onStop,
  ...props
}: ComposerBoxProps): JSX.Element {
  const mount = useRef<HTMLDivElement>(null);
  const attached = useStore(attachments);
  const [refusal, setRefusal] = useState<string>();
  const [wordless, setWordless] = useState(true);
  const empty = wordless && attached.length === 0;
  const history = useStable(props.history);
  const completeArgument = useStable(props.completeArgument);
  const references = useStable(props.references);
  const onChange = useStable((blank: boolean): void => {
    setWordless(blank);
    if (!blank) props.onEdit();
  });
  // The outbox keeps the message from here on. If the editor held it too, a reload would bring it back twice.
  const onSubmit = useStable(async (payload: ComposerInput): Promise<void> => {
    if (attachments.value.length === 0) return props.onSend(payload);
    const files = await attachments.take().catch((error: unknown) => {
      setRefusal(messageOf(error));
      throw error;
    });
    // A second Enter during an upload finds the files gone.
    if (files.length > 0) props.onSend({ ...payload, attachments: files });
    else if (payload.source) props.onSend(payload);
  });

  useLayoutEffect(() => {
    const composer = createComposer(mount.current!, {
      label: "Message",
      placeholder: "Message, or / for commands",
      commands,
      draftKey,
      history,
      completeArgument,
      references,
      onSubmit,
      onChange,
      onFiles: (files) => attachments.add(files),
      canSubmitEmpty: () => attachments.value.length > 0,
    });
    handle.current = composer;
    if (autoFocus) composer.focus();
    return () => {
      handle.current = undefined;
      composer.destroy();
    };
  }, [draftKey]);
  useLayoutEffect(() => handle.current?.setCommands(commands), [commands]);

  const thenFocus = (act: () => void) => (): void => {
    act();
    handle.current?.focus();
  };
  const attach = (files: Iterable<File>): void => {
    attachments.add(files);
    handle.current?.focus();
  };
  useDroppedFiles(mount, attach);
  const remove = (key: string): void => {
    attachments.remove(key);
    setRefusal(undefined);
    handle.current?.focus();
  };
  return (
    <>
      {refusal && <Notice tone="danger">{refusal}</Notice>}
      <AttachmentList items={attached} onRemove={remove} />
      <div class="composer-box">
        <div ref={mount} class="composer-box-editor" />
        <AttachButton onFiles={attach} />
        {onStop && <IconButton variant="secondary" icon="stop" label="Stop" onClick={thenFocus(onStop)} />}
        {!(onStop && empty) && (
          <IconButton
            variant="primary"
            icon="arrowUp"
            label={onStop ? "Add to queue" : "Send"}
            disabled={empty}
            onClick={thenFocus(() => handle.current?.submit())}
          />
        )}
      </div>
    </>
  );
}
