import type { ComponentChildren, JSX } from "preact";
import "./Card.css";

export interface CardProps {
  title?: ComponentChildren;
  description?: ComponentChildren;
  /** The buttons at its foot. */
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Card({ title, description, actions, children }: CardProps): JSX.Element {
  return (
    <div class="card">
      {(title || description) && (
        <div>
          {title && <h2 class="card-title">{title}</h2>}
          {description && <p class="card-description">{description}</p>}
        </div>
      )}
      {children}
      {actions && <div class="card-actions">{actions}</div>}
    </div>
  );
}
