import type { JSX } from "preact";

interface SwitchProps {
  label: string;
  on: boolean;
  onChange(on: boolean): void;
}

/** It moves only once the server has taken the change. */
export function Switch({ label, on, onChange }: SwitchProps): JSX.Element {
  return (
    <button
      type="button"
      role="switch"
      class="switch"
      aria-label={label}
      aria-checked={on}
      onClick={() => onChange(!on)}
    >
      <span aria-hidden="true">{on ? "On" : "Off"}</span>
    </button>
  );
}
