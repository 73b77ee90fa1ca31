import type { JSX } from "preact";
import type { SlashCommand } from "../generated/protocol";
import { EmptyState } from "../ui/EmptyState";
import { useWidgetHost } from "../widgets/context";
import { Slot } from "../widgets/plugins/Slot";
import { ModelOffer } from "./ModelOffer";
import "./Welcome.css";

const SUGGESTIONS = 6;

interface WelcomeProps {
  description?: string;
  commands: SlashCommand[];
}

/** An empty conversation. A suggestion only fills the composer, because a command may do anything. */
export function Welcome({ description, commands }: WelcomeProps): JSX.Element {
  const host = useWidgetHost();
  return (
    <EmptyState title="Where shall we begin?" description={description}>
      {commands.length > 0 && (
        <div class="welcome-commands" role="group" aria-label="Commands to try">
          {commands.slice(0, SUGGESTIONS).map((command) => (
            <button key={command.name} type="button" onClick={() => host.prefill(`/${command.name} `)}>
              <code>/{command.name}</code>
              <span>{command.description}</span>
            </button>
          ))}
        </div>
      )}
      {host.me.role === "owner" && commands.some(({ name }) => name === "config") && (
        <ModelOffer client={host.client} />
      )}
      <Slot name="character" />
    </EmptyState>
  );
}
