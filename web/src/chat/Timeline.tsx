// However long a conversation is, the page holds a bounded window of its rows, which moves as the reader scrolls.

import type { JSX, Ref } from "preact";
import { useImperativeHandle, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Conversation } from "../client/conversation";
import type { ConversationState } from "../client/fold";
import type { Outgoing } from "../client/outbox";
import { stepsBetween } from "../client/steps";
import { describeMoment } from "../client/time";
import { type Entry, type Timeline as TimelineRows } from "../client/timeline";
import type { Answer, InteractionRow } from "../generated/protocol";
import { Button, IconButton } from "../ui/Button";
import { useAction, useLasting, useStable } from "../ui/hooks";
import { Notice } from "../ui/Notice";
import { useWidgetHost } from "../widgets/context";
import { wordsOfReply } from "../widgets/reply/words";
import { questionKey } from "../widgets/SegmentView";
import { Bubble, OutgoingBubble } from "./Bubble";
import { Reply, Thinking } from "../widgets/reply/Reply";
import { ScrollKeeper, type ScrollPlace } from "./scrolling";
import { Steps } from "../widgets/reply/Steps";
import "./Timeline.css";

const FIRST_ROWS = 16;
const STEP_ROWS = 8;
const MOST_ROWS = 96;
/** A longer silence than this is marked with the time. */
const PAUSE_MS = 30 * 60_000;
const ANNOUNCED_LENGTH = 1000;

export interface TimelineHandle {
  showLatest(): void;
}

interface TimelineProps {
  handle: Ref<TimelineHandle>;
  conversation: Conversation;
  state: ConversationState;
  timeline: TimelineRows;
  outgoing: Outgoing[];
  busy: boolean;
}

/** The rows on the page: `size` of them from the one whose order is `from`, or without that the newest. */
interface RowWindow {
  from?: number;
  size: number;
}

export function Timeline({ handle, conversation, state, timeline, outgoing, busy }: TimelineProps): JSX.Element {
  const { me } = useWidgetHost();
  const { entries, waiting } = timeline;
  const viewport = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const keeper = useRef<ScrollKeeper | undefined>(undefined);
  const [rowWindow, setRowWindow] = useState<RowWindow>({ size: FIRST_ROWS });
  const older = useAction();

  const { from, size } = rowWindow;
  const first = Math.max(
    0,
    from === undefined ? entries.length - size : entries.findIndex(({ row }) => row.order >= from),
  );
  const end = Math.min(entries.length, first + size);
  const showsNewest = end === entries.length;

  const loadOlder = (): void => void older.run(() => conversation.loadOlder());
  const place = useRef<ScrollPlace>({ atEnd: true, nearTop: false, nearBottom: true });
  const frame = useRef(0);
  const moveWindow = useStable((): void => {
    frame.current = 0;
    const { nearTop, nearBottom } = place.current;
    const following = from === undefined;
    const grown = Math.min(size + STEP_ROWS, MOST_ROWS);
    if (nearTop && first <= 2 * STEP_ROWS && state.older && !older.error) loadOlder();
    if (nearTop && first > 0 && (size < MOST_ROWS || !nearBottom)) {
      setRowWindow({ from: following ? undefined : entries[Math.max(0, first - STEP_ROWS)]!.row.order, size: grown });
    } else if (nearBottom && !showsNewest) {
      setRowWindow({ from: entries[first + size + STEP_ROWS - grown]!.row.order, size: grown });
    }
  });
  const onMove = useStable((moved: ScrollPlace): void => {
    place.current = moved;
    const following = moved.atEnd && showsNewest;
    if (moved.atEnd && !following) keeper.current?.follow(false);
    if (following && from !== undefined) setRowWindow({ size });
    if (!following && from === undefined) setRowWindow({ from: entries[first]?.row.order ?? 0, size });
    // One step a frame, so that no task grows long.
    frame.current ||= requestAnimationFrame(moveWindow);
  });
  const showLatest = useStable((): void => {
    keeper.current?.follow(true);
    setRowWindow({ size: showsNewest ? size : FIRST_ROWS });
  });
  useImperativeHandle(handle, () => ({ showLatest }), []);
  useLayoutEffect(() => {
    keeper.current = new ScrollKeeper(viewport.current!, content.current!, onMove);
    return () => {
      keeper.current?.close();
      cancelAnimationFrame(frame.current);
    };
  }, []);
  // A tall reply that arrives whole is read from its start. One that streams was read as it came.
  const last = entries.at(-1);
  const [openedOn] = useState(last?.row.key);
  useLayoutEffect(() => {
    keeper.current?.holdLast(last?.side === "agent" && last.row.value.status !== "streaming" && last.row.key !== openedOn);
  }, [last?.row.key]);
  useLayoutEffect(() => keeper.current?.settle());

  const steps = useMemo(() => [...state.rows.step.values()].toSorted((a, b) => a.order - b.order), [state.rows.step]);
  const thinking = useLasting(busy && last?.row.value.status !== "streaming", 200);
  return (
    <div class="timeline">
      <div ref={viewport} class="timeline-viewport" role="region" aria-label="Messages" tabIndex={0}>
        <div ref={content} class="timeline-content">
          {older.error ? (
            <Notice
              tone="danger"
              action={
                <Button size="small" onClick={loadOlder}>
                  Try again
                </Button>
              }
            >
              Earlier messages didn’t load. {older.error}
            </Notice>
          ) : (
            (first > 0 || state.older) && <p class="timeline-moment">Loading earlier messages…</p>
          )}
          {entries.slice(first, end).map((entry, index) => {
            const before = entries[first + index - 1];
            const after = entries[first + index + 1];
            const { key, order, value } = entry.row;
            const since = before?.row.order ?? state.older?.order ?? 0;
            // The last reply of a turn also pays for the calls that followed it and said nothing.
            const until = after?.side === "agent" ? order : (after?.row.order ?? Infinity);
            const afterPause = before ? value.createdAt - before.row.value.createdAt > PAUSE_MS : !state.older;
            return (
              <div key={`${entry.side}:${key}`} data-row>
                {afterPause && <p class="timeline-moment">{describeMoment(value.createdAt, me.timeZone)}</p>}
                <Steps steps={stepsBetween(steps, since, order)} />
                {entry.side === "person" ? (
                  <Bubble row={entry.row.value} question={distantQuestion(entry, before, state)} />
                ) : (
                  <Reply
                    row={entry.row}
                    streamed={state.streams.get(key)}
                    interactions={state.rows.interaction}
                    steps={steps}
                    since={since}
                    until={until}
                  />
                )}
              </div>
            );
          })}
          {showsNewest && (
            <>
              <Steps steps={stepsBetween(steps, last?.row.order ?? 0, Infinity)} />
              {thinking && <Thinking />}
              {waiting.slice(0, MOST_ROWS).map(({ key, value }) => (
                <Bubble key={key} row={value} />
              ))}
              {outgoing.map((item) => (
                <OutgoingBubble key={item.key} item={item} />
              ))}
            </>
          )}
        </div>
      </div>
      {from !== undefined && (
        <IconButton
          class="timeline-latest"
          variant="secondary"
          icon="arrowDown"
          label="Go to the latest"
          onClick={showLatest}
        />
      )}
      <Announcer last={last} />
    </div>
  );
}

/** The question that an entry answers, unless that is in the reply just before it. */
function distantQuestion(
  entry: Entry,
  before: Entry | undefined,
  state: ConversationState,
): InteractionRow | undefined {
  if (entry.side !== "person" || entry.row.value.type !== "interaction_answer") return undefined;
  const { interaction } = entry.row.value.payload as Answer;
  const adjacent =
    before?.side === "agent" && before.row.value.segments.some((each) => questionKey(each) === interaction);
  return adjacent ? undefined : state.rows.interaction.get(interaction)?.value;
}

/** Tells a screen reader of each new reply once it is whole. A live list would also read out every page of history. */
function Announcer({ last }: { last?: Entry }): JSX.Element {
  const reply = last?.side === "agent" && last.row.value.status !== "streaming" ? last.row : undefined;
  const [known] = useState(reply?.key);
  return (
    <div class="visually-hidden" aria-live="polite">
      {reply && reply.key !== known && (
        <p key={reply.key}>{wordsOfReply(reply.value, ANNOUNCED_LENGTH)}</p>
      )}
    </div>
  );
}
