import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Client } from "../../client/client";
import { updatePlugin } from "../../client/plugins";
import type { PluginInfo, PluginPatch } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { useAction } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { PluginForm } from "./PluginForm";
import { StatusLine } from "./StatusLine";
import { Switch } from "./Switch";

/** Every plugin and its tools, each with a switch. */
export function CapabilitiesCard({ client, plugins }: { client: Client; plugins: PluginInfo[] }): JSX.Element {
  return (
    <div class="card settings-card" role="group" aria-label="Capabilities">
      <div>
        <h2 class="card-title">Capabilities</h2>
        <p class="card-description">
          {plugins.length > 0
            ? "Which plugins and tools are on. Changes apply at once."
            : "This server has no plugins."}
        </p>
      </div>
      {plugins.map((plugin) => (
        <Capability key={plugin.id} client={client} plugin={plugin} />
      ))}
    </div>
  );
}

function Capability({ client, plugin }: { client: Client; plugin: PluginInfo }): JSX.Element {
  const { name, tools } = plugin;
  const action = useAction();
  const [open, setOpen] = useState(false);
  const [toolsOpen, setToolsOpen] = useState(false);
  const change = (patch: PluginPatch): Promise<void> => action.run(() => updatePlugin(client, plugin.id, patch));
  return (
    <div class="capability" role="group" aria-label={name}>
      <div class="settings-row">
        <h3>{name}</h3>
        {(plugin.parameters.length > 0 || plugin.testable) && (
          <Button size="small" aria-expanded={open} onClick={() => setOpen(!open)}>
            Set up<span class="visually-hidden"> {name}</span>
          </Button>
        )}
        <Switch label={`Use ${name}`} on={plugin.enabled} onChange={(enabled) => change({ enabled })} />
        <p class="card-description">{plugin.description}</p>
      </div>
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      <StatusLine status={plugin.status} />
      {open && <PluginForm client={client} plugin={plugin} />}
      {tools.length > 0 && (
        <details class="settings-more" onToggle={(event) => setToolsOpen(event.currentTarget.open)}>
          <summary>
            Tools: {tools.filter((tool) => tool.enabled).length} of {tools.length} on
          </summary>
          {toolsOpen &&
            tools.map((tool) => (
              <div key={tool.name} class="settings-row">
                <div>
                  <code>{tool.name}</code>
                  <p class="card-description">{tool.description}</p>
                </div>
                <Switch
                  label={`Use ${tool.name}`}
                  on={tool.enabled}
                  onChange={(on) => change({ tools: { [tool.name]: on } })}
                />
              </div>
            ))}
        </details>
      )}
    </div>
  );
}
