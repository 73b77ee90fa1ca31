import type { JSX } from "preact";
import { CustomersCard, InvitesCard, PeopleCard } from "../../widgets/people";
import type { SectionProps } from "./sections";

export function People({ client, me }: SectionProps): JSX.Element {
  return (
    <>
      {me.role === "owner" && <PeopleCard client={client} />}
      {me.role === "owner" && <InvitesCard client={client} />}
      <CustomersCard client={client} />
    </>
  );
}
