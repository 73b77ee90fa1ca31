import { type EditorState, Plugin, PluginKey, type Transaction } from "prosemirror-state";
import type { SlashCommand } from "../generated/protocol.ts";
import { Finder } from "./fuzzy.ts";

/** The commands on offer. */
export class Catalog {
  readonly #byName: Map<string, SlashCommand>;
  readonly #finder: Finder<SlashCommand>;

  constructor(commands: readonly SlashCommand[]) {
    this.#byName = new Map(commands.map((command) => [command.name, command]));
    this.#finder = new Finder([...this.#byName.values()], (command) => [command.name, command.description]);
  }

  get(name: string): SlashCommand | undefined {
    return this.#byName.get(name);
  }

  search(query: string): SlashCommand[] {
    return this.#finder.search(query.replaceAll("_", "-"));
  }
}

const key = new PluginKey<Catalog>("catalog");

export function catalogPlugin(catalog: Catalog): Plugin<Catalog> {
  return new Plugin({ key, state: { init: () => catalog, apply: (tr, current) => tr.getMeta(key) ?? current } });
}

export function catalogOf(state: EditorState): Catalog {
  return key.getState(state)!;
}

export function setCatalog(state: EditorState, catalog: Catalog): Transaction {
  return state.tr.setMeta(key, catalog);
}
