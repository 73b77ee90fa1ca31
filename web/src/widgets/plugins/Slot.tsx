import type { JSX } from "preact";
import type { Client } from "../../client/client";
import { extensionsOf } from "../../client/plugins";
import type { SlotName, SlotWidgetInfo } from "../../generated/protocol";
import { Card } from "../../ui/Card";
import { useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { useWidgetHost } from "../context";
import { UiView } from "../ui";
import { ModuleView } from "./ModuleView";
import "./Slot.css";

/** What working plugins put in a slot for this person. */
export function useSlot(client: Client, name: SlotName): SlotWidgetInfo[] {
  return useStore(extensionsOf(client)).value?.slots.filter(({ slot }) => slot === name) ?? [];
}

/** A card for each widget in a slot, or nothing. It needs a `WidgetContext` around it. */
export function Slot({ name }: { name: SlotName }): JSX.Element | null {
  const widgets = useSlot(useWidgetHost().client, name);
  if (widgets.length === 0) return null;
  return (
    <div class="slot" data-slot={name}>
      {widgets.map((widget) => (
        <Card key={`${widget.plugin}/${widget.id}`} title={widget.title}>
          <SlotWidget widget={widget} />
        </Card>
      ))}
    </div>
  );
}

export function SlotWidget({ widget }: { widget: SlotWidgetInfo }): JSX.Element {
  const host = useWidgetHost();
  const draftKey = `slot/${host.me.id}/${widget.slot}/${widget.plugin}/${widget.id}`;
  if (widget.spec) return <UiView spec={widget.spec} actions={host} draftKey={draftKey} />;
  const fallback = <Notice>{widget.title} can’t be shown.</Notice>;
  return <ModuleView module={widget.module!} data={widget.data ?? null} fallback={fallback} />;
}
