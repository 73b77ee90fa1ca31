import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Client } from "../../../client/client";
import { mcpServersOf } from "../../../client/mcp";
import { Button } from "../../../ui/Button";
import { useAction, useStore } from "../../../ui/hooks";
import { Notice } from "../../../ui/Notice";
import "./mcp.css";
import { PasteForm, ServerForm } from "./ServerForm";
import { ServerRow } from "./ServerRow";

/** What the `mcp` plugin's card has in place of a form. */
export function McpPanel({ client }: { client: Client }): JSX.Element | null {
  const servers = mcpServersOf(client);
  const { value, error } = useStore(servers);
  const [adding, setAdding] = useState<"form" | "json">();
  const { run, ...signIn } = useAction();
  useEffect(() => void run(() => servers.finishSignIn()), [run, servers]);
  if (!value) return error ? <Notice tone="danger">The servers didn’t load. {error}</Notice> : null;

  const close = (): void => setAdding(undefined);
  return (
    <div class="mcp">
      {signIn.error && <Notice tone="danger">{signIn.error}</Notice>}
      {value.fileError && <Notice tone="danger">The latest change to mcp.json is not in use. {value.fileError}</Notice>}
      {value.servers.map((server) => (
        <ServerRow key={server.name} servers={servers} server={server} />
      ))}
      <div class="capability">
        {adding === "form" && <ServerForm servers={servers} onClose={close} />}
        {adding === "json" && <PasteForm servers={servers} onClose={close} />}
        <div class="mcp-actions" hidden={adding !== undefined}>
          <Button icon="plus" onClick={() => setAdding("form")}>
            Add a server
          </Button>
          <Button onClick={() => setAdding("json")}>Paste JSON</Button>
        </div>
        {value.file && !adding && (
          <p class="card-description">
            Servers are also read from <code>{value.file}</code>.
          </p>
        )}
      </div>
    </div>
  );
}
