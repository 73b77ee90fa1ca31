import type { ComponentType } from "preact";
import { Store } from "../client/store";
import type { InteractionRow, Segment } from "../generated/protocol";

export type SegmentOf<Kind extends Segment["kind"]> = Extract<Segment, { kind: Kind }>;

export interface WidgetProps<Kind extends Segment["kind"] = Segment["kind"]> {
  segment: SegmentOf<Kind>;
  /** The stored question, for a segment that has a `key`. */
  interaction?: InteractionRow;
  /** Whether its reply is still arriving. Questions get their keys only after that. */
  streaming: boolean;
  /** Names this segment for as long as its reply exists, so that a draft can be kept under it. */
  draftKey: string;
}

export type Renderers = ReadonlyMap<string, ComponentType<WidgetProps>>;

/** A store, so that replies on screen pick up a renderer that is loaded later. */
export const renderers = new Store<Renderers>(new Map());

/** Sets how a kind of segment is drawn. */
export function registerWidget<Kind extends Segment["kind"]>(
  kind: Kind,
  renderer: ComponentType<WidgetProps<Kind>>,
): void {
  register(kind, renderer);
}

/** Sets how a plugin's own kind is drawn. Without this, the module that the server names for it is used. */
export function registerPluginWidget(widget: string, renderer: ComponentType<WidgetProps<"plugin">>): void {
  register(`plugin:${widget}`, renderer);
}

export function rendererOf(segment: Segment, from: Renderers): ComponentType<WidgetProps> | undefined {
  return (segment.kind === "plugin" ? from.get(`plugin:${segment.widget}`) : undefined) ?? from.get(segment.kind);
}

function register(name: string, renderer: unknown): void {
  renderers.set(new Map(renderers.value).set(name, renderer as ComponentType<WidgetProps>));
}
