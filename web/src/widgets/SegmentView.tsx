import type { JSX } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { mayAnswer } from "../client/roles";
import type { InteractionRow, Segment } from "../generated/protocol";
import { useStore } from "../ui/hooks";
import { memo } from "../ui/memo";
import { Notice } from "../ui/Notice";
import "./builtins";
import { useWidgetHost } from "./context";
import { Files } from "./files/Files";
import { PlainText } from "./markdown/Markdown";
import { rendererOf, renderers, type WidgetProps } from "./registry";

/** Draws a segment with its registered renderer. One that throws costs only its own segment. */
export const SegmentView = memo((props: WidgetProps): JSX.Element => {
  const Renderer = rendererOf(props.segment, useStore(renderers));
  const [error] = useErrorBoundary(reportError);
  return (
    <>
      {props.interaction?.files && <QuestionFiles question={props.interaction} />}
      {Renderer && !error ? <Renderer {...props} /> : <Fallback segment={props.segment} />}
    </>
  );
});

/** Away from their own conversation, only those who are asked can fetch them, and only until it closes. */
function QuestionFiles({ question: { files = [], origin, status, audience } }: { question: InteractionRow }): JSX.Element {
  const { me } = useWidgetHost();
  return <Files files={!origin || (status === "open" && mayAnswer(me, audience)) ? files : []} />;
}

/** The key of the stored question behind a segment, if it is one. */
export function questionKey(segment: Segment): string | undefined {
  return "key" in segment ? segment.key : undefined;
}

function Fallback({ segment }: { segment: Segment }): JSX.Element {
  if (segment.kind === "plugin") return <PlainText text={segment.fallback} />;
  if ("text" in segment) return <PlainText text={segment.text} />;
  return (
    <Notice>
      {segment.kind === "task" ? `Task: ${segment.title}` : "This part of the reply can’t be shown here."}
    </Notice>
  );
}
