// Draws the suggestions and the argument hint. Focus never leaves the editor.

import { helpFor, isTyped, signatureOf } from "./arguments.ts";
import type { Call } from "./cursor.ts";
import { matchedSpans } from "./fuzzy.ts";
import type { Menu, Suggestion, Suggestions } from "./menus.ts";

/** Rows are drawn this many at a time, as the list is scrolled. */
const PAGE = 12;
const GAP = 8;

export interface Anchor {
  left: number;
  top: number;
  bottom: number;
}

export class Popover {
  readonly #editor: HTMLElement;
  readonly #panel: HTMLElement;
  readonly #list: HTMLElement;
  readonly #hint: HTMLElement;
  readonly #status: HTMLElement;
  #items: Suggestions = [];
  #query = "";
  #call?: Call;
  #open = false;

  constructor(editor: HTMLElement, onPick: (index: number) => void, onHover: (index: number) => void) {
    this.#editor = editor;
    // Random, because two copies of this module can share a page.
    const id = `composer-${Math.random().toString(36).slice(2)}`;
    const list = (this.#list = this.#element("div", "composer-list"));
    Object.assign(list, { id: `${id}-list`, role: "listbox", tabIndex: -1, hidden: true });
    this.#hint = Object.assign(this.#element("div", "composer-hint"), { id: `${id}-hint`, hidden: true });
    this.#status = Object.assign(this.#element("div", "composer-status"), { ariaLive: "polite", ariaAtomic: "true" });
    // In the top layer, where no ancestor can clip or displace it.
    this.#panel = Object.assign(this.#element("div", "composer-popover", list, this.#hint), { popover: "manual" });
    editor.after(this.#panel, this.#status);
    editor.setAttribute("aria-controls", list.id);
    editor.setAttribute("aria-expanded", "false");

    const withRow = (act: (index: number) => void) => (event: Event) => {
      const row = (event.target as Element).closest<HTMLElement>("[role=option]");
      if (row) act(Number(row.ariaPosInSet) - 1);
    };
    this.#panel.addEventListener("mousedown", (event) => event.preventDefault());
    list.addEventListener("click", withRow(onPick));
    // A list that opens or scrolls under a resting pointer must not change what Enter picks.
    list.addEventListener("mousemove", (event) => {
      if (event.movementX || event.movementY) withRow(onHover)(event);
    });
    list.addEventListener("scroll", () => {
      if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) this.#drawUpTo(list.childElementCount + PAGE);
    });
  }

  show(menu: Menu | undefined, items: Suggestions, call: Call | undefined): void {
    const listed = items.length > 0;
    if (!listed && !call && !this.#open) return;
    this.#items = items;
    this.#query = menu?.target.query ?? "";
    this.#list.replaceChildren();
    this.#drawUpTo(PAGE);
    this.#list.hidden = !listed;
    this.#list.ariaLabel = menu?.label ?? null;
    this.#panel.dataset.kind = listed ? menu?.kind : "hint";
    this.#editor.setAttribute("aria-expanded", String(listed));
    this.#editor.removeAttribute("aria-activedescendant");
    this.#drawHint(call);

    const count = listed ? `${items.length} ${items.length === 1 ? "suggestion" : "suggestions"}` : "";
    const argument = call?.argument && `${call.argument.name}, ${call.argument.required ? "required" : "optional"}`;
    const status = [argument, call?.argument && helpFor(call.argument), count].filter(Boolean).join(". ");
    if (this.#status.textContent !== status) this.#status.textContent = status;

    this.#open = listed || call !== undefined;
    if (this.#panel.isConnected) this.#panel.togglePopover(this.#open);
  }

  get open(): boolean {
    return this.#open;
  }

  activate(index: number): void {
    this.#drawUpTo(index + 2);
    const previous = this.#list.querySelector("[aria-selected=true]");
    if (previous) previous.ariaSelected = "false";
    const row = this.#list.children[index];
    if (!row) return;
    row.ariaSelected = "true";
    this.#editor.setAttribute("aria-activedescendant", row.id);
  }

  /** Scrolls the list alone; `scrollIntoView` could move the page around an iframe too. */
  reveal(index: number): void {
    const list = this.#list;
    const row = list.children[index] as HTMLElement | undefined;
    const latest = row ? row.offsetTop - GAP : 0;
    const earliest = row ? row.offsetTop + row.offsetHeight + GAP - list.clientHeight : 0;
    list.scrollTop = Math.min(latest, Math.max(earliest, list.scrollTop));
  }

  /** Above the anchor if there is room, and within what a phone's keyboard leaves of the window. */
  place(anchor: Anchor): void {
    const { offsetLeft, offsetTop, width, height } = this.#editor.ownerDocument.defaultView!.visualViewport!;
    const above = anchor.top - offsetTop - 2 * GAP;
    const below = offsetTop + height - anchor.bottom - 2 * GAP;
    const { style } = this.#panel;
    // The side depends on the room and not on the rows, so the list does not jump as it is filtered.
    const goesAbove = above >= Math.min(below, this.#list.hidden ? 80 : 240);
    style.maxWidth = `${width - 2 * GAP}px`;
    style.maxHeight = `${Math.min(goesAbove ? above : below, height - 2 * GAP)}px`;
    const { offsetWidth, offsetHeight } = this.#panel;
    const x = within(anchor.left - 14, offsetLeft + GAP, offsetLeft + width - GAP - offsetWidth);
    const wanted = goesAbove ? anchor.top - GAP - offsetHeight : anchor.bottom + GAP;
    const y = within(wanted, offsetTop + GAP, offsetTop + height - GAP - offsetHeight);
    style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
  }

  #drawUpTo(count: number): void {
    for (let index = this.#list.childElementCount; index < Math.min(count, this.#items.length); index++) {
      this.#list.append(this.#row(this.#items.at(index)!, index));
    }
  }

  #row({ label, note, detail }: Suggestion, index: number): HTMLElement {
    const name = this.#marked(label, true);
    const row = this.#element("div", "composer-option", this.#element("span", "composer-option-label", ...name));
    if (note) row.append(" ", this.#element("span", "composer-option-note", note));
    // A description is marked only when it is the reason for the match.
    const described = detail && (name.length > 1 ? [detail] : this.#marked(detail, false));
    if (described) row.append(" ", this.#element("span", "composer-option-detail", ...described));
    return Object.assign(row, {
      // A screen reader speaks when the id changes, so a new first row needs a new one.
      id: `${this.#list.id}-${index}-${label.replace(/\W/g, "")}`,
      role: "option",
      ariaSelected: "false",
      ariaPosInSet: String(index + 1),
      ariaSetSize: String(this.#items.length),
    });
  }

  #marked(text: string, scattered: boolean): (Node | string)[] {
    let done = 0;
    const parts = matchedSpans(text, this.#query, scattered).flatMap(({ start, end }) => {
      const before = text.slice(done, start);
      done = end;
      return [before, this.#element("span", "composer-match", text.slice(start, end))];
    });
    return [...parts, text.slice(done)];
  }

  #drawHint(call: Call | undefined): void {
    if (call?.command === this.#call?.command && call?.argument === this.#call?.argument) return;
    this.#call = call;
    this.#hint.hidden = !call;
    if (!call) return this.#editor.removeAttribute("aria-describedby");
    const signature = this.#element("div", "composer-signature", `/${call.command.name}`);
    for (const argument of call.command.arguments) {
      const current = argument === call.argument;
      if (!current && !isTyped(argument)) continue;
      const part = this.#element("span", "composer-argument", signatureOf(argument));
      signature.append(" ", Object.assign(part, { ariaCurrent: current ? "true" : null }));
    }
    const help = call.argument && helpFor(call.argument);
    this.#hint.replaceChildren(signature, ...(help ? [this.#element("div", "composer-help", help)] : []));
    this.#editor.setAttribute("aria-describedby", this.#hint.id);
  }

  #element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
    const element = this.#editor.ownerDocument.createElement(tag);
    element.className = className;
    element.append(...children);
    return element;
  }
}

function within(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(value, most));
}
