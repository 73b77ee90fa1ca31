import type { UiProps, UiSpec } from "../generated/protocol";

type Element = { [Type in keyof UiProps]: { type: Type; props: UiProps[Type] } }[keyof UiProps];

/** What a checked spec shows, for the clipboard. Charts become tables, and controls are left out. */
export function markdownOf(spec: UiSpec, id: string = spec.root): string {
  const { type, props = {}, children = [] } = spec.elements[id]!;
  const inner = children.map((child) => markdownOf(spec, child));
  const blocks = blocksOf({ type, props } as Element, inner);
  return blocks.filter((block) => (block ?? "") !== "").join("\n\n");
}

function blocksOf({ type, props }: Element, inner: string[]): unknown[] {
  switch (type) {
    case "card":
      return [bold(props.title), props.description, ...inner];
    case "tabs":
      return inner.flatMap((tab, index) => [bold(props.labels[index]), tab]);
    case "heading":
      return [bold(props.text)];
    case "text":
    case "badge":
      return [props.text];
    case "callout":
      return [bold(props.title), props.text];
    case "metric":
      return [`${props.label}: ${props.value}${props.change ? ` (${props.change})` : ""}`];
    case "progress":
      return [`${props.label}: ${props.value}${props.max ? ` of ${props.max}` : "%"}`];
    case "table":
      return [bold(props.title), table(props.columns, props.rows)];
    case "bar_chart":
    case "line_chart": {
      const rows = props.labels.map((label, index) => [label, ...props.series.map(({ values }) => values[index])]);
      return [bold(props.title), table([props.unit, ...props.series.map(({ name }) => name)], rows)];
    }
    default:
      return inner;
  }
}

function bold(title: string | number | null | undefined): string {
  return (title ?? "") === "" ? "" : `**${title}**`;
}

function table(columns: unknown[], rows: unknown[][]): string {
  const line = (row: unknown[]): string => `| ${columns.map((_, column) => cell(row[column])).join(" | ")} |`;
  return [columns, columns.map(() => "---"), ...rows].map(line).join("\n");
}

function cell(value: unknown): string {
  return String(value ?? "")
    .replaceAll("|", "\\|")
    .replaceAll(/\s+/g, " ");
}
