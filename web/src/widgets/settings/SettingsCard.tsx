import type { JSX } from "preact";
import type { Client } from "../../client/client";
import { pluginsOf } from "../../client/plugins";
import { Button } from "../../ui/Button";
import { useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { CapabilitiesCard } from "./CapabilitiesCard";
import { PluginCard } from "./PluginCard";
import { ProfileCard } from "./ProfileCard";
import "./settings.css";

export interface SettingsCardProps {
  client: Client;
  /** A plugin's id, `capabilities` or `profile`. */
  id: string;
  /** Shows nothing, and not a note, if there is no such plugin. */
  optional?: boolean;
}

export function SettingsCard(props: SettingsCardProps): JSX.Element {
  const me = useStore(props.client.me);
  if (props.id === "profile") return <ProfileCard client={props.client} />;
  if (me.role !== "owner") return <Notice>Only the owner can change these settings.</Notice>;
  return <OwnersCard {...props} />;
}

function OwnersCard({ client, id, optional }: SettingsCardProps): JSX.Element | null {
  const list = pluginsOf(client);
  const { value, error } = useStore(list);
  if (!value && !error) return null;
  if (!value) {
    const retry = (
      <Button size="small" onClick={list.reread}>
        Try again
      </Button>
    );
    return (
      <Notice tone="danger" action={retry}>
        The settings didn’t load. {error}
      </Notice>
    );
  }
  if (id === "capabilities") return <CapabilitiesCard client={client} plugins={value.plugins} />;
  const plugin = value.plugins.find((each) => each.id === id);
  if (plugin) return <PluginCard key={id} client={client} plugin={plugin} />;
  return optional ? null : <Notice>There is no plugin called {id}.</Notice>;
}
