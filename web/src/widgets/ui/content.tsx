import type { JSX } from "preact";
import { useId } from "preact/hooks";
import { Icon, type IconName } from "../../ui/Icon";
import { amount, display } from "./format";
import type { PartProps } from "./scope";
import { words } from "./state";

/** `level` sets only the size: a spec cannot know the outline of the page around it. */
export function Heading({ props }: PartProps<"heading">): JSX.Element {
  return (
    <h2 class="ui-heading" data-level={props.level ?? 2}>
      {props.text}
    </h2>
  );
}

export function Text({ props }: PartProps<"text">): JSX.Element {
  return (
    <p class="ui-text" data-muted={props.muted || undefined}>
      {props.text}
    </p>
  );
}

export function Badge({ props }: PartProps<"badge">): JSX.Element {
  return (
    <span class="ui-badge" data-tone={props.tone ?? "neutral"}>
      {props.text}
    </span>
  );
}

const ICONS: Record<string, IconName> = { success: "check", warning: "alert", danger: "alert" };

export function Callout({ props }: PartProps<"callout">): JSX.Element {
  const tone = props.tone ?? "info";
  return (
    <div class="ui-callout" role="note" data-tone={tone}>
      <Icon name={ICONS[tone] ?? "info"} />
      <p>
        {words(props.title) && <strong>{props.title}</strong>}
        {props.text}
      </p>
    </div>
  );
}

export function Progress({ props: { label, value, max, tone } }: PartProps<"progress">): JSX.Element {
  const id = useId();
  const reading = max ? `${amount(value)} of ${amount(max)}` : amount(value, "%");
  return (
    <div class="ui-progress" data-tone={tone ?? undefined}>
      <label for={id}>{label}</label>
      <span>{reading}</span>
      <progress id={id} value={Math.max(value, 0)} max={max ?? 100} aria-valuetext={reading} />
    </div>
  );
}

export function Metric({ props }: PartProps<"metric">): JSX.Element {
  const change = display(props.change);
  return (
    <dl class="ui-metric" data-tone={props.tone ?? "neutral"}>
      <dt>{props.label}</dt>
      <dd class="ui-metric-value">{display(props.value)}</dd>
      {change && <dd class="ui-metric-change">{change}</dd>}
    </dl>
  );
}
