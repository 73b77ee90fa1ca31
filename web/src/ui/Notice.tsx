import type { ComponentChildren, JSX } from "preact";
import { Icon } from "./Icon";
import "./Notice.css";

export interface NoticeProps {
  tone?: "danger";
  /** It is part of the record and not news, so a screen reader does not announce it. */
  silent?: boolean;
  action?: ComponentChildren;
  children: ComponentChildren;
}

export function Notice({ tone, silent, action, children }: NoticeProps): JSX.Element {
  return (
    <div class="notice" data-tone={tone} role={tone === "danger" && !silent ? "alert" : undefined}>
      <Icon name={tone === "danger" ? "alert" : "info"} />
      <p>{children}</p>
      {action}
    </div>
  );
}
