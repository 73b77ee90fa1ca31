import type { JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Composer, createComposer } from "../composer";
import type { ChoiceOption, ComposerInput, SlashCommand } from "../generated/protocol";
import { IconButton } from "../ui/Button";
import { useStable } from "../ui/hooks";
import "./ComposerBox.css";

interface ComposerBoxProps {
  /** Holds the editor while it is mounted. */
  handle: RefObject<Composer | undefined>;
  draftKey: string;
  commands: SlashCommand[];
  autoFocus?: boolean;
  history(): ComposerInput[];
  completeArgument(command: string, argument: string, prefix: string, signal: AbortSignal): Promise<ChoiceOption[]>;
  onSend(payload: ComposerInput): void;
  /** Present while a reply can be stopped. */
  onStop?(): void;
}

export function ComposerBox({
  handle,
  draftKey,
  commands,
  autoFocus,
  onStop,
  ...props
}: ComposerBoxProps): JSX.Element {
  const mount = useRef<HTMLDivElement>(null);
  const [empty, setEmpty] = useState(true);
  const history = useStable(props.history);
  const completeArgument = useStable(props.completeArgument);
  // The outbox keeps the message from here on. If the editor held it too, a reload would bring it back twice.
  const onSubmit = useStable(async (payload: ComposerInput): Promise<void> => props.onSend(payload));

  useLayoutEffect(() => {
    const composer = createComposer(mount.current!, {
      label: "Message",
      placeholder: "Write a message, or / for commands",
      commands,
      draftKey,
      history,
      completeArgument,
      onSubmit,
      onChange: setEmpty,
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
  return (
    <div class="composer-box">
      <div ref={mount} class="composer-box-editor" />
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
  );
}
