import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Message } from "../client/attachments";
import type { Outgoing } from "../client/outbox";
import type { Answer, ComposerInput, InboxRow, InteractionRow } from "../generated/protocol";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { deferred } from "../ui/deferred";
import { useLasting } from "../ui/hooks";
import { memo } from "../ui/memo";
import { useWidgetHost } from "../widgets/context";
import { Files, filesAmong } from "../widgets/files/Files";
import { lex, wordsOf } from "../widgets/markdown/lex";
import { Receipt } from "../widgets/Receipt";
import "./Bubble.css";

/** A longer message is folded until it is asked for. */
const FOLD_LENGTH = 2000;

const HeldBack = deferred(async () => (await import("../widgets/secret/HeldBack")).HeldBack);

interface BubbleProps {
  row: InboxRow;
  /** The question that it answers, when that is too far up to be seen with it. */
  question?: InteractionRow;
}

/** A message or an answer. Only the reader's own are on the reader's side. */
export const Bubble = memo(({ row, question }: BubbleProps): JSX.Element => {
  const caption = question && captionOf(question);
  const { me } = useWidgetHost();
  const answer = row.type === "interaction_answer" ? (row.payload as Answer) : undefined;
  const input = row.payload as Message;
  const byOther = (answer?.by.id ?? row.from) !== me.id;
  const name = byOther && (answer?.by.name ?? row.fromName);
  return (
    <div class="person" data-other={byOther || undefined}>
      {caption && <p class="person-caption">In answer to: {caption}</p>}
      {name && <p class="person-caption">{name}</p>}
      {(answer || hasWords(input)) && (
        <div class="bubble">
          {!byOther && <span class="visually-hidden">You: </span>}
          {answer ? <Receipt lines={answer.receipt} /> : <Words input={input} />}
        </div>
      )}
      <Files files={filesAmong(answer ? answer.values : input.attachments)} />
    </div>
  );
});

function captionOf({ block, prompt, promptIsMarkdown }: InteractionRow): string | undefined {
  if (block.kind === "form" && block.title) return block.title;
  return prompt && promptIsMarkdown ? wordsOf(lex(prompt).blocks) : prompt;
}

/** A message that the server does not have yet, or has refused. */
export function OutgoingBubble({ item }: { item: Outgoing }): JSX.Element {
  const { dismiss } = useWidgetHost();
  const slow = useLasting(item.error === undefined, 600);
  if (item.holds) return <HeldBack item={item} />;
  return (
    <div class="person">
      {hasWords(item.payload) && (
        <div class="bubble" data-unsent={slow || item.error !== undefined || undefined}>
          <Words input={item.payload} />
        </div>
      )}
      <Files files={filesAmong((item.payload as Message).attachments)} />
      {slow && <p class="person-caption">Sending…</p>}
      {item.error !== undefined && (
        <div class="person-refusal">
          <p role="alert">Not sent: {item.error}</p>
          <CopyButton label="Copy message" text={() => item.payload.source} />
          <Button size="small" onClick={() => dismiss?.(item, item.payload.source)}>
            Edit
          </Button>
          <Button size="small" onClick={() => dismiss?.(item)}>
            Discard
          </Button>
        </div>
      )}
    </div>
  );
}

/** A message of files alone needs no bubble. */
function hasWords({ source, attachments }: Message): boolean {
  return source !== "" || !attachments?.length;
}

/** The text exactly as typed, with its tokens as pills. */
function Words({ input: { source, nodes = [] } }: { input: ComposerInput }): JSX.Element {
  const [unfolded, setUnfolded] = useState(false);
  const folded = !unfolded && source.length > FOLD_LENGTH;
  const length = folded ? FOLD_LENGTH / 2 : source.length;
  const parts: ComponentChildren[] = [];
  let at = 0;
  for (const { kind, start, end } of nodes) {
    if (kind === "text" || start < at || end > length) continue;
    parts.push(
      source.slice(at, start),
      <span class="pill" data-kind={kind}>
        {source.slice(start, end)}
      </span>,
    );
    at = end;
  }
  return (
    <>
      <p class="bubble-words" dir="auto">
        {parts}
        {source.slice(at, length)}
        {folded && "…"}
      </p>
      {folded && (
        <Button size="small" onClick={() => setUnfolded(true)}>
          Show all
        </Button>
      )}
    </>
  );
}
