import type { JSX } from "preact";
import type { ControlProps } from "../../ui/Field";

/** WebKitGTK, as in the desktop app, covers a `datetime-local` with a calendar that has no clock and takes the keys. */
export function pickerLacksTime(): boolean {
  return /\(X11;.*\(KHTML, like Gecko\) Version\//.test(navigator.userAgent);
}

interface DayAndTimeProps {
  typed: ControlProps & { value: string };
  range: { min?: string | number; max?: string | number };
  label: string;
  onChange(value: string): void;
}

/** A `datetime-local`'s value, from two inputs. */
export function DayAndTime({ typed, range, label, onChange }: DayAndTimeProps): JSX.Element {
  const [day = "", time = ""] = typed.value.split("T");
  const [min, max] = [range.min, range.max].map((bound) => bound?.toString().slice(0, 10));
  const set = (...parts: string[]): void => onChange(parts.some(Boolean) ? parts.join("T") : "");
  return (
    <div class="day-and-time">
      <input
        {...typed}
        type="date"
        min={min}
        max={max}
        value={day}
        data-unfinished={!day !== !time || undefined}
        onInput={({ currentTarget }) => set(currentTarget.value, time)}
      />
      <input
        {...typed}
        id={undefined}
        type="time"
        aria-label={`${label}: time`}
        value={time}
        onInput={({ currentTarget }) => set(day, currentTarget.value)}
      />
    </div>
  );
}
