import type { JSX } from "preact";
import type { ReceiptLine } from "../generated/protocol";
import "./Receipt.css";

/** An answer as a person reads it. */
export function Receipt({ lines }: { lines: ReceiptLine[] }): JSX.Element {
  if (!lines.some((line) => line.label)) {
    return (
      <p class="receipt-words">{lines.map((line) => line.text).join("\n") || "Submitted with nothing filled in"}</p>
    );
  }
  return (
    <dl class="receipt">
      {lines.map(({ label, text }, index) => (
        <div key={index}>
          <dt>{label}</dt>
          <dd class="receipt-words">{text}</dd>
        </div>
      ))}
    </dl>
  );
}
