import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Address } from "../../client/api";
import { FollowedTask } from "../../client/task";
import type { TaskStatus } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { useAction, useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { useWidgetHost } from "../context";
import { LoneQuestion } from "../LoneQuestion";
import type { WidgetProps } from "../registry";
import { describeStatus, StatusIcon, Steps } from "./Steps";
import { TaskDetail } from "./TaskDetail";
import "./TaskWidget.css";

const STEPS_ON_CARD = 4;
const STOPPABLE = new Set<TaskStatus>(["running", "waiting", "scheduled"]);
const WITHOUT_ENTITY = new Set<TaskStatus>(["refused", "deleted"]);

/** Follows a child entity. The child may not exist until the reply that announces it is whole. */
export function TaskWidget({ segment: { title, entity }, streaming }: WidgetProps<"task">): JSX.Element {
  return entity && !streaming ? <TaskCard title={title} child={entity} /> : <Notice>Task: {title}</Notice>;
}

function TaskCard({ title, child }: { title: string; child: Address }): JSX.Element {
  const { client, address } = useWidgetHost();
  const task = useMemo(() => new FollowedTask(client, address, child), [client, address, child]);
  useLayoutEffect(() => task.close, [task]);
  const { value: view, error } = useStore(task);
  const [detailed, setDetailed] = useState(false);
  const card = useRef<HTMLDivElement>(null);
  const action = useAction();
  // The control that had the focus goes once it has done its work.
  const keepFocus = (): void => card.current?.focus();
  const exists = view && !WITHOUT_ENTITY.has(view.status);
  const problem = action.error ?? (view ? view.error : error);

  return (
    <div ref={card} class="task" role="group" aria-label={`Task: ${title}`} tabIndex={-1}>
      <div class="task-head">
        <StatusIcon status={view?.status ?? (error ? "unknown" : "running")} />
        <p class="task-name">
          <strong>{title}</strong>
          <span role="status">{view ? describeStatus(view.status) : error ? "Unknown" : "Loading…"}</span>
        </p>
        {view && STOPPABLE.has(view.status) && (
          <Button size="small" busy={action.pending} onClick={() => action.run(() => task.stop().then(keepFocus))}>
            Stop task
          </Button>
        )}
        {exists && (
          <Button size="small" variant="quiet" aria-haspopup="dialog" onClick={() => setDetailed(true)}>
            Details
          </Button>
        )}
      </div>
      {view && <Steps steps={view.steps.slice(-STEPS_ON_CARD)} />}
      {problem && (
        <Notice tone="danger" silent={!action.error}>
          {problem}
        </Notice>
      )}
      {view?.questions.map((question) => (
        <div key={question.key} class="task-question">
          <LoneQuestion question={question} onClosed={() => task.reread().then(keepFocus)} />
        </div>
      ))}
      {detailed && exists && <TaskDetail title={title} child={child} view={view} onClose={() => setDetailed(false)} />}
    </div>
  );
}
