import type { JSX } from "preact";
import type { PluginStatus } from "../../generated/protocol";
import { CopyButton } from "../../ui/CopyButton";
import { Icon } from "../../ui/Icon";

const ICONS = { ok: "check", info: "info", error: "alert" } as const;

/** It stays in the page while empty, so that a screen reader announces what arrives. */
export function StatusLine({ status }: { status?: PluginStatus }): JSX.Element {
  return (
    <div class="status-line" role="status" data-level={status?.level}>
      {status && <Icon name={ICONS[status.level]} />}
      {status && <p>{status.message}</p>}
      {status?.code && (
        <span class="status-code">
          <code>{status.code}</code>
          <CopyButton label="Copy the code" text={() => status.code!} />
        </span>
      )}
    </div>
  );
}
