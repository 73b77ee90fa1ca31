import type { JSX } from "preact";
import { useId } from "preact/hooks";
import { Icon, type IconName } from "./Icon";
import "./Segmented.css";

export interface SegmentedProps<Value extends string> {
  label: string;
  /** An option with an icon shows only that. */
  options: readonly { value: Value; label: string; icon?: IconName }[];
  value: Value;
  onChange(value: Value): void;
}

/** A few radio buttons drawn as one switch. */
export function Segmented<Value extends string>({
  label,
  options,
  value,
  onChange,
}: SegmentedProps<Value>): JSX.Element {
  const name = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.value} title={option.icon && option.label}>
          <input type="radio" name={name} checked={option.value === value} onChange={() => onChange(option.value)} />
          {option.icon && <Icon name={option.icon} />}
          <span class={option.icon && "visually-hidden"}>{option.label}</span>
        </label>
      ))}
    </div>
  );
}
