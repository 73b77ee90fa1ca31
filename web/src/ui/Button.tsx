import type { ButtonHTMLAttributes, JSX } from "preact";
import "./Button.css";
import { Icon, type IconName } from "./Icon";

export interface ButtonProps extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, "class" | "size"> {
  variant?: "primary" | "secondary" | "quiet" | "danger";
  size?: "small";
  icon?: IconName;
  /** Its request is under way. Unlike a disabled button, it keeps the focus. */
  busy?: boolean;
  class?: string;
}

export function Button({ variant = "secondary", size, icon, busy, children, ...rest }: ButtonProps): JSX.Element {
  return (
    <button
      type="button"
      {...rest}
      class={`button ${rest.class ?? ""}`}
      data-variant={variant}
      data-size={size}
      aria-busy={busy || undefined}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { icon: IconName; label: string }): JSX.Element {
  return (
    <Button variant="quiet" title={label} aria-label={label} {...rest} class={`button-icon ${rest.class ?? ""}`} />
  );
}
