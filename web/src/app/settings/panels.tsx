import type { JSX } from "preact";
import { SettingsCard } from "../../widgets/settings/SettingsCard";
import type { SectionProps } from "./sections";

export function General({ client, me }: SectionProps): JSX.Element {
  return (
    <>
      {me.role === "owner" && <SettingsCard client={client} id="model" optional />}
      <SettingsCard client={client} id="profile" />
    </>
  );
}

export function Plugins({ client }: SectionProps): JSX.Element {
  return <SettingsCard client={client} id="capabilities" />;
}

export function Mcp({ client }: SectionProps): JSX.Element {
  return <SettingsCard client={client} id="mcp" />;
}
