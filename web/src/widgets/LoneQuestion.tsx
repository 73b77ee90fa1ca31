import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Address } from "../client/api";
import type { InteractionRow, Located } from "../generated/protocol";
import { useStable } from "../ui/hooks";
import { useWidgetHost, WidgetContext, type WidgetHost } from "./context";
import { Markdown, PlainText } from "./markdown/Markdown";
import { SegmentView } from "./SegmentView";

interface ElsewhereProps {
  address: Address;
  /** Called once one of its questions was answered or dismissed from here. */
  onClosed(): Promise<void>;
  children: ComponentChildren;
}

/** Has the widgets inside it answer the questions of another entity. */
export function Elsewhere({ address, children, ...props }: ElsewhereProps): JSX.Element {
  const outer = useWidgetHost();
  const onClosed = useStable(props.onClosed);
  const host = useMemo<WidgetHost>(
    () => ({
      ...outer,
      address,
      submit: (key, submission) => outer.client.api.answer(address, key, submission).then(onClosed),
      cancel: (key) => outer.client.api.cancelQuestion(address, key).then(onClosed),
    }),
    [outer, address],
  );
  return <WidgetContext.Provider value={host}>{children}</WidgetContext.Provider>;
}

interface LoneQuestionProps extends Pick<ElsewhereProps, "onClosed"> {
  question: Located<InteractionRow>;
}

/** A question away from its conversation, with the words that led up to it. */
export function LoneQuestion({ question: { entity, key, value }, onClosed }: LoneQuestionProps): JSX.Element {
  const Lead = value.promptIsMarkdown ? Markdown : PlainText;
  return (
    <Elsewhere address={entity} onClosed={onClosed}>
      {value.prompt && <Lead text={value.prompt} />}
      <SegmentView segment={value.block} interaction={value} streaming={false} draftKey={`${entity}/${key}`} />
    </Elsewhere>
  );
}
