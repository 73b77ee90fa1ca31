// Exactly what was sent to the model in this conversation's latest calls, by source.

import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { entityPath } from "../../client/api";
import { describeUsage } from "../../client/steps";
import { describeMoment } from "../../client/time";
import type { ModelCall, ModelCallList, PromptSection } from "../../generated/protocol";
import { IconButton } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";
import { useAction } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { CodeBlock } from "../CodeBlock";
import { useWidgetHost } from "../context";
import "./Inspector.css";
import { Disclosure } from "./Steps";

const TITLE = "What was sent to the model";

export function Inspector({ step, onClose }: { step: string; onClose(): void }): JSX.Element {
  const { client, address, me } = useWidgetHost();
  const [calls, setCalls] = useState<ModelCall[]>();
  const [picked, setPicked] = useState<number>();
  const reading = useAction();
  useLayoutEffect(() => {
    const path = `${entityPath(address)}/model-calls`;
    void reading.run(async () => setCalls((await client.api.call<ModelCallList>("GET", path)).calls));
  }, [address]);

  const place = picked ?? calls?.findLastIndex((call) => call.step === step) ?? -1;
  const call = calls?.[place];
  return (
    <Dialog label={TITLE} onClose={onClose}>
      <div class="inspector">
        <div class="inspector-bar">
          <h2>{TITLE}</h2>
          <IconButton icon="close" label="Close" onClick={onClose} />
        </div>
        {reading.error && <Notice tone="danger">{reading.error}</Notice>}
        {calls && !call && <Notice>That call is no longer kept. These are the latest.</Notice>}
        {calls && (
          <Field label="Call">
            {(control) => (
              <select
                {...control}
                class="input"
                value={place}
                onChange={(event) => setPicked(Number(event.currentTarget.value))}
              >
                {calls.map(({ createdAt, model, error }, index) => (
                  <option key={index} value={index}>
                    {index + 1}. {describeMoment(createdAt, me.timeZone)}, {model}
                    {error && " (failed)"}
                  </option>
                ))}
              </select>
            )}
          </Field>
        )}
        {call && <Call key={place} call={call} />}
      </div>
    </Dialog>
  );
}

function Call({ call }: { call: ModelCall }): JSX.Element {
  const largest = Math.max(1, ...call.sections.map(({ tokens }) => tokens));
  const facts = [call.server, `${(call.duration / 1000).toFixed(1)} s`, call.usage && describeUsage(call.usage)];
  return (
    <>
      <p class="inspector-facts">{facts.filter(Boolean).join(" · ")}</p>
      {call.error && <Notice tone="danger">{call.error}</Notice>}
      <div>
        <h3>By source, in estimated tokens</h3>
        {call.sections.map((section, index) => (
          <Disclosure
            key={index}
            heading={
              <>
                <code>{section.source}</code>
                <span class="inspector-share" style={{ "--share": section.tokens / largest }} />
                <span class="inspector-tokens">{section.tokens.toLocaleString()}</span>
              </>
            }
          >
            <Source section={section} call={call} />
          </Disclosure>
        ))}
      </div>
      <div>
        <h3>In full</h3>
        <Disclosure heading={<span>Request</span>}>
          <Json value={call.request} />
        </Disclosure>
        {call.response !== undefined && (
          <Disclosure heading={<span>Response</span>}>
            <Json value={call.response} />
          </Disclosure>
        )}
      </div>
    </>
  );
}

function Source({ section, call }: { section: PromptSection; call: ModelCall }): JSX.Element {
  if (section.text) return <p class="step-reasoning">{section.text}</p>;
  const { tools, messages } = call.request as { tools?: unknown; messages?: { role: string }[] };
  return <Json value={section.source === "tools" ? tools : messages?.filter(({ role }) => role !== "system")} />;
}

function Json({ value }: { value: unknown }): JSX.Element {
  return <CodeBlock language="json" text={JSON.stringify(value ?? null, null, 2)} />;
}
