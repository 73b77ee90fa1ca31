import type { ComponentType, JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Button } from "./Button";
import { Notice } from "./Notice";

/** A component whose code is fetched when it is first shown. */
export function deferred<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
): (props: Props) => JSX.Element | null {
  let Loaded: ComponentType<Props> | undefined;
  return (props) => {
    const [status, setStatus] = useState<"loading" | "loaded" | "failed">("loading");
    useLayoutEffect(() => {
      if (Loaded) return;
      load().then(
        (component) => {
          Loaded = component;
          setStatus("loaded");
        },
        () => setStatus("failed"),
      );
    }, []);
    if (Loaded) return <Loaded {...props} />;
    // A browser remembers a failed import, and after an upgrade the file is gone, so only a reload helps.
    const reload = (
      <Button size="small" onClick={() => location.reload()}>
        Reload
      </Button>
    );
    return status === "failed" ? (
      <Notice tone="danger" action={reload}>
        This part of the app didn’t load.
      </Notice>
    ) : null;
  };
}
