import type { JSX } from "preact";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { useAction } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { useWidgetHost } from "./context";
import "./form/FormWidget.css";
import "./PermissionWidget.css";
import { useQuestion } from "./question";
import type { WidgetProps } from "./registry";

const ANSWERS = [
  { value: "once", label: "Allow once", given: "Allowed once", variant: "primary" },
  { value: "always", label: "Always allow", given: "Always allowed", variant: "secondary" },
  { value: "deny", label: "Deny", given: "Denied", variant: "quiet" },
] as const;

/** Asks whether a tool may run. Its arguments are never folded or cut while that is open. */
export function PermissionWidget(props: WidgetProps<"permission">): JSX.Element {
  const { tool, description, shown } = props.segment;
  const host = useWidgetHost();
  const { key, editable, remark } = useQuestion(props);
  const action = useAction();
  const call =
    shown.length === 0 ? (
      <p class="permission-note">It takes no arguments.</p>
    ) : (
      <dl class="permission-arguments">
        {shown.map(({ label, text }, index) => (
          <div key={index}>
            <dt>{label ?? "arguments"}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
    );

  if (!editable) {
    const answer = ANSWERS.find(({ value }) => value === props.interaction?.answer?.value);
    const waiting = props.interaction?.status === "open";
    return (
      <details class="closed-form permission-closed">
        <summary class="closed-form-heading">
          <Icon name={waiting ? "clock" : answer && answer.value !== "deny" ? "check" : "close"} />
          <strong>{tool}</strong>
          <span>{answer?.given ?? remark}</span>
          <Icon name="chevron" />
        </summary>
        {call}
      </details>
    );
  }
  const buttons = ANSWERS.map(({ value, label, variant }) => (
    <Button
      key={value}
      variant={variant}
      disabled={!key}
      busy={action.pending}
      onClick={() => key && action.run(() => host.submit(key, { value }))}
    >
      {label}
    </Button>
  ));
  return (
    <div class="permission" role="group" aria-label={`Permission for ${tool}`}>
      <Card title={`Allow ${tool}?`} description={description} actions={buttons}>
        {call}
        <p class="permission-note">“Always allow” covers later calls with any arguments, until you revoke it.</p>
        {action.error && <Notice tone="danger">{action.error}</Notice>}
      </Card>
    </div>
  );
}
