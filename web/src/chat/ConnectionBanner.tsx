import type { JSX } from "preact";
import type { Live } from "../client/live";
import { Button } from "../ui/Button";
import { useLasting, useStore } from "../ui/hooks";
import "./ConnectionBanner.css";

export function ConnectionBanner({ live }: { live: Live }): JSX.Element {
  const down = useLasting(useStore(live.status) !== "online", 1200);
  return (
    <div role="status">
      {down && (
        <div class="connection-banner">
          <p>
            <strong>{navigator.onLine ? "Reconnecting…" : "You’re offline."}</strong> Messages will go out once the
            server is back.
          </p>
          <Button size="small" onClick={() => live.retryNow()}>
            Try now
          </Button>
        </div>
      )}
    </div>
  );
}
