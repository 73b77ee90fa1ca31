import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { EmptyState } from "../ui/EmptyState";
import { Field } from "../ui/Field";
import { useAction } from "../ui/hooks";

interface JoinProps {
  /** What the server says of the invite. */
  welcome: string;
  /** Who this browser is signed in as already. */
  current?: string;
  onJoin(name: string): Promise<void>;
  onDecline(): void;
}

/** Where an invite link leads. The invite is spent only when this is sent. */
export function Join({ welcome, current, onJoin, onDecline }: JoinProps): JSX.Element {
  const name = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => name.current?.focus(), []);
  const action = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    void action.run(() => onJoin(name.current!.value));
  };
  const warning = current && `This browser is signed in as ${current}. Joining signs it in as the new person instead.`;
  return (
    <EmptyState level={1} title="Join Antiphon" description={welcome}>
      <form class="sign-in" onSubmit={submit}>
        <Card>
          <Field label="Your name" help={warning} error={action.error}>
            {(control) => <input {...control} ref={name} class="input" autocomplete="name" required maxLength={100} />}
          </Field>
          <Button type="submit" variant="primary" busy={action.pending}>
            Join
          </Button>
          {current && <Button onClick={onDecline}>Stay as {current}</Button>}
        </Card>
      </form>
    </EmptyState>
  );
}
