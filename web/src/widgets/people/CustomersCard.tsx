import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Principal } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { ConfirmDialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";
import { useAction } from "../../ui/hooks";
import { type CardProps, onSubmit } from "./parts";

export function CustomersCard({ client }: CardProps): JSX.Element {
  const [found, setFound] = useState<{ name: string; path: string }>();
  const [deleted, setDeleted] = useState<string>();
  const finding = useAction();
  const find = onSubmit((_, { id = "" }) =>
    finding.run(async () => {
      setDeleted(undefined);
      const path = `/customers/${encodeURIComponent(id.trim())}`;
      setFound({ name: (await client.api.call<Principal>("GET", path)).name, path });
    }),
  );
  return (
    <div class="people-card">
      <Card title="Delete a customer" description="For someone who has used the chat on one of your sites.">
        <form class="people-form" onSubmit={find}>
          <Field label="Their id on your site" error={finding.error}>
            {(control) => <input {...control} class="input" name="id" required autocomplete="off" />}
          </Field>
          <Button type="submit" busy={finding.pending}>
            Find
          </Button>
          <p role="status">{deleted && `${deleted} has been deleted.`}</p>
        </form>
      </Card>
      {found && (
        <ConfirmDialog
          title={`Delete ${found.name}?`}
          description="Their conversations, reminders, files and secrets are erased for good."
          confirmLabel="Delete"
          dangerous
          onConfirm={() => client.api.call("DELETE", found.path).then(() => setDeleted(found.name))}
          onClose={() => setFound(undefined)}
        />
      )}
    </div>
  );
}
