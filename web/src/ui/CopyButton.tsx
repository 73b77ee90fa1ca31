import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { IconButton } from "./Button";

const CONFIRM_MS = 1500;

export function CopyButton({ label, text }: { label: string; text: () => string }): JSX.Element {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return undefined;
    const timer = setTimeout(() => setCopied(false), CONFIRM_MS);
    return () => clearTimeout(timer);
  }, [copied]);
  return (
    <IconButton
      size="small"
      icon={copied ? "check" : "copy"}
      label={copied ? "Copied" : label}
      onClick={() => setCopied(copy(text()))}
    />
  );
}

/** Uses the copy command because `navigator.clipboard` is missing on plain-HTTP pages. */
function copy(text: string): boolean {
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("copy", fill, true);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill, true);
  return copied;
}
