import type { JSX, TargetedMouseEvent } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../../ui/Button";
import { type ControlProps, Field } from "../../ui/Field";
import { type PartProps, useScope } from "./scope";
import { fill, type InputProps, obstacles, problemWith, UNREADABLE, valueOf, words } from "./state";

interface Typed extends ControlProps {
  class: string;
  value: string | undefined;
  onInput(event: { currentTarget: { value: string; validity: ValidityState } }): void;
}

interface BoundProps {
  type: string;
  props: InputProps;
  children(control: Typed): JSX.Element;
}

/** A labelled control whose text is a value in the state. */
function Bound({ type, props, children }: BoundProps): JSX.Element {
  const { spec, edits, edit, flagged } = useScope();
  const value = valueOf(spec, edits, props.bind);
  const typed = {
    class: "input",
    "data-bind": props.bind,
    "aria-required": props.required ?? undefined,
    // Half a number, such as a lone minus sign, is left as it was typed.
    value: type === "number_input" && value === UNREADABLE ? undefined : words(value),
    onInput: (({ currentTarget: control }) =>
      edit(props.bind, control.validity.badInput ? UNREADABLE : control.value)) as Typed["onInput"],
  };
  return (
    <Field label={words(props.label)} error={flagged.has(props.bind) ? problemWith(props, type, value) : undefined}>
      {(control) => children({ ...control, ...typed })}
    </Field>
  );
}

export function TextInput({ props }: PartProps<"text_input">): JSX.Element {
  const placeholder = words(props.placeholder) || undefined;
  return (
    <Bound type="text_input" props={props}>
      {(control) =>
        props.multiline ? (
          <textarea {...control} placeholder={placeholder} rows={3} />
        ) : (
          <input {...control} placeholder={placeholder} type="text" autocomplete="off" />
        )
      }
    </Bound>
  );
}

export function NumberInput({ props }: PartProps<"number_input">): JSX.Element {
  return (
    <Bound type="number_input" props={props}>
      {(control) => (
        <input {...control} type="number" step="any" min={props.min ?? undefined} max={props.max ?? undefined} />
      )}
    </Bound>
  );
}

export function Select({ props }: PartProps<"select">): JSX.Element {
  return (
    <Bound type="select" props={props}>
      {(control) => (
        <select {...control}>
          <option value="">Choose…</option>
          {props.options.map((option) => (
            <option key={option} value={option}>
              {option}
            </option>
          ))}
        </select>
      )}
    </Bound>
  );
}

export function Checkbox({ props: { label, bind } }: PartProps<"checkbox">): JSX.Element {
  const { spec, edits, edit } = useScope();
  return (
    <Field label={words(label)} layout="inline">
      {(control) => (
        <input
          {...control}
          type="checkbox"
          checked={valueOf(spec, edits, bind) === true}
          onChange={(event) => edit(bind, event.currentTarget.checked)}
        />
      )}
    </Field>
  );
}

const HINT_LENGTH = 300;

export function SendButton({ props }: PartProps<"button">): JSX.Element {
  const scope = useScope();
  const [refusal, setRefusal] = useState<{ of: string; why: string }>();
  const message = fill(props.message, scope.spec, scope.edits);
  const prefills = scope.prefills(message);
  const press = (event: TargetedMouseEvent<HTMLButtonElement>): void => {
    // The second click of a double click would send it again.
    if (event.detail > 1) return;
    const found = obstacles(props.message, scope.spec, scope.edits);
    scope.flag(found.map(({ name }) => name));
    const [first] = found;
    const inputs = event.currentTarget.closest(".ui")!.querySelectorAll<HTMLElement>("[data-bind]");
    const input = [...inputs].find((control) => control.dataset.bind === first?.name);
    // An input on another tab cannot show its own problem.
    if (input) input.focus();
    else if (first) setRefusal({ of: message, why: first.message });
    else if (message.trim() === "") setRefusal({ of: message, why: "There is nothing to send yet." });
    else scope.act(message);
  };
  const hint = message.length > HINT_LENGTH ? `${message.slice(0, HINT_LENGTH)}…` : message;
  return (
    <div class="ui-action">
      <Button
        variant={props.primary ? "primary" : "secondary"}
        icon={prefills ? "pencil" : undefined}
        title={`${prefills ? "Starts a message with" : "Sends"} “${hint}”`}
        onClick={press}
      >
        {props.label}
      </Button>
      {refusal?.of === message && (
        <p class="field-error" role="alert">
          {refusal.why}
        </p>
      )}
    </div>
  );
}
