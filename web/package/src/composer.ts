// The composer, with its box and its button. It works with a conversation, or with no server at all.

import { messageOf } from "../../src/client/api";
import type { Conversation } from "../../src/client/conversation";
import { type Composer, createComposer } from "../../src/composer";
import type { ComposerOptions as EditorOptions } from "../../src/composer/types";
import type { ComposerInput, SlashCommand } from "../../src/generated/protocol";
import "../../src/ui/Button.css";
import "../../src/ui/Icon.css";
import "../../src/ui/Notice.css";
import "../../src/chat/ComposerBox.css";
import { link, type Link } from "./link";
import { prefills } from "./prefill";
import { type Mounted, mountView, type ViewOptions } from "./view";

export interface ComposerOptions extends ViewOptions, Partial<Omit<EditorOptions, "onSubmit" | "commands">> {
  /** What `/` offers. Each needs only a name. */
  commands?: readonly (Pick<SlashCommand, "name"> & Partial<SlashCommand>)[];
  /** Gives the commands, completions, history and draft key, and takes the messages. Other options win over it. */
  conversation?: Conversation;
  /** The editor clears at once. An error is shown, and puts the message back. */
  onSubmit?(payload: ComposerInput): unknown;
}

export interface MountedComposer extends Mounted<ComposerOptions> {
  /** Replaces the text. Undo brings back what was there. */
  setText(text: string): void;
  focus(): void;
  submit(): void;
}

const DEFAULTS = { label: "Message", placeholder: "Message, or / for commands", commands: [] };

const COMPLETED = new WeakMap<object, SlashCommand[]>();

/** The same list gives the same result, so that the editor can tell when it has changed. */
function completed(commands: NonNullable<ComposerOptions["commands"]>): SlashCommand[] {
  const blank = { description: "", arguments: [], source: "static" as const, owner: "" };
  const whole = COMPLETED.get(commands) ?? commands.map((command) => Object.assign({}, blank, command));
  COMPLETED.set(commands, whole);
  return whole;
}

export function mountComposer(element: Element, options: ComposerOptions): MountedComposer {
  let box!: Box;
  const mounted = mountView(element, "composer", options, (root) => (box = new Box(root)));
  return {
    ...mounted,
    setText: (text) => box.editor?.setText(text),
    focus: () => box.editor?.focus(),
    submit: () => box.editor?.submit(),
  };
}

class Box {
  editor?: Composer;

  private readonly notice: HTMLElement;
  private readonly slot: HTMLElement;
  private readonly button = sendButton();
  /** The editor reads this as it goes, so a changed option needs no new editor. */
  private current = {} as EditorOptions;
  private given: ComposerOptions = {};
  private link?: Link;
  private empty = true;

  constructor(root: HTMLElement) {
    this.notice = Object.assign(part(root, "notice"), { role: "alert" });
    this.notice.dataset.tone = "danger";
    const box = part(root, "composer-box");
    this.slot = part(box, "composer-box-editor");
    box.append(this.button);
    this.button.addEventListener("click", () => {
      this.editor?.submit();
      this.editor?.focus();
    });
  }

  draw(options: ComposerOptions): void {
    const { conversation, draftKey } = options;
    if (conversation !== this.given.conversation || draftKey !== this.given.draftKey) this.erase();
    this.given = options;
    if (this.editor) return this.refresh();

    this.link = conversation && link(conversation, () => this.refresh());
    this.empty = !options.initial?.source.trim();
    this.configure();
    const editor = (this.editor = createComposer(this.slot, this.current));
    if (conversation) {
      prefills.set(conversation, (text) => {
        editor.setText(text);
        editor.focus();
      });
    }
    this.refresh();
  }

  erase(): void {
    if (this.given.conversation) prefills.delete(this.given.conversation);
    this.link?.close();
    this.editor?.destroy();
    this.editor = undefined;
    this.current = {} as EditorOptions;
    this.notice.textContent = "";
  }

  private refresh(): void {
    const { commands, label, placeholder } = this.current;
    this.configure();
    const now = this.current;
    if (now.commands !== commands || now.label !== label || now.placeholder !== placeholder) {
      this.editor?.setCommands(now.commands);
    }
    const refused = this.link?.takeRefused();
    if (!refused) return;
    this.notice.textContent = `Not sent: ${refused.error}`;
    this.editor?.restore(refused.payload);
  }

  private configure(): void {
    const defined = Object.entries(this.given).filter(([, value]) => value !== undefined);
    const chosen: ComposerOptions = { ...DEFAULTS, ...this.link?.options(), ...Object.fromEntries(defined) };
    const enable = (): void => void (this.button.disabled = this.empty && !chosen.canSubmitEmpty?.());
    Object.assign(this.current, this.given, chosen, {
      commands: completed(chosen.commands ?? DEFAULTS.commands),
      onChange: (empty: boolean) => {
        this.empty = empty;
        enable();
        chosen.onChange?.(empty);
      },
      onSubmit: async (payload: ComposerInput) => {
        this.notice.textContent = "";
        try {
          if (!chosen.onSubmit) throw new TypeError("The composer has neither `conversation` nor `onSubmit`.");
          await chosen.onSubmit(payload);
        } catch (error) {
          this.notice.textContent = `Not sent: ${messageOf(error)}`;
          throw error;
        }
      },
    });
    enable();
  }
}

function part(parent: Element, className: string): HTMLElement {
  return parent.appendChild(Object.assign(document.createElement("div"), { className }));
}

function sendButton(): HTMLButtonElement {
  const button = document.createElement("button");
  Object.assign(button, { type: "button", className: "button button-icon", title: "Send", ariaLabel: "Send" });
  button.dataset.variant = "primary";
  const draw = (parent: Element, tag: string, attributes: Record<string, string>): Element => {
    const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    return shape;
  };
  const icon = draw(button, "svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" });
  draw(icon, "path", { d: "M10 16V4M5 9l5-5 5 5" });
  return button;
}
