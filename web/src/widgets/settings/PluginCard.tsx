import type { JSX } from "preact";
import type { Client } from "../../client/client";
import { updatePlugin } from "../../client/plugins";
import type { PluginInfo } from "../../generated/protocol";
import { useAction } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { McpPanel } from "./mcp/McpPanel";
import { PluginPairing } from "../people/Pairing";
import { PluginForm } from "./PluginForm";
import { StatusLine } from "./StatusLine";
import { Switch } from "./Switch";

export function PluginCard({ client, plugin }: { client: Client; plugin: PluginInfo }): JSX.Element {
  const action = useAction();
  return (
    <div class="card settings-card" role="group" aria-label={`${plugin.name} settings`}>
      <div class="settings-row">
        <h2 class="card-title">{plugin.name}</h2>
        <Switch
          label={`Use ${plugin.name}`}
          on={plugin.enabled}
          onChange={(enabled) => action.run(() => updatePlugin(client, plugin.id, { enabled }))}
        />
        <p class="card-description">{plugin.description}</p>
      </div>
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      <StatusLine status={plugin.status} />
      {plugin.enabled && <PluginPairing client={client} id={plugin.id} />}
      {plugin.id === "mcp" ? <McpPanel client={client} /> : <PluginForm client={client} plugin={plugin} />}
    </div>
  );
}
