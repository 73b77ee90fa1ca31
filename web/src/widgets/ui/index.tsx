// Generated UI is rare and for admins only, so all but this file loads on first use.

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { Store } from "../../client/store";
import { useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { useWidgetHost } from "../context";
import type { WidgetProps } from "../registry";
import type { Tree, UiViewProps } from "./Tree";

const renderer = new Store<{ Tree?: typeof Tree; failed?: true }>({});

/** Draws a spec that the server has checked. It needs no context, so it works outside a conversation too. */
export function UiView(props: UiViewProps): JSX.Element {
  const loaded = useStore(renderer);
  useEffect(() => {
    if (loaded.Tree) return;
    import("./Tree").then((module) => renderer.set(module)).catch(() => renderer.set({ failed: true }));
  }, []);
  if (loaded.Tree) return <loaded.Tree {...props} />;
  return <Notice>{loaded.failed ? "This view didn’t load. Reload the page to try again." : "Loading…"}</Notice>;
}

export function UiWidget({ segment, draftKey }: WidgetProps<"ui">): JSX.Element {
  return <UiView spec={segment.spec} proposed={segment.proposed} draftKey={draftKey} actions={useWidgetHost()} />;
}
