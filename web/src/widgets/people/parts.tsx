// What the cards for people, invites and tokens share.

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Client } from "../../client/client";
import { describeMoment } from "../../client/time";
import type { IssuedLink } from "../../generated/protocol";
import { CopyButton } from "../../ui/CopyButton";
import { Field } from "../../ui/Field";
import { Notice } from "../../ui/Notice";
import "./people.css";

export interface CardProps {
  client: Client;
}

/** A credential that the server will never give again. It is held nowhere but here. */
export function ShownOnce({ label, value, help }: { label: string; value: string; help: string }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), [value]);
  return (
    <div class="shown-once">
      <Field label={label} help={help}>
        {(control) => (
          <div class="people-inline">
            <input
              {...control}
              ref={input}
              class="input"
              readOnly
              autocomplete="off"
              value={value}
              onFocus={(event) => event.currentTarget.select()}
            />
            <CopyButton label="Copy" text={() => value} />
          </div>
        )}
      </Field>
    </div>
  );
}

export function NewLink({ client, label, link }: CardProps & { label: string; link: IssuedLink }): JSX.Element {
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(link.url).hostname);
  const reach = isLocal
    ? " It opens only on this computer; start Antiphon with --public-url for one that others can open."
    : "";
  const help = `Copy it now, because it isn’t shown again. It works once. Expires: ${when(client, link.expiresAt)}.${reach}`;
  return <ShownOnce label={label} value={link.url} help={help} />;
}

export function when(client: Client, moment: number): string {
  return describeMoment(moment, client.me.value.timeZone);
}

interface RowsProps {
  label: string;
  error?: string;
  /** Shown once the list is known to be empty. */
  empty: string;
  children?: JSX.Element[];
}

export function Rows({ label, error, empty, children }: RowsProps): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const count = useRef(0);
  // The button that removed a row went with it, so the focus would be back at the top of the page.
  useLayoutEffect(() => {
    const shrank = (children?.length ?? 0) < count.current;
    count.current = children?.length ?? 0;
    if (shrank && document.activeElement === document.body) list.current?.focus({ preventScroll: true });
  });
  return (
    <div ref={list} class="people-rows" role="group" aria-label={label} tabIndex={-1}>
      {error && <Notice tone="danger">{error}</Notice>}
      {children?.length === 0 ? <small>{empty}</small> : children && <ul>{children}</ul>}
    </div>
  );
}

export function Row(props: { name: string; detail?: string; children?: ComponentChildren }): JSX.Element {
  return (
    <li>
      <p>
        <bdi>{props.name}</bdi>
        {props.detail && <small>{props.detail}</small>}
      </p>
      {props.children}
    </li>
  );
}

export function onSubmit(
  run: (form: HTMLFormElement, values: Record<string, string>) => unknown,
): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    run(form, Object.fromEntries(new FormData(form)) as Record<string, string>);
  };
}
