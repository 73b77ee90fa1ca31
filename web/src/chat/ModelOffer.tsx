import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Client } from "../client/client";
import { pluginsOf } from "../client/plugins";
import { Button } from "../ui/Button";
import { useStore } from "../ui/hooks";
import { SettingsCard } from "../widgets/settings";

/** Offers the owner the model's card until a model is set. Once opened, the card stays to show how that went. */
export function ModelOffer({ client }: { client: Client }): JSX.Element | null {
  const model = useStore(pluginsOf(client)).value?.plugins.find(({ id }) => id === "model");
  const [open, setOpen] = useState(false);
  const offer = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void (open && offer.current?.scrollIntoView({ block: "start" })), [open]);
  if (!model || (!open && (model.configured || !model.enabled))) return null;
  return (
    <div ref={offer} class="model-offer" data-open={open || undefined}>
      <div>
        <p>
          {model.configured
            ? "A model is set. Say anything."
            : "Commands work already. To talk in plain words, add a model."}
        </p>
        <Button size="small" aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? "Hide" : "Set up a model"}
        </Button>
      </div>
      {open && <SettingsCard client={client} id="model" />}
    </div>
  );
}
