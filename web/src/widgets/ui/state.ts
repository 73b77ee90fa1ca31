// The values behind a spec's inputs, and the messages that are made from them.

import { findCode, findCommands } from "../../composer/tokens";
import type { UiProps, UiSpec } from "../../generated/protocol";

export type Scalar = string | number | boolean | null;

/** What the person has entered, by name. A map, because the names come from a model. */
export type Edits = ReadonlyMap<string, Scalar>;

export type InputProps = UiProps["text_input"] & Partial<UiProps["number_input"] & UiProps["select"]>;

const PLACEHOLDER = /\{\{([^{}]*)\}\}/g;

function inputsOf(spec: UiSpec, name: string): { type: string; props: InputProps }[] {
  const inputs = Object.values(spec.elements).filter((element) => element?.props?.bind === name);
  return inputs as { type: string; props: InputProps }[];
}

export function valueOf(spec: UiSpec, edits: Edits, name: string): Scalar {
  return edits.get(name) ?? (spec.state && Object.hasOwn(spec.state, name) ? (spec.state[name] as Scalar) : null);
}

/** A value as it reads in a message or a field. */
export function words(value: Scalar | undefined): string {
  return typeof value === "boolean" ? (value ? "yes" : "no") : String(value ?? "");
}

/** Fills in the placeholders once: what a value holds is never filled in again. */
export function fill(template: string, spec: UiSpec, edits: Edits): string {
  return template.replace(PLACEHOLDER, (_, written: string) => {
    const name = written.trim();
    const value = valueOf(spec, edits, name);
    const isCheckbox = inputsOf(spec, name).some(({ type }) => type === "checkbox");
    return words(isCheckbox ? value === true : value);
  });
}

export function holdsCommand(message: string): boolean {
  return findCommands(message, findCode(message)).length > 0;
}

/** What a number input holds while its text is not a number. The browser does not say what that text is. */
export const UNREADABLE = "NaN";

export function problemWith({ required, min, max }: InputProps, type: string, value: Scalar): string | undefined {
  if (words(value).trim() === "") return required ? "needs a value" : undefined;
  if (type !== "number_input") return undefined;
  const number = Number(value);
  if (Number.isNaN(number)) return "must be a number";
  if (number < (min ?? -Infinity)) return `must be at least ${min}`;
  return number > (max ?? Infinity) ? `must be at most ${max}` : undefined;
}

/** The inputs that keep this message from being sent. */
export function obstacles(template: string, spec: UiSpec, edits: Edits): { name: string; message: string }[] {
  const names = new Set(Array.from(template.matchAll(PLACEHOLDER), (match) => match[1]!.trim()));
  return [...names].flatMap((name) =>
    inputsOf(spec, name).flatMap(({ type, props }) => {
      const problem = problemWith(props, type, valueOf(spec, edits, name));
      return problem ? [{ name, message: `“${props.label}” ${problem}.` }] : [];
    }),
  );
}
