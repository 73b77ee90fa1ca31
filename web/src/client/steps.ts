// Places a conversation's steps among its messages.

import type { StepRow, Usage } from "../generated/protocol";
import type { Stored } from "./fold";

export type Step = Stored<StepRow>;

/** The name that the agent loop gives a model call's step. */
export const MODEL_STEP = "model";

export function isModelStep({ value }: Step): boolean {
  return value.detail ? value.detail.kind === "model" : value.name === MODEL_STEP;
}

/** Of steps in order, those that began after `from` and before `to`. */
export function stepsBetween(steps: Step[], from: number, to: number): Step[] {
  return steps.slice(firstAfter(steps, from), firstAfter(steps, to));
}

function firstAfter(steps: Step[], order: number): number {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle]!.order > order) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The tokens of all the model calls among the steps, if their providers counted any. */
export function usageOf(steps: Step[]): Usage | undefined {
  const counts = steps.flatMap(({ value: { detail } }) => (detail?.kind === "model" && detail.usage) || []);
  const sum = (part: keyof Usage): number => counts.reduce((total, usage) => total + usage[part], 0);
  return counts.length > 0 ? { input: sum("input"), output: sum("output"), cached: sum("cached") } : undefined;
}

export function describeUsage({ input, output, cached }: Usage): string {
  const fromCache = cached > 0 ? ` (${cached.toLocaleString()} cached)` : "";
  return `${input.toLocaleString()} tokens in${fromCache}, ${output.toLocaleString()} out`;
}
