import type { JSX } from "preact";
import type { Client } from "../../client/client";
import { hasRole } from "../../client/roles";
import type { Role } from "../../generated/protocol";
import { deferred } from "../../ui/deferred";
import { Notice } from "../../ui/Notice";
import { useWidgetHost } from "../context";
import { registerPluginWidget } from "../registry";

export const PeopleCard = deferred(async () => (await import("./PeopleCard")).PeopleCard);
export const InvitesCard = deferred(async () => (await import("./InvitesCard")).InvitesCard);
export const TokensCard = deferred(async () => (await import("./TokensCard")).TokensCard);
export const CustomersCard = deferred(async () => (await import("./CustomersCard")).CustomersCard);

/** The reply only names the card. Whatever it shows comes from the API, so no link or token is in a message. */
function register(name: string, role: Role, Card: (props: { client: Client }) => JSX.Element | null): void {
  registerPluginWidget(name, () => {
    const { client, me } = useWidgetHost();
    return hasRole(me, role) ? <Card client={client} /> : <Notice>Your role doesn’t include this card.</Notice>;
  });
}

register("people", "owner", PeopleCard);
register("invites", "owner", InvitesCard);
register("api-tokens", "member", TokensCard);
