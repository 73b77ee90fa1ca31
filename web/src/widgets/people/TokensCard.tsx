import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { shared } from "../../client/followed";
import type { ApiToken, ApiTokenList, IssuedApiToken } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { ConfirmDialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";
import { useAction, useStore } from "../../ui/hooks";
import { type CardProps, onSubmit, Row, Rows, ShownOnce, when } from "./parts";

const tokensOf = shared<ApiTokenList>("tokens");

export function TokensCard({ client }: CardProps): JSX.Element {
  const tokens = tokensOf(client);
  const { value, error } = useStore(tokens);
  const [issued, setIssued] = useState<IssuedApiToken>();
  const [revoking, setRevoking] = useState<ApiToken>();
  const creating = useAction();
  const create = onSubmit((form, { name, days }) =>
    creating.run(async () => {
      setIssued(await client.api.call("POST", "/tokens", { name, expiresInDays: days ? Number(days) : undefined }));
      form.reset();
      await tokens.reread();
    }),
  );
  const revoke = async ({ id }: ApiToken): Promise<void> => {
    await client.api.call("DELETE", `/tokens/${id}`);
    if (id === issued?.id) setIssued(undefined);
  };
  const dates = ({ createdAt, expiresAt }: ApiToken): string =>
    `Made: ${when(client, createdAt)}${expiresAt ? ` · Expires: ${when(client, expiresAt)}` : ""}`;
  return (
    <div class="people-card">
      <Card title="API tokens" description="A token lets a program act as you.">
        <form class="people-form" onSubmit={create}>
          <Field label="What will use it" error={creating.error}>
            {(control) => <input {...control} class="input" name="name" required maxLength={100} autocomplete="off" />}
          </Field>
          <Field label="Expires">
            {(control) => (
              <select {...control} class="input" name="days">
                <option value="">Never</option>
                <option value="30">In 30 days</option>
                <option value="365">In a year</option>
              </select>
            )}
          </Field>
          <Button type="submit" variant="primary" busy={creating.pending}>
            Make a token
          </Button>
        </form>
        {issued && (
          <ShownOnce
            label={`New token for ${issued.name}`}
            value={issued.token}
            help="Copy it now, because it isn’t shown again."
          />
        )}
        <Rows label="Your tokens" error={error} empty="You have no tokens.">
          {value?.tokens.map((token) => (
            <Row key={token.id} name={token.name} detail={dates(token)}>
              <Button size="small" aria-label={`Revoke ${token.name}`} onClick={() => setRevoking(token)}>
                Revoke
              </Button>
            </Row>
          ))}
        </Rows>
      </Card>
      {revoking && (
        <ConfirmDialog
          title={`Revoke ${revoking.name}?`}
          description="Whatever uses this token stops working at once."
          confirmLabel="Revoke"
          dangerous
          onConfirm={() => revoke(revoking)}
          onClose={() => setRevoking(undefined)}
        />
      )}
    </div>
  );
}
