import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { shared } from "../../client/followed";
import type { IssuedLink, PeopleList, Principal } from "../../generated/protocol";
import { Button, IconButton } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { ConfirmDialog } from "../../ui/Dialog";
import { useAction, useStore } from "../../ui/hooks";
import { type CardProps, NewLink, Row, Rows } from "./parts";

const peopleOf = shared<PeopleList>("people");

export function PeopleCard({ client }: CardProps): JSX.Element {
  const { value, error } = useStore(peopleOf(client));
  const [issued, setIssued] = useState<{ person: Principal; link: IssuedLink }>();
  const [removing, setRemoving] = useState<Principal>();
  const action = useAction();
  const call = <T,>(method: string, person: Principal, rest = "", body?: unknown): Promise<T> =>
    client.api.call(method, `/people/${encodeURIComponent(person.id)}${rest}`, body);
  const issue = async (person: Principal): Promise<void> =>
    setIssued({ person, link: await call("POST", person, "/sign-in-link") });

  const row = (person: Principal): JSX.Element => (
    <Row key={person.id} name={person.name} detail={person.role === "owner" ? "Owner (you)" : undefined}>
      {person.role !== "owner" && (
        <select
          class="input"
          aria-label={`Role of ${person.name}`}
          onChange={({ currentTarget: { value: role } }) =>
            action.run(() => call("PATCH", person, "", { role }).finally(peopleOf(client).reread))
          }
          value={action.pending ? undefined : person.role}
        >
          <option value="member">Member</option>
          <option value="admin">Admin</option>
        </select>
      )}
      <Button
        size="small"
        aria-label={`Sign-in link for ${person.name}`}
        onClick={() => action.run(() => issue(person))}
      >
        Sign-in link
      </Button>
      {person.role !== "owner" && (
        <IconButton size="small" icon="trash" label={`Remove ${person.name}`} onClick={() => setRemoving(person)} />
      )}
    </Row>
  );
  return (
    <div class="people-card">
      <Card
        title="People"
        description="Members have their own conversations and secrets. Admins can also use the playground and manage customers."
      >
        <Rows label="People" error={action.error ?? error} empty="Nobody yet.">
          {value?.people.map(row)}
        </Rows>
        {issued && value?.people.some(({ id }) => id === issued.person.id) && (
          <NewLink client={client} label={`New sign-in link for ${issued.person.name}`} link={issued.link} />
        )}
      </Card>
      {removing && (
        <ConfirmDialog
          title={`Remove ${removing.name}?`}
          description="They are signed out at once. Their conversations, reminders, files, tokens and secrets are erased for good."
          confirmLabel="Remove"
          dangerous
          onConfirm={() => call("DELETE", removing)}
          onClose={() => setRemoving(undefined)}
        />
      )}
    </div>
  );
}
