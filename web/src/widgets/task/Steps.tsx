import type { JSX } from "preact";
import { MODEL_STEP } from "../../client/steps";
import type { StepRow, StepStatus, TaskStatus } from "../../generated/protocol";
import { Icon, type IconName } from "../../ui/Icon";

type Status = StepStatus | TaskStatus;

const LOOKS: Record<Status, { words: string; icon?: IconName }> = {
  running: { words: "Running" },
  waiting: { words: "Waiting for an answer", icon: "clock" },
  scheduled: { words: "Scheduled", icon: "clock" },
  done: { words: "Done", icon: "check" },
  failed: { words: "Failed", icon: "alert" },
  stopped: { words: "Stopped", icon: "stop" },
  unknown: { words: "Cut short", icon: "close" },
  refused: { words: "Couldn’t start", icon: "alert" },
  deleted: { words: "Deleted", icon: "trash" },
};

export const describeStatus = (status: Status): string => LOOKS[status].words;

export function StatusIcon({ status }: { status: Status }): JSX.Element {
  const { icon } = LOOKS[status];
  return (
    <span class="task-icon" data-status={status}>
      {icon && <Icon name={icon} />}
    </span>
  );
}

export function Steps({ steps }: { steps: StepRow[] }): JSX.Element | null {
  if (steps.length === 0) return null;
  return (
    <ol class="task-steps" aria-label="Steps">
      {steps.map(({ name, status }, index) => (
        <li key={index}>
          <StatusIcon status={status} />
          {name === MODEL_STEP ? "Thinking" : name}
          <span class={status === "done" || status === "running" ? "visually-hidden" : "task-aside"}>
            {describeStatus(status)}
          </span>
        </li>
      ))}
    </ol>
  );
}
