import type { ChoiceOption, ComposerInput, Reference, SlashCommand } from "../generated/protocol.ts";

export type { Reference };

export interface ComposerOptions {
  placeholder: string;
  /** The editor's name for screen readers. */
  label: string;
  commands: SlashCommand[];
  /** What it opens with, unless there is a draft. */
  initial?: ComposerInput;
  /** Keeps the draft in this browser under this key. */
  draftKey?: string;
  /** What the up arrow recalls, oldest first. */
  history?(): ComposerInput[];
  /** The editor clears at once. A rejection puts the message back, ahead of whatever was typed since. */
  onSubmit(payload: ComposerInput): Promise<void>;
  /** Called with each edit, and once just after a stored draft is opened. White space counts as empty. */
  onChange?(empty: boolean): void;
  /** Completes `@`, best first. */
  references?(query: string, signal: AbortSignal): Promise<Reference[]>;
  /** Completes an argument that has no `options`. */
  completeArgument?(command: string, argument: string, prefix: string, signal: AbortSignal): Promise<ChoiceOption[]>;
  /** Takes pasted and dropped files. */
  onFiles?(files: File[]): void;
  /** Whether a message without text can be sent, as when files are attached. */
  canSubmitEmpty?(): boolean;
}

export interface Composer {
  setCommands(commands: SlashCommand[]): void;
  /** Replaces the text. Undo brings back what was there. */
  setText(text: string): void;
  /** Puts a message that was not sent back, ahead of whatever was typed since. */
  restore(payload: ComposerInput): void;
  focus(): void;
  submit(): void;
  destroy(): void;
}
