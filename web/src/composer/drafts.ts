// Unsent text outlives its editor. A draft is in `localStorage`. A message on its way to the server is in the
// tab's `sessionStorage` until it is acknowledged, so that a reload gives it back and other tabs never see it.

import { holdsKey } from "../client/secrets.ts";
import type { ComposerInput } from "../generated/protocol.ts";

type Area = "localStorage" | "sessionStorage";

const PREFIX = "antiphon.draft.";
const SAVE_DELAY_MS = 250;

/** By key: this page's messages that are on their way, and the editor that a failed one returns to. */
const sending = new Map<string, Set<ComposerInput>>();
const editors = new Map<string, Draft>();

function read(area: Area, key: string): ComposerInput[] {
  try {
    const stored: ComposerInput[] = JSON.parse(window[area].getItem(PREFIX + key) ?? "[]");
    return stored.filter(({ source }) => typeof source === "string");
  } catch {
    return [];
  }
}

function write(area: Area, key: string, payloads: ComposerInput[]): void {
  try {
    // Removed first, so that a draft too large to store does not leave an older one behind.
    window[area].removeItem(PREFIX + key);
    const kept = payloads.filter(({ source }) => !holdsKey(source));
    if (kept.length > 0) window[area].setItem(PREFIX + key, JSON.stringify(kept));
  } catch {
    // Storage is full, or blocked as it can be in an iframe. The text is still in the editor.
  }
}

/** Erases the drafts under a key and `key/…`, as when its conversation is deleted, or without a key all, as on signing out. */
export function forgetDrafts(key?: string): void {
  const covers = (each: string): boolean => key === undefined || each === key || each.startsWith(`${key}/`);
  for (const [each, draft] of editors) if (covers(each)) draft.cancelSave();
  for (const area of ["localStorage", "sessionStorage"] as const) {
    try {
      const names = Object.keys(window[area]).filter((name) => name.startsWith(PREFIX));
      for (const name of names) if (covers(name.slice(PREFIX.length))) window[area].removeItem(name);
    } catch {
      // Blocked storage holds nothing.
    }
  }
}

export function hasDraft(key: string): boolean {
  return read("localStorage", key).length + read("sessionStorage", key).length > 0;
}

export interface DraftEditor {
  /** Absent if it is blank. */
  content(): ComposerInput | undefined;
  restore(payload: ComposerInput): void;
}

export class Draft {
  readonly #key: string;
  readonly #editor: DraftEditor;
  #timer?: ReturnType<typeof setTimeout>;
  #closed = false;

  constructor(key: string, editor: DraftEditor) {
    this.#key = key;
    this.#editor = editor;
  }

  /** Fills the editor with what was left unsent, and returns whether there was any. */
  open(): boolean {
    const key = this.#key;
    editors.get(key)?.flush();
    editors.set(key, this);
    const unconfirmed = sending.has(key) ? [] : read("sessionStorage", key);
    const unsent = [...unconfirmed, ...read("localStorage", key)];
    for (const payload of unsent.toReversed()) this.#editor.restore(payload);
    this.cancelSave();
    if (unconfirmed.length > 0) {
      this.#save();
      write("sessionStorage", key, []);
    }
    return unsent.length > 0;
  }

  changed(): void {
    this.#timer ??= setTimeout(() => this.#save(), SAVE_DELAY_MS);
  }

  /** Writes only after an edit, so that an idle tab never overwrites a busy one's draft. */
  flush(): void {
    if (this.#timer !== undefined) this.#save();
  }

  cancelSave(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** Holds a message while it is sent. Call the result with whether it arrived. */
  hold(payload: ComposerInput): (arrived: boolean) => void {
    const key = this.#key;
    const held = sending.get(key) ?? new Set();
    sending.set(key, held.add(payload));
    write("sessionStorage", key, [...held]);
    this.#save();
    return (arrived) => {
      if (!arrived) this.#giveBack(payload);
      held.delete(payload);
      if (held.size === 0) sending.delete(key);
      write("sessionStorage", key, [...held]);
    };
  }

  close(): void {
    this.flush();
    this.#closed = true;
    if (editors.get(this.#key) === this) editors.delete(this.#key);
  }

  #giveBack(payload: ComposerInput): void {
    const draft = this.#closed ? editors.get(this.#key) : this;
    if (!draft) return write("localStorage", this.#key, [payload, ...read("localStorage", this.#key)]);
    draft.#editor.restore(payload);
    draft.#save();
  }

  #save(): void {
    this.cancelSave();
    const content = this.#editor.content();
    write("localStorage", this.#key, content ? [content] : []);
  }
}
