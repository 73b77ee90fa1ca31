import type { JSX } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { Segment } from "../generated/protocol";
import { useStore } from "../ui/hooks";
import { memo } from "../ui/memo";
import { Notice } from "../ui/Notice";
import "./builtins";
import { PlainText } from "./markdown/Markdown";
import { rendererOf, renderers, type WidgetProps } from "./registry";

/** Draws a segment with its registered renderer. One that throws costs only its own segment. */
export const SegmentView = memo((props: WidgetProps): JSX.Element => {
  const Renderer = rendererOf(props.segment, useStore(renderers));
  const [error] = useErrorBoundary(reportError);
  return Renderer && !error ? <Renderer {...props} /> : <Fallback segment={props.segment} />;
});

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
