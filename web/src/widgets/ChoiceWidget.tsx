import type { JSX } from "preact";
import { Button, IconButton } from "../ui/Button";
import "../ui/Field.css";
import { useAction } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import "./ChoiceWidget.css";
import { useWidgetHost } from "./context";
import { useDraft, useQuestion } from "./question";
import type { WidgetProps } from "./registry";
import { useOverrulableSubmit } from "./secret/overrule";

/** Options with longer labels than this read better as a list. */
const ROW_LABEL_LENGTH = 32;

export function ChoiceWidget(props: WidgetProps<"choice">): JSX.Element {
  const { options, allowCustom, scope } = props.segment;
  const host = useWidgetHost();
  const answering = useOverrulableSubmit();
  const question = useQuestion(props);
  const [custom, setCustom] = useDraft(props.draftKey, question, "");
  const action = useAction();
  const { key } = question;
  const answer = (value: string): void => {
    if (key) void action.run(() => answering.submit(key, { value }));
  };

  const picked = props.interaction?.answer?.value;
  const ownWords = picked !== undefined && !options.some((option) => option.value === picked);
  const shown = ownWords ? [...options, { value: picked, label: picked }] : options;
  return (
    <div class="choice" role="group" aria-label="Options">
      <div
        class="choice-options"
        data-stacked={shown.some(({ label }) => label.length > ROW_LABEL_LENGTH) || undefined}
      >
        {shown.map(({ value, label }) =>
          value === picked ? (
            <span key={value} class="choice-picked">
              <Icon name="check" />
              <span class="visually-hidden">Chosen: </span>
              {label}
            </span>
          ) : (
            <Button key={value} disabled={!key} busy={action.pending} onClick={() => answer(value)}>
              {label}
            </Button>
          ),
        )}
        {key && scope === "retry" && (
          <Button variant="quiet" busy={action.pending} onClick={() => action.run(() => host.cancel(key))}>
            Dismiss
          </Button>
        )}
      </div>
      {allowCustom && question.editable && (
        <form
          class="choice-custom"
          onSubmit={(event) => {
            event.preventDefault();
            answer(custom.trim());
          }}
        >
          <input
            class="input"
            aria-label="Your own answer"
            placeholder="Something else…"
            value={custom}
            onInput={({ currentTarget }) => setCustom(() => currentTarget.value)}
          />
          <IconButton
            type="submit"
            variant="secondary"
            icon="arrowRight"
            label="Answer"
            disabled={!key || !custom.trim()}
          />
        </form>
      )}
      {question.remark && <p class="choice-remark">{question.remark}</p>}
      {action.error && question.editable && (
        <Notice tone="danger" action={answering.offer(() => answer(custom.trim()))}>
          {action.error}
        </Notice>
      )}
    </div>
  );
}
