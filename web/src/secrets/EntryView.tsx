import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../client/api";
import { useAction } from "../ui/hooks";
import { Mark } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { RequestForm, titleOf } from "../widgets/secret/RequestForm";
import "./EntryView.css";
import type { Arrival } from "./visit";

/** The whole of the bare page on which a secret is entered, or a sign-in begun and finished. */
export function EntryView({ arrival }: { arrival: Promise<Arrival> }): JSX.Element | null {
  const [arrived, setArrived] = useState<Arrival>();
  const [refusal, setRefusal] = useState<string>();
  const [saved, setSaved] = useState(false);
  const action = useAction();
  useLayoutEffect(() => void arrival.then(setArrived, (error) => setRefusal(messageOf(error))), [arrival]);

  if (refusal) return <Ending title="This link doesn’t work" text={refusal} />;
  if (!arrived) return null;
  const { visit, page, connected, problem } = arrived;
  if (saved || connected) {
    const text = `${titleOf(page.request)} is stored encrypted. You can close this tab and go back to the chat.`;
    return <Ending title={connected ? "Connected" : "Saved"} text={text} />;
  }

  const submit = async (values: Record<string, string>): Promise<void> => {
    if (page.request.oauth) return visit.goToProvider();
    await visit.enter(values);
    setSaved(true);
  };
  const until = new Intl.DateTimeFormat(undefined, { timeStyle: "short" }).format(page.expiresAt);
  return (
    <>
      <Mark />
      <h1>
        “{page.agent}” asks for {page.request.oauth ? "a sign-in" : "a secret"}
      </h1>
      <p>
        It asks on behalf of <strong>{page.askedBy}</strong>. What you give is kept for{" "}
        <strong>{page.request.installation ? "this installation" : page.person}</strong> on{" "}
        <strong>{location.host}</strong>. If you did not expect this, close the page.
      </p>
      <RequestForm request={page.request} action={action} onSubmit={submit}>
        {problem !== undefined && !action.error && <Notice tone="danger">{messageOf(problem)}</Notice>}
      </RequestForm>
      <p>This link works once, until {until}.</p>
    </>
  );
}

/** It takes the focus, because the form that had it is gone. */
function Ending({ title, text }: { title: string; text: string }): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => heading.current?.focus(), []);
  return (
    <>
      <Mark />
      <h1 ref={heading} tabIndex={-1}>
        {title}
      </h1>
      <p>{text}</p>
    </>
  );
}
