import type {
  ChoiceOption,
  Completions,
  Extensions,
  PluginInfo,
  PluginList,
  PluginPatch,
  PluginTest,
  TestResult,
} from "../generated/protocol";
import { type Address, entityPath } from "./api";
import type { Client } from "./client";
import { shared } from "./followed";

/** For the owner only. */
export const pluginsOf = shared<PluginList>("plugins");
export const extensionsOf = shared<Extensions>("extensions");

/** Resolves once every card of this tab shows the change. */
export async function updatePlugin(client: Client, id: string, patch: PluginPatch): Promise<void> {
  await client.api.call<PluginInfo>("PUT", `/plugins/${id}`, patch);
  await pluginsOf(client).reread();
}

export function testPlugin(client: Client, id: string, request: PluginTest): Promise<TestResult> {
  return client.api.call("POST", `/plugins/${id}/test`, request);
}

export async function completions(
  client: Client,
  address: Address,
  query: Record<"command" | "argument" | "prefix", string>,
  signal: AbortSignal,
): Promise<ChoiceOption[]> {
  const path = `${entityPath(address, "completions")}?${new URLSearchParams(query)}`;
  const found: Completions = await (await client.api.fetch(path, { signal })).json();
  return found.options;
}
