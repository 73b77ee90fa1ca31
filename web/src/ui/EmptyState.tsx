import type { ComponentChildren, JSX } from "preact";
import "./EmptyState.css";
import { Mark } from "./Icon";

export interface EmptyStateProps {
  title: string;
  /** 1 where it is the whole page. */
  level?: 1 | 2;
  description?: ComponentChildren;
  children?: ComponentChildren;
}

/** Fills a view that has nothing else to show. */
export function EmptyState({ title, level = 2, description, children }: EmptyStateProps): JSX.Element {
  const Heading = `h${level}` as const;
  return (
    <div class="empty-state">
      <Mark />
      <Heading class="empty-state-title">{title}</Heading>
      {description && <p class="empty-state-description">{description}</p>}
      {children}
    </div>
  );
}
