import type { ComponentType, JSX } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { addressOf } from "../client/api";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { useStore } from "../ui/hooks";
import type { Host } from "./host";
import type { PanelProps } from "./Panel";
import type { OverlaySession, SignedIn } from "./session";

export function Overlay({ host, session }: { host: Host; session: OverlaySession }): JSX.Element | null {
  const state = useStore(session.state);
  useLayoutEffect(() => {
    if (typeof state === "string") host.report({ ready: false, unread: 0 });
  }, [state]);
  useEffect(() => {
    const closeOnEscape = (event: KeyboardEvent): void => {
      const taken = event.isComposing || document.querySelector("dialog[open]");
      if (event.key === "Escape" && !taken) host.close?.();
    };
    addEventListener("keydown", closeOnEscape);
    return () => removeEventListener("keydown", closeOnEscape);
  }, [host]);

  if (state === "starting") return null;
  if (state !== "signed-out") return <Connected key={state.client.me.value.id} host={host} {...state} />;
  return (
    <main>
      <EmptyState level={1} title="You’re signed out" description="Sign in to Antiphon, then open this again." />
    </main>
  );
}

/** Most visitors never open the chat, so until they do, only what counts unread replies is loaded. */
function Connected({ host, ...signedIn }: SignedIn & { host: Host }): JSX.Element | null {
  const open = useStore(host.open);
  const { entities } = useStore(signedIn.list.view);
  const replies = useStore(signedIn.unread.replies);
  const waiting = (entities ?? []).map(addressOf).filter((address) => replies.has(address));
  useEffect(() => host.report({ ready: true, unread: waiting.length }), [waiting.length]);

  const [loaded, setLoaded] = useState<{ Panel: ComponentType<PanelProps> } | "failed">();
  useLayoutEffect(() => {
    if (open && !loaded) import("./Panel").then(setLoaded, () => setLoaded("failed"));
  }, [open]);
  if (loaded !== "failed")
    return loaded && entities ? <loaded.Panel host={host} waiting={waiting} {...signedIn} /> : null;
  return (
    <main>
      <EmptyState level={1} title="The chat didn’t load" description="Check your connection.">
        <Button onClick={() => location.reload()}>Try again</Button>
        {host.close && <Button onClick={host.close}>Close</Button>}
      </EmptyState>
    </main>
  );
}
