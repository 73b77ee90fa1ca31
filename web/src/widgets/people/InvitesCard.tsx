import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { shared } from "../../client/followed";
import type { InviteList, IssuedLink } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { Field } from "../../ui/Field";
import { useAction, useStore } from "../../ui/hooks";
import { type CardProps, NewLink, onSubmit, Row, Rows, when } from "./parts";

const invitesOf = shared<InviteList>("invites");

export function InvitesCard({ client }: CardProps): JSX.Element {
  const invites = invitesOf(client);
  const { value, error } = useStore(invites);
  const [link, setLink] = useState<IssuedLink>();
  const [creating, revoking] = [useAction(), useAction()];
  const create = onSubmit((form, values) =>
    creating.run(async () => {
      setLink(await client.api.call("POST", "/invites", values));
      form.reset();
      await invites.reread();
    }),
  );
  const revoke = (id: string): Promise<void> =>
    revoking.run(async () => {
      await client.api.call("DELETE", `/invites/${id}`);
      if (id === link?.id) setLink(undefined);
      await invites.reread();
    });
  return (
    <div class="people-card">
      <Card title="Invite someone" description="You get a link that lets one person in.">
        <form class="people-form" onSubmit={create}>
          <Field label="Who it’s for (optional)" error={creating.error}>
            {(control) => <input {...control} class="input" name="note" maxLength={100} autocomplete="off" />}
          </Field>
          <Field label="Role">
            {(control) => (
              <select {...control} class="input" name="role">
                <option value="member">Member</option>
                <option value="admin">Admin</option>
              </select>
            )}
          </Field>
          <Button type="submit" variant="primary" busy={creating.pending}>
            Make a link
          </Button>
        </form>
        {link && <NewLink client={client} label="New invite link" link={link} />}
        <Rows label="Open invites" error={revoking.error ?? error} empty="No invites are open.">
          {value?.invites.map(({ id, note = "Anyone with the link", role, expiresAt }) => (
            <Row
              key={id}
              name={note}
              detail={`${role === "admin" ? "Admin" : "Member"} · Expires: ${when(client, expiresAt)}`}
            >
              <Button size="small" aria-label={`Revoke the invite for ${note}`} onClick={() => revoke(id)}>
                Revoke
              </Button>
            </Row>
          ))}
        </Rows>
      </Card>
    </div>
  );
}
