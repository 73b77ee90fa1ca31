import type { EntityInfo } from "../generated/protocol";

export function agentName(type: string): string {
  return type.charAt(0).toUpperCase() + type.slice(1).replaceAll(/[-_]/g, " ");
}

/** Not every agent gives its conversations titles. */
export function nameOf({ title, type }: Pick<EntityInfo, "title" | "type">): string {
  return title || agentName(type);
}
