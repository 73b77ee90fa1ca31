import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { hasRole } from "../../client/roles";
import { describeUsage, isModelStep, type Step, usageOf } from "../../client/steps";
import type { StepStatus } from "../../generated/protocol";
import { deferred } from "../../ui/deferred";
import { Icon, type IconName } from "../../ui/Icon";
import { useWidgetHost } from "../context";
import "./Steps.css";

const Inspector = deferred(async () => (await import("./Inspector")).Inspector);

const STATUS: Record<StepStatus, { icon: IconName; words: string }> = {
  running: { icon: "clock", words: "running" },
  done: { icon: "check", words: "done" },
  failed: { icon: "alert", words: "failed" },
  unknown: { icon: "alert", words: "stopped, outcome unknown" },
};

/** The reasoning and the tool calls that led to a reply. */
export function Steps({ steps }: { steps: Step[] }): JSX.Element | null {
  const { me } = useWidgetHost();
  const shown = steps.filter((step) => !isModelStep(step) || reasoningOf(step));
  if (shown.length === 0 || !hasRole(me, "member")) return null;
  return (
    <ul class="steps" aria-label="Steps">
      {shown.map((step) => (
        <li key={step.key}>{isModelStep(step) ? <Reasoning step={step} /> : <Call step={step} />}</li>
      ))}
    </ul>
  );
}

function reasoningOf({ value: { detail } }: Step): string {
  return detail?.kind === "model" ? detail.reasoning : "";
}

function Reasoning({ step }: { step: Step }): JSX.Element {
  if (step.value.status === "running") return <p class="step-musing">{reasoningOf(step)}</p>;
  return (
    <Disclosure heading={<span>Reasoning</span>}>
      <p class="step-reasoning">{reasoningOf(step)}</p>
    </Disclosure>
  );
}

function Call({ step }: { step: Step }): JSX.Element {
  const { name, status, detail } = step.value;
  const { icon, words } = STATUS[status];
  if (detail?.kind === "context") return <Given name={name} {...detail} />;
  const heading = (
    <>
      <Icon name={icon} />
      <code>{name}</code>
      <span class={status === "done" ? "visually-hidden" : undefined}>{words}</span>
    </>
  );
  if (detail?.kind !== "tool") return <p class="step-heading">{heading}</p>;
  return (
    <Disclosure heading={heading}>
      <dl class="step-call">
        <dt>Arguments</dt>
        <dd>{detail.arguments}</dd>
        <dt>{status === "failed" ? "Error" : "Result"}</dt>
        <dd>{detail.output}</dd>
      </dl>
    </Disclosure>
  );
}

/** A skill or a reference that was read for the model. Without text, the summary says why it was not. */
function Given({ name, summary, text }: Record<"name" | "summary" | "text", string>): JSX.Element {
  const heading = (
    <>
      <Icon name={text ? "layers" : "info"} />
      <span>
        <code>{name}</code> {summary}
      </span>
    </>
  );
  if (!text) return <p class="step-heading">{heading}</p>;
  return (
    <Disclosure heading={heading}>
      <p class="step-given">{text}</p>
    </Disclosure>
  );
}

export function Disclosure({ heading, children }: Record<"heading" | "children", ComponentChildren>): JSX.Element {
  return (
    <details class="step">
      <summary class="step-heading">
        {heading}
        <Icon name="chevron" />
      </summary>
      {children}
    </details>
  );
}

/** What a reply cost. For admins it opens what was sent to the model. */
export function Cost({ steps }: { steps: Step[] }): JSX.Element | null {
  const { me } = useWidgetHost();
  const [inspecting, setInspecting] = useState(false);
  const last = steps.findLast((step) => step.value.detail?.kind === "model" && step.value.status !== "running");
  const usage = usageOf(steps);
  if (!last) return null;
  if (!hasRole(me, "admin")) return usage ? <p class="reply-cost">{describeUsage(usage)}</p> : null;
  return (
    <div class="reply-cost">
      <button type="button" title="See what was sent to the model" onClick={() => setInspecting(true)}>
        {usage ? describeUsage(usage) : "See the prompt"}
      </button>
      {inspecting && <Inspector step={last.key} onClose={() => setInspecting(false)} />}
    </div>
  );
}
