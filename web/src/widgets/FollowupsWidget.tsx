import type { JSX } from "preact";
import type { FollowupKind } from "../generated/protocol";
import { Icon, type IconName } from "../ui/Icon";
import { useWidgetHost } from "./context";
import "./FollowupsWidget.css";
import type { WidgetProps } from "./registry";

const KINDS: Record<FollowupKind, { action: "send" | "navigate" | "prefill"; icon: IconName; hint: string }> = {
  reply: { action: "send", icon: "reply", hint: "Sends" },
  navigate: { action: "navigate", icon: "arrowRight", hint: "Opens" },
  prompt: { action: "prefill", icon: "pencil", hint: "Starts a message with" },
};

export function FollowupsWidget({ segment }: WidgetProps<"followups">): JSX.Element | null {
  const host = useWidgetHost();
  const usable = segment.options.filter(({ kind, payload }) => kind !== "navigate" || host.canNavigate(payload));
  if (usable.length === 0) return null;
  return (
    <div class="followups" role="group" aria-label="Suggestions">
      {usable.map(({ kind, payload, label }, index) => {
        const { action, icon, hint } = KINDS[kind];
        return (
          <button key={index} type="button" title={`${hint} “${payload}”`} onClick={() => host[action](payload)}>
            <Icon name={icon} />
            {label}
          </button>
        );
      })}
    </div>
  );
}
