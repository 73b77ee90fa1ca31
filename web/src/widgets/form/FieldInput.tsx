import type { JSX } from "preact";
import { describeZone } from "../../client/time";
import type { Field as FieldSpec, FileRef } from "../../generated/protocol";
import { type ControlProps, Field } from "../../ui/Field";
import { SecretInput } from "../../ui/SecretInput";
import "./FieldInput.css";
import { DayAndTime, pickerLacksTime } from "./DayAndTime";
import { UploadInput } from "./UploadInput";
import { boundFor, type FieldValue, labelOf } from "./values";

export interface FieldInputProps {
  field: FieldSpec;
  value: FieldValue;
  error?: string;
  timeZone: string;
  onChange(value: FieldValue): void;
  /** Uploads a picked file, and sets it as the value. */
  onFile(file: File): Promise<void>;
}

/** One field of any type, on the browser's own controls. */
export function FieldInput(props: FieldInputProps): JSX.Element {
  const { field, error, timeZone } = props;
  const zone = field.type === "datetime" ? `Time zone: ${describeZone(timeZone)}` : undefined;
  const promise = field.type === "secret" ? "Stored encrypted. It never enters the chat." : undefined;
  return (
    <Field
      label={labelOf(field)}
      help={[field.help, zone, promise].filter(Boolean).join(" · ")}
      error={error}
      optional={!field.required && field.type !== "checkbox"}
      layout={field.type === "checkbox" ? "inline" : field.type === "multiselect" ? "group" : undefined}
    >
      {(control) => <Control {...props} control={control} />}
    </Field>
  );
}

function Control({
  field,
  value,
  timeZone,
  onChange,
  onFile,
  control,
}: FieldInputProps & { control: ControlProps }): JSX.Element {
  const typed = {
    ...control,
    class: "input",
    "data-field": field.name,
    "aria-required": field.required,
    placeholder: field.placeholder,
    value: value as string,
    onInput: (event: { currentTarget: { value: string } }): void => onChange(event.currentTarget.value),
  };
  const range = { min: boundFor(field, field.min, timeZone), max: boundFor(field, field.max, timeZone) };
  switch (field.type) {
    case "text":
      return <input {...typed} type="text" autocomplete="off" />;
    case "secret":
      return <SecretInput {...typed} onChange={onChange} />;
    case "textarea":
      return <textarea {...typed} rows={3} />;
    case "number":
      return <input {...typed} {...range} type="number" step={field.integer ? 1 : "any"} />;
    case "date":
      return <input {...typed} {...range} type="date" />;
    case "time":
      return <input {...typed} {...range} type="time" />;
    case "datetime":
      if (pickerLacksTime()) return <DayAndTime typed={typed} range={range} label={labelOf(field)} onChange={onChange} />;
      return <input {...typed} {...range} type="datetime-local" />;
    case "select":
      return (
        <select {...typed}>
          <option value="">{field.placeholder ?? "Choose…"}</option>
          {field.options?.map((option) => (
            <option key={option.value} value={option.value}>
              {option.label}
            </option>
          ))}
        </select>
      );
    case "multiselect":
      return <Ticks field={field} ticked={value as string[]} control={control} onChange={onChange} />;
    case "checkbox":
      return (
        <input
          {...control}
          type="checkbox"
          checked={value === true}
          onChange={(event) => onChange(event.currentTarget.checked)}
        />
      );
    case "image":
    case "file":
      return (
        <UploadInput
          field={field}
          file={value as FileRef | null}
          control={control}
          onFile={onFile}
          onClear={() => onChange(null)}
        />
      );
  }
}

interface TicksProps {
  field: FieldSpec;
  ticked: string[];
  control: ControlProps;
  onChange(ticked: string[]): void;
}

function Ticks({ field: { options = [] }, ticked, control, onChange }: TicksProps): JSX.Element {
  const toggle = (toggled: string): void =>
    onChange(options.map(({ value }) => value).filter((value) => ticked.includes(value) !== (value === toggled)));
  return (
    <div class="ticks">
      {options.map(({ value, label }) => (
        <label key={value}>
          <input
            {...control}
            id={undefined}
            type="checkbox"
            checked={ticked.includes(value)}
            onChange={() => toggle(value)}
          />
          {label}
        </label>
      ))}
    </div>
  );
}
