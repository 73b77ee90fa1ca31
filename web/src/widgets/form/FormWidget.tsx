import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { hasStatus, messageOf } from "../../client/api";
import type { Field } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { useAction, useStable } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { useWidgetHost } from "../context";
import { type Question, useDraft, useQuestion } from "../question";
import { Receipt } from "../Receipt";
import type { WidgetProps } from "../registry";
import { useOverrulableSubmit } from "../secret/overrule";
import { FieldInput } from "./FieldInput";
import "./FormWidget.css";
import { describeSize } from "./UploadInput";
import { type FieldValue, initialValue, sortProblems, submittedValues, unreadableInputs } from "./values";

type Entries = [name: string, value: FieldValue][];

export function FormWidget(props: WidgetProps<"form">): JSX.Element {
  const question = useQuestion(props);
  const [draft, setDraft] = useDraft<Entries>(props.draftKey, question, []);
  if (!question.editable) return <ClosedForm {...props} question={question} />;
  return <OpenForm {...props} question={question} draft={draft} setDraft={setDraft} />;
}

/** It folds to one line, because the person's own message shows the answer just below. */
function ClosedForm({ segment, interaction, question }: WidgetProps<"form"> & { question: Question }): JSX.Element {
  const answer = interaction?.answer;
  const heading = (
    <>
      <Icon name={answer ? "check" : interaction?.status === "cancelled" ? "close" : "clock"} />
      <span class="closed-form-words">
        <strong>{segment.title ?? "Form"}</strong>
        <span>{question.remark ?? "Submitted"}</span>
      </span>
    </>
  );
  if (!answer) return <p class="closed-form closed-form-heading">{heading}</p>;
  return (
    <details class="closed-form">
      <summary class="closed-form-heading">
        {heading}
        <Icon name="chevron" />
      </summary>
      <Receipt lines={answer.receipt} />
    </details>
  );
}

interface OpenFormProps extends WidgetProps<"form"> {
  question: Question;
  draft: Entries;
  setDraft(change: (draft: Entries) => Entries): void;
}

function OpenForm({ segment: form, question: { key, remark }, draft, setDraft }: OpenFormProps): JSX.Element {
  const host = useWidgetHost();
  const { timeZone } = host.me;
  const action = useAction();
  const answering = useOverrulableSubmit();
  const body = useRef<HTMLDivElement>(null);
  const uploads = useRef(new Set<Promise<boolean>>());
  // Secrets live only here, and go when the form leaves the page.
  const [secrets, setSecrets] = useState<Entries>([]);
  const [errors, setErrors] = useState(() => new Map(form.fields.map((field) => [field.name, field.error])));
  const [refusals, setRefusals] = useState(0);
  useLayoutEffect(() => {
    if (refusals > 0) body.current?.querySelector<HTMLElement>("[aria-invalid]")?.focus();
  }, [refusals]);

  const values = new Map([...draft, ...secrets]);
  const valueOf = useStable((field: Field): FieldValue =>
    values.has(field.name) ? values.get(field.name)! : initialValue(field, timeZone),
  );
  const setError = (field: Field, error?: string): void => setErrors((all) => new Map(all).set(field.name, error));
  const refuse = (problems: Map<string, string>): void => {
    setErrors(problems);
    setRefusals((count) => count + 1);
  };
  const change = (field: Field, value: FieldValue): void => {
    (field.type === "secret" ? setSecrets : setDraft)((entries: Entries) => [
      ...new Map(entries).set(field.name, value),
    ]);
    setError(field);
  };

  const upload = async (field: Field, file: File): Promise<boolean> => {
    try {
      if (file.size > (field.maxBytes ?? Infinity))
        throw new Error(`Pick a file of at most ${describeSize(field.maxBytes!)}.`);
      change(field, await host.client.api.upload(file));
      return true;
    } catch (error) {
      setError(field, messageOf(error));
      return false;
    }
  };
  const track = async (running: Promise<boolean>): Promise<void> => {
    uploads.current.add(running);
    await running;
    uploads.current.delete(running);
  };

  const submit = async (answerKey: string): Promise<void> => {
    const unreadable = unreadableInputs(body.current!);
    if (unreadable.size > 0) return refuse(unreadable);
    if ((await Promise.all(uploads.current)).includes(false)) return;
    try {
      await answering.submit(answerKey, { values: submittedValues(form.fields, valueOf) });
    } catch (error) {
      if (!hasStatus(error, 422) || error.details.length === 0) throw error;
      const { byField, other } = sortProblems(form.fields, error.details);
      refuse(byField);
      if (other.length > 0) throw new Error(other.join("\n"), { cause: error });
    }
  };

  const buttons = (
    <>
      <Button type="submit" variant="primary" disabled={!key} busy={action.pending}>
        {form.submitLabel}
      </Button>
      {answering.offer(() => key && action.run(() => submit(key)))}
      <Button variant="quiet" disabled={!key} onClick={() => key && action.run(() => host.cancel(key))}>
        Cancel
      </Button>
    </>
  );
  return (
    <form
      class="open-form"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        if (key) void action.run(() => submit(key));
      }}
    >
      <Card title={form.title} description={form.description} actions={buttons}>
        <div ref={body} class="open-form-fields">
          {form.fields.map((field) => (
            <FieldInput
              key={field.name}
              field={field}
              value={valueOf(field)}
              error={errors.get(field.name)}
              timeZone={timeZone}
              onChange={(value) => change(field, value)}
              onFile={(file) => track(upload(field, file))}
            />
          ))}
        </div>
        {remark && <p class="card-description">{remark}</p>}
        {action.error && <Notice tone="danger">{action.error}</Notice>}
      </Card>
    </form>
  );
}
