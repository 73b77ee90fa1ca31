import type { JSX } from "preact";
import { extensionsOf } from "../../client/plugins";
import { useStore } from "../../ui/hooks";
import { useWidgetHost } from "../context";
import { PlainText } from "../markdown/Markdown";
import type { WidgetProps } from "../registry";
import { ModuleView } from "./ModuleView";

/** A plugin's kind of widget, drawn by the plugin's own module while that plugin is on. */
export function PluginWidget({ segment }: WidgetProps<"plugin">): JSX.Element {
  const widgets = useStore(extensionsOf(useWidgetHost().client)).value?.widgets ?? {};
  const fallback = <PlainText text={segment.fallback} />;
  if (!Object.hasOwn(widgets, segment.widget)) return fallback;
  return <ModuleView module={widgets[segment.widget]!} data={segment.data} fallback={fallback} />;
}
