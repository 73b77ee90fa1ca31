import type { JSX } from "preact";
import type { Collection, Stored, Streamed } from "../../client/fold";
import { type Step, stepsBetween } from "../../client/steps";
import { describeMoment } from "../../client/time";
import { sourceOf } from "../../client/timeline";
import type { MessageRow } from "../../generated/protocol";
import { CopyButton } from "../../ui/CopyButton";
import { Mark } from "../../ui/Icon";
import { memo } from "../../ui/memo";
import { Notice } from "../../ui/Notice";
import { useWidgetHost } from "../context";
import { questionKey, SegmentView } from "../SegmentView";
import "./Reply.css";
import { Cost } from "./Steps";

interface ReplyProps {
  row: Stored<MessageRow>;
  streamed?: Streamed;
  interactions: Collection<"interaction">;
  /** All of the conversation's. Those whose order is between `since` and `until` made this reply. */
  steps?: Step[];
  since?: number;
  until?: number;
}

export const Reply = memo(({ row, streamed, interactions, steps = [], since = 0, until = 0 }: ReplyProps): JSX.Element => {
  const { address, me } = useWidgetHost();
  const { status, error, createdAt } = row.value;
  const streaming = status === "streaming";
  const segments = (streaming && streamed?.segments) || row.value.segments;
  const drawn = segments.map((segment, index) => (
    <SegmentView
      key={index}
      segment={segment}
      interaction={interactions.get(questionKey(segment) ?? "")?.value}
      streaming={streaming}
      draftKey={`${address}/${row.key}/${index}`}
    />
  ));
  // The cause of a failure goes before the choice that offers to retry.
  const causeAt = status === "failed" && segments.at(-1)?.kind === "choice" ? -1 : segments.length;
  if (status === "failed") {
    drawn.splice(
      causeAt,
      0,
      <Notice key="cause" tone="danger" silent>
        {error ?? "This reply failed."}
      </Notice>,
    );
  }
  const hasWords = segments.some(({ kind }) => ["text", "code", "ui", "plugin"].includes(kind));
  return (
    <div class="reply" data-status={status} aria-busy={streaming}>
      <Mark active={streaming} />
      <div class="reply-body">
        <span class="visually-hidden">Reply: </span>
        {drawn}
        {streaming && streamed?.holding && <div class="reply-placeholder" role="img" aria-label="More is on its way" />}
        {streaming && segments.length === 0 && !streamed?.holding && <ThinkingWords />}
        {status === "interrupted" && <p class="reply-aside">Stopped before it finished</p>}
      </div>
      {!streaming && (
        <div class="reply-foot">
          <Cost steps={stepsBetween(steps, since, until)} />
          <div class="reply-tools">
            {hasWords && <CopyButton label="Copy reply" text={() => sourceOf(segments)} />}
            <time dateTime={new Date(createdAt).toISOString()}>{describeMoment(createdAt, me.timeZone)}</time>
          </div>
        </div>
      )}
    </div>
  );
});

/** Stands where the reply will be, while a wake has produced nothing yet. */
export function Thinking(): JSX.Element {
  return (
    <div class="reply">
      <Mark active />
      <ThinkingWords />
    </div>
  );
}

function ThinkingWords(): JSX.Element {
  return <p class="reply-thinking">Thinking…</p>;
}
