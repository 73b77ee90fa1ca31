import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";
import "./Field.css";

/** The attributes that tie a control to its label, help and error. */
export interface ControlProps {
  id: string;
  "aria-describedby"?: string;
  "aria-invalid"?: true;
}

export interface FieldProps {
  label: string;
  help?: string;
  error?: string;
  optional?: boolean;
  /** `inline` puts the label after a checkbox. `group` is for several controls with labels of their own. */
  layout?: "inline" | "group";
  children: (control: ControlProps) => ComponentChildren;
}

/** A labelled control. Give text-like controls the class `input`. */
export function Field({ label, help, error, optional, layout, children }: FieldProps): JSX.Element {
  const id = useId();
  const describedBy = [error && `${id}-error`, help && `${id}-help`].filter(Boolean).join(" ") || undefined;
  const control = children({ id, "aria-describedby": describedBy, "aria-invalid": error ? true : undefined });
  const isGroup = layout === "group";
  const Label = isGroup ? "span" : "label";
  return (
    <div
      class="field"
      data-layout={layout}
      role={isGroup ? "group" : undefined}
      aria-labelledby={isGroup ? `${id}-label` : undefined}
    >
      {layout === "inline" && control}
      <div class="field-heading">
        <Label id={`${id}-label`} for={isGroup ? undefined : id}>
          {label}
        </Label>
        {optional && <span class="field-optional">Optional</span>}
      </div>
      {layout !== "inline" && control}
      {error && (
        <p id={`${id}-error`} class="field-error" role="alert">
          {error}
        </p>
      )}
      {help && (
        <p id={`${id}-help`} class="field-help">
          {help}
        </p>
      )}
    </div>
  );
}
