import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { McpServers } from "../../../client/mcp";
import type { McpServerInfo, McpServerPatch, Role } from "../../../generated/protocol";
import { Button } from "../../../ui/Button";
import { ConfirmDialog } from "../../../ui/Dialog";
import { Field } from "../../../ui/Field";
import { useAction } from "../../../ui/hooks";
import { Notice } from "../../../ui/Notice";
import { StatusLine } from "../StatusLine";
import { Switch } from "../Switch";
import { ServerForm } from "./ServerForm";

const AUDIENCES: Record<Role, string> = {
  owner: "Only you",
  admin: "You and admins",
  member: "You, admins and members",
  guest: "Everyone, guests included",
};

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function ServerRow({ servers, server }: { servers: McpServers; server: McpServerInfo }): JSX.Element {
  const { name, tools, commands, status } = server;
  const action = useAction();
  const [doing, setDoing] = useState<"edit" | "remove">();
  const [agents, setAgents] = useState<string[]>([]);
  const close = (): void => setDoing(undefined);
  const update = (patch: Omit<McpServerPatch, "name">): Promise<void> =>
    action.run(() => servers.change("update", { name, ...patch }));
  const loadAgents = (): Promise<void> =>
    action.run(async () => setAgents((await servers.client.api.entityTypes()).entityTypes.map((type) => type.name)));
  const small = (label: string, onClick: () => void, primary = false): JSX.Element => (
    <Button size="small" variant={primary ? "primary" : "secondary"} onClick={onClick}>
      {label}
    </Button>
  );
  const offersSignIn = server.needsSignIn || (server.remote && status?.level === "error");
  const isShared = server.role !== "owner" || server.agents.length > 0;

  return (
    <div class="capability" role="group" aria-label={name}>
      <div class="settings-row">
        <div>
          <h3>{name}</h3>
          <code class="mcp-target">{server.target}</code>
        </div>
        <Switch label={name} on={server.enabled} onChange={(enabled) => update({ enabled })} />
      </div>
      <StatusLine status={status ?? undefined} />
      {server.notes.map((note) => (
        <Notice key={note}>{note}</Notice>
      ))}
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      {tools.length + commands.length > 0 && (
        <details class="settings-more">
          <summary>
            {counted(tools.length, "tool")}, {counted(commands.length, "command")}
          </summary>
          <div class="mcp-names">
            {[...tools, ...commands.map((command) => `/${command}`)].map((each) => (
              <code key={each}>{each}</code>
            ))}
          </div>
        </details>
      )}
      <details class="settings-more" onToggle={(event) => event.currentTarget.open && void loadAgents()}>
        <summary>{isShared ? "Shared with others" : "Only you can use it"}</summary>
        <Field label="Who can use it, by role" help="They act with this server’s keys and sign-in.">
          {(control) => (
            <select
              {...control}
              class="input"
              value={server.role}
              onChange={(event) => update({ role: event.currentTarget.value as Role })}
            >
              {Object.entries(AUDIENCES).map(([role, label]) => (
                <option key={role} value={role}>
                  {label}
                </option>
              ))}
            </select>
          )}
        </Field>
        {agents.map((agent) => {
          const others = server.agents.filter((each) => each !== agent && agents.includes(each));
          return (
            <div key={agent} class="settings-row">
              <p class="card-description">
                Anyone who talks to <b>{agent}</b> can use its tools
              </p>
              <Switch
                label={`Anyone in ${agent}`}
                on={server.agents.includes(agent)}
                onChange={(on) => update({ agents: on ? [...others, agent] : others })}
              />
            </div>
          );
        })}
      </details>
      {doing === "edit" && <ServerForm servers={servers} server={server} onClose={close} />}
      <div class="mcp-actions" hidden={doing === "edit"}>
        {offersSignIn && small("Sign in", () => action.run(() => servers.signIn(name)), server.needsSignIn)}
        {server.signedIn && small("Sign out", () => action.run(() => servers.change("sign-out", { name })))}
        {status && small("Restart", () => action.run(() => servers.change("restart", { name })))}
        {!server.fromFile && small("Edit", () => setDoing("edit"))}
        {!server.fromFile && small("Remove", () => setDoing("remove"))}
        {server.fromFile && <span class="card-description">From mcp.json</span>}
      </div>
      {doing === "remove" && (
        <ConfirmDialog
          title={`Remove ${name}?`}
          description="Its keys and its sign-in are erased too."
          confirmLabel="Remove"
          dangerous
          onConfirm={() => servers.change("remove", { name })}
          onClose={close}
        />
      )}
    </div>
  );
}
