import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { hasStatus } from "../../client/api";
import type { Outgoing } from "../../client/outbox";
import { findKey } from "../../client/secrets";
import type { NewSecret } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { CopyButton } from "../../ui/CopyButton";
import { Field } from "../../ui/Field";
import { useAction } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { SecretInput } from "../../ui/SecretInput";
import { useWidgetHost } from "../context";
import "./secret.css";

/** Stands in for a message that was refused because it holds a secret. Its text stays off the screen. */
export function HeldBack({ item }: { item: Outgoing }): JSX.Element {
  const { dismiss, send } = useWidgetHost();
  const { source, nodes = [] } = item.payload;
  const discard = (): void => dismiss?.(item);
  const leaving = (
    <Button variant="quiet" onClick={discard}>
      Discard
    </Button>
  );
  if (item.holds === "pasted_key") return <PastedKey item={item} leaving={leaving} />;

  const commands = nodes.filter(({ kind }) => kind === "slash_command");
  const alone = (): void => {
    send(commands.map(({ start, end }) => source.slice(start, end)).join(" "));
    discard();
  };
  const buttons = (
    <>
      {item.holds === "secret_argument" && commands.length === 1 ? (
        <Button variant="primary" onClick={alone}>
          Use the secure field
        </Button>
      ) : (
        <CopyButton label="Copy message" text={() => source} />
      )}
      {leaving}
    </>
  );
  return (
    <div class="secret-card held-back">
      <Card title="Not sent" description={<span role="alert">{item.error}</span>} actions={buttons} />
    </div>
  );
}

function PastedKey({ item, leaving }: { item: Outgoing; leaving: JSX.Element }): JSX.Element {
  const { client, dismiss } = useWidgetHost();
  const action = useAction();
  const key = findKey(item.payload.source) ?? "";
  const [name, setName] = useState("");
  const [value, setValue] = useState(key);
  const [nameError, setNameError] = useState<string>();
  const [replace, setReplace] = useState(false);

  const store = async (): Promise<void> => {
    try {
      await client.api.call("POST", "/secrets", { name, value, replace } satisfies NewSecret);
    } catch (error) {
      const problem = hasStatus(error, 422) && error.details.find(({ path }) => path === "/name");
      if (problem) return setNameError(name.trim() ? problem.message : "Give it a name.");
      if (!hasStatus(error, 409)) throw error;
      setReplace(true);
      return setNameError(error.message);
    }
    // What else they wrote goes back to the composer, with the name where the key stood.
    const mention = `[secret:${name.trim()}]`;
    dismiss?.(item, key ? item.payload.source.replaceAll(key, () => mention) : item.payload.source);
  };
  const buttons = (
    <>
      <Button type="submit" variant="primary" busy={action.pending}>
        {replace ? "Replace it" : "Save securely"}
      </Button>
      <Button onClick={() => client.outbox.sendAnyway(item.key)}>Send anyway</Button>
      {leaving}
    </>
  );
  const description = <span role="alert">This looks like a key, so it was kept out of the chat.</span>;
  return (
    <form
      class="secret-card held-back"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        void action.run(store);
      }}
    >
      <Card title="Not sent" description={description} actions={buttons}>
        <Field label="Name" error={nameError}>
          {(control) => (
            <input
              {...control}
              class="input"
              autocomplete="off"
              placeholder="github-token"
              value={name}
              onInput={(event) => {
                setName(event.currentTarget.value);
                setNameError(undefined);
                setReplace(false);
              }}
            />
          )}
        </Field>
        <Field label="Key" help="Taken from your message. It is stored encrypted.">
          {(control) => <SecretInput {...control} value={value} onChange={setValue} />}
        </Field>
        {action.error && <Notice tone="danger">{action.error}</Notice>}
      </Card>
    </form>
  );
}
