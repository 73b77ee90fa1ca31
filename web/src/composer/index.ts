// The message editor. It needs no framework, and any number of them can share a page.

import "./composer.css";
import { EditorView } from "prosemirror-view";
import type { ComposerInput } from "../generated/protocol.ts";
import { Catalog, catalogOf, setCatalog } from "./catalog.ts";
import { clipboardProps } from "./clipboard.ts";
import { Draft, hasDraft } from "./drafts.ts";
import { createState, replaceAll, restore } from "./editing.ts";
import { Mentions } from "./mentions.ts";
import { Recall } from "./recall.ts";
import { clearSelected, replaceSelected } from "./replacing.ts";
import { deserialize, serialize, Source } from "./source.ts";
import { Suggester } from "./suggest.ts";
import type { Composer, ComposerOptions } from "./types.ts";

export { forgetDrafts } from "./drafts.ts";
export type { Composer, ComposerOptions, Reference } from "./types.ts";

const EMPTY = deserialize({ source: "" });

export function createComposer(parent: HTMLElement, options: ComposerOptions): Composer {
  const document = parent.ownerDocument;
  const page = document.defaultView!;
  const root = parent.appendChild(Object.assign(document.createElement("div"), { className: "composer-root" }));
  const lifetime = new AbortController();
  const { signal } = lifetime;
  // A phone's keyboard has no Shift+Enter, so there Enter makes a line and the app's button sends.
  const touchOnly = page.matchMedia("(hover: none) and (pointer: coarse)");
  let opened = false;

  const initial = options.draftKey !== undefined && hasDraft(options.draftKey) ? undefined : options.initial;
  const clipboard = clipboardProps(options);
  const view: EditorView = new EditorView(root, {
    ...clipboard,
    handleDOMEvents: { ...clipboard.handleDOMEvents, beforeinput: replaceSelected, compositionstart: clearSelected },
    state: createState(initial ? deserialize(initial) : EMPTY, new Catalog(options.commands)),
    attributes: ({ doc }) => ({
      class: "composer-editor",
      role: "combobox",
      "aria-label": options.label,
      "aria-haspopup": "listbox",
      "aria-autocomplete": "list",
      enterkeyhint: touchOnly.matches ? "enter" : "send",
      dir: "auto",
      ...(Source.of(doc).text ? {} : { "data-placeholder": options.placeholder }),
    }),
    handleKeyDown: (_, event) => handleKey(event),
    dispatchTransaction(tr) {
      if (signal.aborted) return;
      const before = view.state;
      view.updateState(before.apply(tr));
      suggester.update(tr);
      mentions.update(before, tr);
      if (tr.docChanged) changed();
    },
  });
  const suggester = new Suggester(view, options, signal);
  const mentions = new Mentions(view, options, signal);
  const recall = new Recall(() => options.history?.() ?? []);
  const blank = (): boolean => Source.of(view.state.doc).blank;
  const content = (): ComposerInput | undefined => (blank() ? undefined : serialize(view.state.doc));
  const draft = options.draftKey === undefined ? undefined : new Draft(options.draftKey, { content, restore: putBack });

  // Deferred, so that the app has this function's result by the time it is called.
  if (draft?.open()) queueMicrotask(() => signal.aborted || options.onChange?.(blank()));
  const first = view.state.doc;
  opened = true;
  page.addEventListener("pagehide", () => draft?.flush(), { signal });
  document.addEventListener("visibilitychange", () => draft?.flush(), { signal });

  function changed(): void {
    draft?.changed();
    if (opened) options.onChange?.(blank());
  }

  function putBack(payload: ComposerInput): void {
    if (!payload.source.trim()) return;
    const typing = !blank();
    view.dispatch(restore(view.state, deserialize(payload)));
    // Enter should try again, not pick the command that ends the message.
    if (!typing && opened) suggester.dismiss();
  }

  function handleKey(event: KeyboardEvent): boolean {
    if (event.isComposing || event.keyCode === 229) return false;
    if (suggester.handleKey(event)) return true;
    if (event.shiftKey || event.altKey) return false;
    const modified = event.ctrlKey || event.metaKey;
    if (event.key === "Enter" && (modified || !touchOnly.matches)) {
      // An Enter that is held a little too long picks, and must not go on to send.
      if (!event.repeat) submit();
      return true;
    }
    const direction = event.key === "ArrowUp" ? "up" : event.key === "ArrowDown" ? "down" : undefined;
    if (modified || !direction || !recall.step(view, direction)) return false;
    suggester.dismiss();
    return true;
  }

  function submit(): void {
    if (signal.aborted) return;
    const payload = content() ?? (options.canSubmitEmpty?.() ? serialize(EMPTY) : undefined);
    if (!payload) return;
    view.updateState(createState(EMPTY, catalogOf(view.state)));
    mentions.reset();
    suggester.update();
    changed();
    void send(payload);
  }

  async function send(payload: ComposerInput): Promise<void> {
    const settle = draft?.hold(payload) ?? ((arrived: boolean) => arrived || signal.aborted || putBack(payload));
    try {
      await options.onSubmit(payload);
    } catch {
      // The app, which knows the cause, reports it.
      settle(false);
      return;
    }
    settle(true);
  }

  return {
    setCommands: (commands) => view.dispatch(setCatalog(view.state, new Catalog(commands))),
    setText: (text) => view.dispatch(replaceAll(view.state, deserialize({ source: text }))),
    restore: putBack,
    focus() {
      if (signal.aborted) return;
      view.focus();
      // Enter should save what it opened with, not pick the command that ends it.
      if (view.state.doc === first && options.initial) suggester.dismiss();
    },
    submit,
    destroy() {
      if (signal.aborted) return;
      draft?.close();
      lifetime.abort();
      view.destroy();
      root.remove();
    },
  };
}
