// What is typed in these forms is kept only in memory, since it may be a secret.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { McpServers } from "../../../client/mcp";
import type { McpServerInfo } from "../../../generated/protocol";
import { Button, IconButton } from "../../../ui/Button";
import { Field } from "../../../ui/Field";
import { useAction } from "../../../ui/hooks";
import { Notice } from "../../../ui/Notice";
import { SecretInput } from "../../../ui/SecretInput";

const EXAMPLE = '{\n  "mcpServers": {\n    "notes": { "command": "npx", "args": ["-y", "…"] }\n  }\n}';
const KEPT = "Saved. Type to replace it";

interface FormProps {
  servers: McpServers;
  onClose(): void;
}

interface FrameProps {
  label: string;
  submit(): Promise<void>;
  onClose(): void;
  children: ComponentChildren;
}

/** It takes the focus, and hands it back to the button that opened it. */
function Frame({ label, submit, onClose, children }: FrameProps): JSX.Element {
  const action = useAction();
  const form = useRef<HTMLFormElement>(null);
  const [opener] = useState(document.activeElement as HTMLElement | null);
  useLayoutEffect(() => {
    form.current!.querySelector<HTMLElement>("input, textarea")?.focus();
    return () => void setTimeout(() => opener?.focus());
  }, [opener]);
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    void action.run(() => submit().then(onClose));
  };
  return (
    <form ref={form} class="settings-form" aria-label={label} onSubmit={onSubmit}>
      {children}
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      <div class="mcp-actions">
        <Button type="submit" variant="primary" busy={action.pending}>
          {label}
        </Button>
        <Button variant="quiet" onClick={onClose}>
          Cancel
        </Button>
      </div>
    </form>
  );
}

export function PasteForm({ servers, onClose }: FormProps): JSX.Element {
  const [json, setJson] = useState("");
  return (
    <Frame label="Add servers" submit={() => servers.change("import", { json })} onClose={onClose}>
      <Field label="mcpServers JSON" help="The values of env and headers are stored encrypted, and never shown again.">
        {(control) => (
          <textarea
            {...control}
            class="input mcp-json"
            rows={7}
            required
            spellcheck={false}
            autocomplete="off"
            placeholder={EXAMPLE}
            value={json}
            onInput={(event) => setJson(event.currentTarget.value)}
          />
        )}
      </Field>
    </Frame>
  );
}

interface TextProps {
  label: string;
  help?: string;
  placeholder?: string;
  optional?: boolean;
  value: string;
  onChange(value: string): void;
}

function Text({ label, help, optional, onChange, ...input }: TextProps): JSX.Element {
  return (
    <Field label={label} help={help}>
      {(control) => (
        <input
          {...control}
          {...input}
          class="input"
          required={!optional}
          spellcheck={false}
          autocomplete="off"
          autocapitalize="off"
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}

interface Pair {
  id: number;
  name: string;
  value: string;
}

/** Adds a server, or changes `server`. */
export function ServerForm({ servers, server, onClose }: FormProps & { server?: McpServerInfo }): JSX.Element {
  const [name, setName] = useState(server?.name ?? "");
  const [target, setTarget] = useState(server?.target ?? "");
  const [clientId, setClientId] = useState(server?.clientId ?? "");
  const [clientSecret, setClientSecret] = useState("");
  const [pairs, setPairs] = useState<Pair[]>(server?.secrets.map((each, id) => ({ id, name: each, value: "" })) ?? []);
  const remote = /^\s*\S*:\/\//.test(target);
  const noun = remote ? "Header" : "Variable";
  const edit = (id: number, change: Partial<Pair>): void =>
    setPairs((all) => all.map((pair) => (pair.id === id ? { ...pair, ...change } : pair)));
  const addPair = (): void => {
    const first = remote && pairs.length === 0 ? "Authorization" : "";
    setPairs([...pairs, { id: (pairs.at(-1)?.id ?? 0) + 1, name: first, value: "" }]);
  };
  const submit = async (): Promise<void> => {
    const secrets = Object.fromEntries(pairs.map((pair) => [pair.name.trim(), pair.value]));
    if (Object.keys(secrets).length < pairs.length) throw new Error(`Two ${noun.toLowerCase()}s have the same name.`);
    await servers.change("save", { name, target, secrets, clientId, clientSecret, replace: server !== undefined });
  };
  const hint = (pair: Pair): string | undefined => {
    if (server?.secrets.includes(pair.name)) return KEPT;
    return pair.name === "Authorization" ? "Bearer …" : undefined;
  };

  return (
    <Frame label={server ? "Save" : "Add server"} submit={submit} onClose={onClose}>
      {!server && <Text label="Name" help="Its tools and commands start with this." value={name} onChange={setName} />}
      <Text
        label="Command or address"
        placeholder="npx -y some-server, or https://example.com/mcp"
        help="A command runs on Antiphon’s machine, with its rights. This line is not secret, so put keys below."
        value={target}
        onChange={setTarget}
      />
      {pairs.map((pair) => (
        <div key={pair.id} class="mcp-pair">
          <Text label={noun} value={pair.name} onChange={(changed) => edit(pair.id, { name: changed })} />
          <Field label="Value">
            {(control) => (
              <SecretInput
                {...control}
                placeholder={hint(pair)}
                value={pair.value}
                onChange={(value) => edit(pair.id, { value })}
              />
            )}
          </Field>
          <IconButton
            icon="trash"
            label={`Remove ${pair.name || noun.toLowerCase()}`}
            onClick={() => setPairs(pairs.filter(({ id }) => id !== pair.id))}
          />
        </div>
      ))}
      <div>
        <Button size="small" icon="lock" onClick={addPair}>
          {remote ? "Add a header" : "Add an environment variable"}
        </Button>
      </div>
      {remote && (
        <details class="settings-more">
          <summary>OAuth client</summary>
          <Text
            label="Client ID"
            help="Only for a server that does not register clients by itself."
            optional
            value={clientId}
            onChange={setClientId}
          />
          <Field label="Client secret" help={server?.clientId ? "Leave it empty to keep a saved one." : undefined}>
            {(control) => <SecretInput {...control} value={clientSecret} onChange={setClientSecret} />}
          </Field>
        </details>
      )}
    </Frame>
  );
}
