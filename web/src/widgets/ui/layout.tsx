import type { JSX, TargetedKeyboardEvent } from "preact";
import { useId } from "preact/hooks";
import { Card } from "../../ui/Card";
import { type PartProps, useScope } from "./scope";
import { words } from "./state";

export function Stack({ items }: PartProps<"stack">): JSX.Element {
  return <div class="ui-stack">{items}</div>;
}

export function Row({ items }: PartProps<"row">): JSX.Element {
  return <div class="ui-row">{items}</div>;
}

export function Grid({ props, items }: PartProps<"grid">): JSX.Element {
  return (
    <div class="ui-grid" style={{ "--columns": props.columns ?? 2 }}>
      {items}
    </div>
  );
}

export function Panel({ props, items }: PartProps<"card">): JSX.Element {
  return (
    <Card title={words(props.title).trim()} description={words(props.description)}>
      {items}
    </Card>
  );
}

export function Divider(): JSX.Element {
  return <hr class="ui-divider" />;
}

export function Tabs({ id, props: { labels }, items }: PartProps<"tabs">): JSX.Element | null {
  const { edits, edit } = useScope();
  const prefix = useId();
  if (labels.length === 0) return null;
  const last = labels.length - 1;
  const open = Math.min(Number(edits.get(`#${id}`) ?? 0), last);
  const move = (event: TargetedKeyboardEvent<HTMLDivElement>): void => {
    const next = { ArrowRight: open < last ? open + 1 : 0, ArrowLeft: open > 0 ? open - 1 : last, Home: 0, End: last }[
      event.key
    ];
    if (next === undefined) return;
    event.preventDefault();
    edit(`#${id}`, next);
    (event.currentTarget.children[next] as HTMLElement).focus();
  };
  return (
    <div class="ui-tabs">
      <div role="tablist" onKeyDown={move}>
        {labels.map((label, index) => (
          <button
            key={index}
            id={`${prefix}-${index}`}
            type="button"
            role="tab"
            aria-selected={index === open}
            aria-controls={`${prefix}-panel`}
            tabIndex={index === open ? 0 : -1}
            onClick={() => edit(`#${id}`, index)}
          >
            {label}
          </button>
        ))}
      </div>
      <div id={`${prefix}-panel`} class="ui-stack" role="tabpanel" aria-labelledby={`${prefix}-${open}`} tabIndex={0}>
        {items[open]}
      </div>
    </div>
  );
}
