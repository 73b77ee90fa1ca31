// Markdown is drawn from the lexer's tokens straight to elements. No string is ever parsed as HTML, so raw HTML is
// shown as the text that it is.

import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h, type JSX } from "preact";
import { useRef } from "preact/hooks";
import { Icon } from "../../ui/Icon";
import { memo } from "../../ui/memo";
import { CodeBlock } from "../CodeBlock";
import { lex, type Lexed, safeHref } from "./lex";
import "./Markdown.css";

export function PlainText({ text }: { text: string }): JSX.Element | null {
  return text.trim() ? <p class="plain-text">{text.replace(/^[\r\n]+/, "").trimEnd()}</p> : null;
}

export function Markdown({ text, streaming }: { text: string; streaming?: boolean }): JSX.Element | null {
  const lexed = useRef<Lexed | undefined>(undefined);
  // A link may be defined apart from its use, so finished text with a definition is read whole.
  lexed.current = lex(text, streaming || !text.includes("]:") ? lexed.current : undefined);
  if (!text.trim()) return null;
  return (
    <div class="markdown">
      {lexed.current.blocks.map((token, index) => token.type !== "space" && <Block key={index} token={token} />)}
    </div>
  );
}

const Block = memo(({ token }: { token: Token }) => draw(token));

function drawAll(tokens: Token[]): ComponentChildren {
  return tokens.map(draw);
}

function draw(anyToken: Token): ComponentChildren {
  const token = anyToken as MarkedToken;
  switch (token.type) {
    case "paragraph":
      return <p>{drawAll(token.tokens)}</p>;
    case "heading":
      // The page has the only first-level heading, and a reply's own levels may start anywhere.
      return h(token.depth <= 3 ? "h2" : "h3", { "data-depth": token.depth }, drawAll(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, drawAll(token.tokens));
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{drawAll(token.items)}</ol>
      ) : (
        <ul>{drawAll(token.items)}</ul>
      );
    case "list_item":
      return <li data-task={token.task || undefined}>{drawAll(token.tokens)}</li>;
    case "checkbox":
      return (
        <input type="checkbox" disabled checked={token.checked} aria-label={token.checked ? "Done" : "Not done"} />
      );
    case "table":
      return drawTable(token);
    case "code":
      return <CodeBlock text={token.text} language={token.lang} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return token.autolink ? drawLink(token.href, token.text) : drawLink(decode(token.href), drawAll(token.tokens));
    case "image":
      // Loading an image would tell its host that the reply was read, and whatever else its address holds.
      return drawLink(decode(token.href), [<Icon name="image" />, decode(token.text) || "Image"]);
    case "text":
      return token.tokens ? drawAll(token.tokens) : decode(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <PlainText text={token.raw} /> : token.raw;
    case "br":
    case "hr":
      return h(token.type, null);
    case "space":
    case "def":
      return null;
  }
}

function drawLink(destination: string, content: ComponentChildren): ComponentChildren {
  const href = safeHref(destination);
  if (!href) return content;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {content}
    </a>
  );
}

/** A cell with more characters than this is given room to wrap in. */
const PROSE_LENGTH = 30;

function drawTable({ header, rows }: Tokens.Table): JSX.Element {
  const drawRow = (cells: Tokens.TableCell[]): JSX.Element => (
    <tr>
      {cells.map((cell) =>
        h(
          cell.header && cell.text ? "th" : "td",
          { "data-align": cell.align, "data-prose": cell.text.length > PROSE_LENGTH || undefined },
          drawAll(cell.tokens),
        ),
      )}
    </tr>
  );
  return (
    <div class="markdown-table" tabIndex={0}>
      <table>
        <thead>{drawRow(header)}</thead>
        <tbody>{rows.map(drawRow)}</tbody>
      </table>
    </div>
  );
}

/** The lexer leaves named character references to the browser. Only such a name ever reaches this parser. */
function decode(text: string): string {
  return text.replaceAll(
    /&[a-z][a-z0-9]{1,31};/gi,
    (name) => new DOMParser().parseFromString(name, "text/html").body.textContent || name,
  );
}
