// Each view lives in a shadow root, so its styles and the page's leave each other alone.

import { styleSheet } from "./styles";
import "./view.css";

export interface ViewOptions {
  /** The default is the page's `color-scheme`. */
  theme?: "light" | "dark";
}

export interface Mounted<Options> {
  /** Changes the given options, and keeps the rest. */
  update(changes: Partial<Options>): void;
  /** Takes the view out of the page. It does not close the client or the conversation that it was given. */
  destroy(): void;
}

export interface Drawing<Options> {
  draw(options: Options): void;
  erase(): void;
}

/** Adds a view at the end of `element`. `start` gets the element to draw in. */
export function mountView<Options extends ViewOptions>(
  element: Element,
  view: "chat" | "composer" | "reply",
  first: Options,
  start: (root: HTMLElement) => Drawing<Options>,
): Mounted<Options> {
  if (element?.nodeType !== 1) throw new TypeError(`The ${view} needs an element to be mounted in, not ${element}.`);
  const host = element.appendChild(document.createElement(`antiphon-${view}-view`));
  const shadow = host.attachShadow({ mode: "open" });
  shadow.adoptedStyleSheets = [styleSheet()];
  const root = shadow.appendChild(Object.assign(document.createElement("div"), { className: "antiphon" }));
  host.dataset.view = root.dataset.view = view;
  for (const type of ["keydown", "keypress", "keyup"] as const) root.addEventListener(type, keepTyping);

  let drawing: Drawing<Options> | undefined = start(root);
  let options = first;
  const update = (changes: Partial<Options>): void => {
    options = { ...options, ...changes };
    root.dataset.theme = options.theme ?? "";
    drawing?.draw(options);
  };
  update({});
  return {
    update,
    destroy() {
      drawing?.erase();
      drawing = undefined;
      host.remove();
    },
  };
}

/** A page cannot see that a key went to a field in a shadow root, so its one-letter shortcuts would fire. */
function keepTyping(event: KeyboardEvent): void {
  const field = event.target as HTMLElement;
  const isShortcut = event.ctrlKey || event.metaKey || event.key === "Escape" || event.key === "Tab";
  if (!isShortcut && (field.isContentEditable || field.matches("input, textarea, select"))) event.stopPropagation();
}
