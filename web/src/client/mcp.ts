import type { McpServerDraft, McpServerList, McpServerPatch } from "../generated/protocol";
import { messageOf } from "./api";
import type { Client } from "./client";
import type { Loaded } from "./plugins";
import { Store } from "./store";
import { coalesced } from "./tasks";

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
export class McpServers extends Store<Loaded<McpServerList>> {
  readonly reread: () => Promise<void>;

  constructor(readonly client: Client) {
    super({});
    this.reread = coalesced(() =>
      this.act<McpServerList>("list", {}).then(
        (value) => this.set({ value }),
        (error) => this.patch({ error: messageOf(error) }),
      ),
    );
    client.onChange("plugins", () => void this.reread());
    void this.reread();
  }

  /** Resolves once every card of this tab shows the change. */
  async change<Action extends keyof Changes>(action: Action, input: Changes[Action]): Promise<void> {
    await this.act(action, input);
    await this.reread();
  }

  /** Leaves for the provider's page. */
  async signIn(name: string): Promise<void> {
    const redirect = new URL(RETURN_PATH, this.client.api.baseUrl || location.origin).href;
    location.assign((await this.act<{ url: string }>("sign-in", { name, redirect })).url);
  }

  /** Finishes the sign-in that this page was opened by, if any. */
  async finishSignIn(): Promise<void> {
    const url = location.href;
    if (location.pathname !== RETURN_PATH || !new URLSearchParams(location.search).has("state")) return;
    history.replaceState(null, "", RETURN_PATH);
    await this.change("finish-sign-in", { url });
  }

  private act<T>(action: string, input: unknown): Promise<T> {
    return this.client.api.call("POST", `/plugins/mcp/actions/${action}`, input);
  }
}

const byClient = new WeakMap<Client, McpServers>();

export function mcpServersOf(client: Client): McpServers {
  if (!byClient.has(client)) byClient.set(client, new McpServers(client));
  return byClient.get(client)!;
}
