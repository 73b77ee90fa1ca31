// Keeps the popover in step with the editor, and gives it the keys that are its own.

import type { Transaction } from "prosemirror-state";
import type { EditorView } from "prosemirror-view";
import { type Call, callAtCursor } from "./cursor.ts";
import { pick } from "./editing.ts";
import { type Menu, menuAt, narrow, type Suggestion, type Suggestions } from "./menus.ts";
import { Popover } from "./popover.ts";
import type { ComposerOptions } from "./types.ts";

/** The up arrow wraps round to the end of a list only if it is cheap to draw all of it. */
const LONGEST_WRAP = 200;
const PAGE_STEP = 6;
const NEAR_EDGE_PX = 80;
const NONE = -1;

/** The app's latest answer for a token, and the request for the next. */
interface Lookup {
  id: string;
  query: string;
  request: AbortController;
  answer: Suggestion[];
}

export class Suggester {
  readonly #view: EditorView;
  readonly #options: ComposerOptions;
  readonly #popover: Popover;
  #menu?: Menu;
  #call?: Call;
  #items: Suggestions = [];
  #active = NONE;
  /** Whether the person chose the active row, which then stays active as the list changes under it. */
  #steered = false;
  #lookup?: Lookup;
  #dismissed: { menu?: string; call?: number } = {};

  constructor(view: EditorView, options: ComposerOptions, signal: AbortSignal) {
    this.#view = view;
    this.#options = options;
    this.#popover = new Popover(
      view.dom,
      (index) => this.#pick(index),
      // A pointer that strays over an argument's values must not take Enter away from sending.
      (index) => this.#active === NONE || this.#steer(index),
    );
    const page = view.dom.ownerDocument.defaultView!;
    const place = (): void => this.#place();
    for (const target of [view.dom, page, page.visualViewport!]) {
      target.addEventListener("scroll", place, { signal, capture: true, passive: true });
      target.addEventListener("resize", place, { signal });
    }
    const resized = new ResizeObserver(place);
    resized.observe(view.dom);
    for (const type of ["focus", "blur"]) view.dom.addEventListener(type, () => this.update(), { signal });
    signal.addEventListener("abort", () => {
      resized.disconnect();
      this.#lookup?.request.abort();
    });
  }

  update(tr?: Transaction): void {
    const { state } = this.#view;
    if (tr && this.#dismissed.call !== undefined) this.#dismissed.call = tr.mapping.map(this.#dismissed.call);
    const call = callAtCursor(state);
    const menu = menuAt(state, call, this.#options);
    // Escape holds until the cursor leaves the token or the command.
    if (this.#dismissed.menu !== menu?.id) this.#dismissed.menu = undefined;
    if (this.#dismissed.call !== call?.position) this.#dismissed.call = undefined;

    const previous = this.#menu;
    const chosen = this.#steered ? this.#items.at(this.#active)?.label : undefined;
    const focused = this.#view.hasFocus();
    this.#menu = focused && this.#dismissed.menu === undefined ? menu : undefined;
    this.#items = this.#suggestions();
    const hinted = focused && call?.argument && this.#dismissed.call === undefined;
    this.#call = hinted && (this.#items.length === 0 || menu?.kind !== "command") ? call : undefined;

    const unchanged = previous?.id === menu?.id && previous?.target.query === menu?.target.query;
    const kept = unchanged && chosen !== undefined ? indexOfLabel(this.#items, chosen) : NONE;
    this.#steered = kept !== NONE;
    this.#active = this.#steered || menu?.isOffer || this.#items.length === 0 ? kept : 0;

    this.#popover.show(this.#menu, this.#items, this.#call);
    if (!this.#popover.open) return;
    this.#popover.activate(this.#active);
    this.#place();
    this.#popover.reveal(this.#active);
  }

  /** Closes the popover for text that the person did not type, such as a recalled message. */
  dismiss(): void {
    const call = callAtCursor(this.#view.state);
    this.#dismissed = { menu: menuAt(this.#view.state, call, this.#options)?.id, call: call?.position };
    this.update();
  }

  /** Whether it took the key. */
  handleKey(event: KeyboardEvent): boolean {
    if (!this.#popover.open || event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return false;
    const count = this.#items.length;
    if (event.key === "Escape") {
      // The app's own Escape, which may stop a reply or close a dialog, waits for the next press.
      event.stopPropagation();
      if (count > 0) this.#dismissed.menu = this.#menu?.id;
      if (count === 0 || this.#menu?.kind === "value") this.#dismissed.call = this.#call?.position;
      this.update();
      return true;
    }
    if (count === 0) return false;
    const active = this.#active;
    switch (event.key) {
      case "ArrowDown":
        return this.#move((active + 1) % count);
      case "ArrowUp":
        return this.#move(active > 0 ? active - 1 : count <= LONGEST_WRAP ? count - 1 : 0);
      case "PageDown":
        return this.#move(Math.min(active + PAGE_STEP, count - 1));
      case "PageUp":
        return this.#move(Math.max(active - PAGE_STEP, 0));
      case "Tab":
        return this.#pick(Math.max(active, 0));
      case "Enter":
        return active !== NONE && this.#pick(active);
      default:
        return false;
    }
  }

  #suggestions(): Suggestions {
    const menu = this.#menu;
    const last = this.#lookup;
    if (last && last.id === menu?.id && last.query === menu.target.query) return last.answer;
    last?.request.abort();
    this.#lookup = undefined;
    if (typeof menu?.items !== "function") return menu?.items ?? [];

    const { id, target } = menu;
    const answer = last?.id === id ? narrow(last.answer, target.query) : [];
    const lookup = (this.#lookup = { id, query: target.query, request: new AbortController(), answer });
    void menu
      .items(lookup.request.signal)
      // Suggestions are a convenience: without them the text can still be typed and sent.
      .catch(() => [])
      .then((found) => {
        if (lookup.request.signal.aborted) return;
        lookup.answer = found;
        this.update();
      });
    return answer;
  }

  #steer(index: number): void {
    this.#active = index;
    this.#steered = true;
    this.#popover.activate(index);
  }

  #move(index: number): true {
    this.#steer(index);
    this.#popover.reveal(index);
    return true;
  }

  #pick(index: number): true {
    this.#view.dispatch(pick(this.#view.state, this.#menu!.target, this.#items.at(index)!.content()));
    return true;
  }

  #place(): void {
    if (!this.#popover.open) return;
    const view = this.#view;
    const token = this.#items.length > 0 ? this.#menu!.target.from : this.#call!.position;
    const start = view.coordsAtPos(token, 1);
    const box = view.dom.getBoundingClientRect();
    // A list keeps close to its token in a tall draft. Otherwise the popover stays clear of the text.
    const near = (edge: number, line: number): number =>
      this.#items.length > 0 && Math.abs(edge - line) > NEAR_EDGE_PX ? Math.min(Math.max(line, box.top), box.bottom) : edge;
    this.#popover.place({ left: start.left, top: near(box.top, start.top), bottom: near(box.bottom, start.bottom) });
  }
}

function indexOfLabel(items: Suggestions, label: string): number {
  for (let index = 0; index < items.length; index++) if (items.at(index)?.label === label) return index;
  return NONE;
}
