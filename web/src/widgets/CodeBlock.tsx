import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { Store } from "../client/store";
import { CopyButton } from "../ui/CopyButton";
import { useStore } from "../ui/hooks";
import "./CodeBlock.css";
import type { highlight, Line } from "./highlight";

/** Longer code stays plain, because it is highlighted afresh for each streamed piece. */
const HIGHLIGHT_LENGTH = 12_000;
const COLOURED = new Set(["keyword", "string", "class", "property", "entity", "comment"]);

const highlighter = new Store<{ highlight?: typeof highlight }>({});

export function CodeBlock({ text, language: info }: { text: string; language?: string }): JSX.Element {
  const language = info?.trim().split(/[\s,]/)[0];
  const code = text.replace(/\r?\n$/, "");
  const loaded = useStore(highlighter);
  useEffect(() => {
    // Without the highlighter, as when offline, the code is shown plain.
    if (language) import("./highlight").then((module) => highlighter.set(module)).catch(() => {});
  }, [language]);
  const content = useMemo(() => {
    const lines = language && code.length <= HIGHLIGHT_LENGTH ? loaded.highlight?.(code, language) : undefined;
    return lines ? coloured(lines) : code;
  }, [code, language, loaded]);
  return (
    <div class="code-block">
      <div class="code-block-bar">
        <span>{language}</span>
        <CopyButton label="Copy code" text={() => code} />
      </div>
      <pre tabIndex={0}>
        <code>{content}</code>
      </pre>
    </div>
  );
}

/** Runs of uncoloured tokens are joined, to keep the DOM small. */
function coloured(lines: Line[]): ComponentChildren[] {
  const parts: ComponentChildren[] = [];
  let plain = "";
  for (const [index, line] of lines.entries()) {
    if (index > 0) plain += "\n";
    for (const { type, value } of line) {
      if (COLOURED.has(type)) {
        parts.push(plain, <span data-token={type}>{value}</span>);
        plain = "";
      } else {
        plain += value;
      }
    }
  }
  return [...parts, plain];
}
