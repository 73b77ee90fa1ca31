import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { hasStatus } from "../../client/api";
import type { SecretRequest, WantedSecret } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { Field } from "../../ui/Field";
import type { Action } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { SecretInput } from "../../ui/SecretInput";
import { sortProblems } from "../form/values";
import "./secret.css";

export interface RequestFormProps {
  request: SecretRequest;
  action: Action;
  /** Stores the values, or begins the sign-in. Absent while the request cannot be answered yet. */
  onSubmit?(values: Record<string, string>): Promise<void>;
  /** More buttons. */
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function titleOf({ secrets, oauth }: SecretRequest): string {
  return (oauth ? [oauth.token] : secrets).map(labelOf).join(", ");
}

/** A sensitive request, in the chat or on the entry page. What is typed lives only here. */
export function RequestForm({ request, action, onSubmit, actions, children }: RequestFormProps): JSX.Element {
  const { secrets, oauth } = request;
  const form = useRef<HTMLFormElement>(null);
  const [values, setValues] = useState(new Map<string, string>());
  const [errors, setErrors] = useState(new Map<string, string>());
  useLayoutEffect(() => form.current?.querySelector<HTMLElement>("[aria-invalid]")?.focus(), [errors]);

  const submit = async (): Promise<void> => {
    try {
      await onSubmit?.(Object.fromEntries(values));
    } catch (error) {
      if (!hasStatus(error, 422)) throw error;
      const fields = secrets.map(({ name }) => ({ name, type: "secret" as const, required: true }));
      const { byField } = sortProblems(fields, error.details);
      setErrors(byField);
      if (byField.size === 0) throw error;
    }
  };
  const buttons = (
    <>
      <Button type="submit" variant="primary" disabled={!onSubmit} busy={action.pending}>
        {oauth ? "Connect" : "Save securely"}
      </Button>
      {actions}
    </>
  );
  return (
    <form
      ref={form}
      class="secret-card"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        void action.run(submit);
      }}
    >
      <Card
        title={oauth ? `Connect ${titleOf(request)}` : "Enter securely"}
        description={request.reason}
        actions={buttons}
      >
        {secrets.map((secret) => (
          <Field key={secret.name} label={labelOf(secret)} help={helpOn(secret)} error={errors.get(secret.name)}>
            {(control) => (
              <SecretInput
                {...control}
                aria-required
                value={values.get(secret.name) ?? ""}
                onChange={(value) => setValues((all) => new Map(all).set(secret.name, value))}
              />
            )}
          </Field>
        ))}
        {oauth && (
          <p class="secret-terms">
            You sign in at <strong>{new URL(oauth.authorizeUrl).host}</strong>
            {oauth.scopes.length > 0 && <>, and allow: {oauth.scopes.join(", ")}</>}. {helpOn(oauth.token)}
          </p>
        )}
        <p class="secret-assurance">
          <Icon name="lock" />
          Stored encrypted{request.installation && " for the installation"}. It never enters the chat.
        </p>
        {children}
        {action.error && <Notice tone="danger">{action.error}</Notice>}
      </Card>
    </form>
  );
}

function labelOf({ label, name }: WantedSecret): string {
  return label ?? name;
}

function helpOn({ help, origin }: WantedSecret): string {
  return [help, origin && `Sent only to ${origin}`].filter(Boolean).join(" · ");
}
