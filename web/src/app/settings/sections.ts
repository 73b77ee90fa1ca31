import type { JSX } from "preact";
import type { Client, Me } from "../../client/client";
import type { Role } from "../../generated/protocol";
import { deferred } from "../../ui/deferred";
import { TokensCard } from "../../widgets/people";

export interface SectionProps {
  client: Client;
  me: Me;
}

export interface Section {
  /** It is at `/settings/{id}`. */
  id: string;
  title: string;
  /** The least role that is shown it. The server does the enforcing. */
  role: Role;
  /** Draws one or more cards, which the page stacks. */
  Panel: (props: SectionProps) => JSX.Element | null;
}

/** The sections of the Settings page, in order. */
export const SECTIONS: Section[] = [
  { id: "general", title: "General", role: "guest", Panel: deferred(async () => (await import("./panels")).General) },
  {
    id: "memory",
    title: "Memory",
    role: "member",
    Panel: deferred(async () => (await import("./MemoryPanel")).MemoryPanel),
  },
  {
    id: "secrets",
    title: "Secrets",
    role: "guest",
    Panel: deferred(async () => (await import("../../secrets/SecretsPanel")).SecretsPanel),
  },
  { id: "plugins", title: "Plugins", role: "owner", Panel: deferred(async () => (await import("./panels")).Plugins) },
  { id: "mcp", title: "MCP", role: "owner", Panel: deferred(async () => (await import("./panels")).Mcp) },
  {
    id: "permissions",
    title: "Permissions",
    role: "guest",
    Panel: deferred(async () => (await import("./Permissions")).Permissions),
  },
  { id: "people", title: "People", role: "admin", Panel: deferred(async () => (await import("./people")).People) },
  {
    id: "accounts",
    title: "Chat accounts",
    role: "member",
    Panel: deferred(async () => (await import("../../widgets/people/Pairing")).ChatAccounts),
  },
  { id: "tokens", title: "API tokens", role: "member", Panel: TokensCard },
];
