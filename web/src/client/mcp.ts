import type { McpServerDraft, McpServerList, McpServerPatch } from "../generated/protocol";
import type { Client } from "./client";
import { Followed, perClient } from "./followed";

/** The page that an OAuth provider sends the browser back to. */
const RETURN_PATH = "/settings/mcp";

interface Changes {
  save: McpServerDraft;
  import: { json: string };
  update: McpServerPatch;
  remove: { name: string };
  restart: { name: string };
  "sign-out": { name: string };
  "finish-sign-in": { url: string };
}

/** The owner's MCP servers, read again whenever a plugin changes. */
export class McpServers extends Followed<McpServerList> {
  constructor(readonly client: Client) {
    super(client, "plugins", () => act(client, "list", {}));
  }

  /** Resolves once every card of this tab shows the change. */
  async change<Action extends keyof Changes>(action: Action, input: Changes[Action]): Promise<void> {
    await act(this.client, action, input);
    await this.reread();
  }

  /** Leaves for the provider's page. */
  async signIn(name: string): Promise<void> {
    const redirect = new URL(RETURN_PATH, this.client.api.baseUrl || location.origin).href;
    location.assign((await act<{ url: string }>(this.client, "sign-in", { name, redirect })).url);
  }

  /** Finishes the sign-in that this page was opened by, if any. */
  async finishSignIn(): Promise<void> {
    const url = location.href;
    if (location.pathname !== RETURN_PATH || !new URLSearchParams(location.search).has("state")) return;
    history.replaceState(null, "", RETURN_PATH);
    await this.change("finish-sign-in", { url });
  }
}

export const mcpServersOf = perClient((client) => new McpServers(client));

function act<T>(client: Client, action: string, input: unknown): Promise<T> {
  return client.api.call("POST", `/plugins/mcp/actions/${action}`, input);
}
