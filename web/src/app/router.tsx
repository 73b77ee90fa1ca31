import type { ComponentChildren, JSX } from "preact";
import type { Address } from "../client/api";
import { Store } from "../client/store";

export type Route =
  /** Without a type, the default one. */
  | { page: "new"; type?: string }
  | { page: "conversation"; address: Address }
  | { page: "home" }
  | { page: "settings"; section?: string }
  | { page: "plugin" };

/** The paths of the view ids that a follow-up may name. */
const VIEWS = new Map([
  ["home", "/home"],
  ["chat", "/"],
  ["new", "/"],
  ["settings", "/settings"],
]);

export const currentPath = new Store(location.pathname);
addEventListener("popstate", () => currentPath.set(location.pathname));

export function navigate(path: string, { replace = false }: { replace?: boolean } = {}): void {
  if (path !== location.pathname) history[replace ? "replaceState" : "pushState"](null, "", path);
  currentPath.set(location.pathname);
}

export function routeOf(path: string): Route | undefined {
  const [page, type, id, surplus] = segmentsOf(path);
  if (page === undefined || (page === "new" && id === undefined)) return { page: "new", type };
  if (page === "home" && type === undefined) return { page };
  if (page === "settings" && id === undefined) return { page, section: type };
  if (page === "plugins" && id !== undefined && surplus === undefined) return { page: "plugin" };
  if (page === "c" && id !== undefined && surplus === undefined)
    return { page: "conversation", address: `${type}/${id}` };
  return undefined;
}

function segmentsOf(path: string): string[] {
  try {
    return path.split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return [path];
  }
}

export function conversationPath(address: Address): string {
  return `/c/${address.split("/").map(encodeURIComponent).join("/")}`;
}

/** Gives the function that opens an in-app path or view id, if there is such a page. */
export function opener(target: string): (() => void) | undefined {
  const path = VIEWS.get(target) ?? target;
  return /^\/(?![/\\])/.test(path) && routeOf(path) ? () => navigate(path) : undefined;
}

interface LinkProps {
  href: string;
  class?: string;
  current?: boolean;
  onFollow?(): void;
  children: ComponentChildren;
}

/** A link within the app. With a modifier key it is left to the browser, which opens a tab. */
export function Link({ href, current, onFollow, children, ...rest }: LinkProps): JSX.Element {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(href);
    onFollow?.();
  };
  return (
    <a {...rest} href={href} aria-current={current ? "page" : undefined} onClick={follow}>
      {children}
    </a>
  );
}
