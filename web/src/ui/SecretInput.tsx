import type { JSX } from "preact";
import type { ControlProps } from "./Field";

export interface SecretInputProps extends ControlProps {
  value: string;
  placeholder?: string;
  "aria-required"?: boolean;
  onChange(value: string): void;
}

/** A masked field. Keep its value in memory alone. */
export function SecretInput({ value, onChange, ...rest }: SecretInputProps): JSX.Element {
  // An input drops line breaks, which would ruin a private key. So such a value is taken whole, and replaced whole.
  const hasLines = value.includes("\n");
  const paste = (event: ClipboardEvent): void => {
    const pasted = event.clipboardData?.getData("text/plain").trim().replaceAll("\r\n", "\n") ?? "";
    if (!hasLines && !pasted.includes("\n")) return;
    event.preventDefault();
    onChange(pasted);
  };
  return (
    <input
      {...rest}
      class="input"
      type="password"
      autocomplete="new-password"
      spellcheck={false}
      value={value.replaceAll("\n", " ")}
      onPaste={paste}
      onInput={(event) => onChange(hasLines ? (event.data ?? "") : event.currentTarget.value)}
    />
  );
}
