import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { UiProps, UiSpec } from "../../generated/protocol";
import type { Edits, Scalar } from "./state";

/** What the renderer of one element gets. */
export interface PartProps<Type extends keyof UiProps> {
  id: string;
  props: UiProps[Type];
  /** Its children, drawn. */
  items: ComponentChildren[];
}

/** What the controls of one spec share. */
export interface Scope {
  spec: UiSpec;
  /** Entered values by name, and open tabs by `#` and their id. */
  edits: Edits;
  edit(name: string, value: Scalar): void;
  /** The names whose inputs have kept a message from being sent, and so show their problems. */
  flagged: ReadonlySet<string>;
  flag(names: string[]): void;
  /** Whether this message would only fill the composer. */
  prefills(message: string): boolean;
  act(message: string): void;
}

export const ScopeContext = createContext<Scope | undefined>(undefined);

export function useScope(): Scope {
  return useContext(ScopeContext)!;
}
