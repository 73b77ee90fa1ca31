import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../client/api";
import type { Client, Me } from "../client/client";
import { coalesced } from "../client/tasks";
import { describeMoment } from "../client/time";
import type { AuditAction, AuditEntry, AuditTrail, SecretInfo, SecretList } from "../generated/protocol";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { ConfirmDialog } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import "./SecretsPanel.css";

const AUDIT_PAGE = 20;

const DEEDS: Record<AuditAction, string> = {
  requested: "Requested",
  link_issued: "Entry link made",
  cancelled: "Request cancelled",
  expired: "Expired",
  stored: "Stored",
  named: "Named",
  read: "Used",
  refreshed: "Sign-in renewed",
  granted: "Granted",
  grant_revoked: "Grant ended",
  revoked: "Revoked",
};

/** A secret to erase or, with `entity`, a grant of it to end. */
interface Doomed {
  secret: SecretInfo;
  entity?: string;
}

/** The secrets that the person manages, and what was done with them. It follows changes live. */
export function SecretsPanel({ client, me }: { client: Client; me: Me }): JSX.Element | null {
  const [limit, setLimit] = useState(AUDIT_PAGE);
  const [read, setRead] = useState<SecretList & AuditTrail & { limit: number }>();
  const [error, setError] = useState<string>();
  const [doomed, setDoomed] = useState<Doomed>();
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const reread = coalesced(async () => {
      try {
        const [secrets, trail] = await Promise.all([
          client.api.call<SecretList>("GET", "/secrets"),
          client.api.call<AuditTrail>("GET", `/secrets/audit?limit=${limit}`),
        ]);
        setRead({ ...secrets, ...trail, limit });
        setError(undefined);
      } catch (failure) {
        setError(messageOf(failure));
      }
    });
    void reread();
    return client.onChange("secrets", () => void reread());
  }, [client, limit]);

  if (!read) return error ? <Notice tone="danger">{error}</Notice> : null;
  const when = (at: number): string => describeMoment(at, me.timeZone);
  const revoke = async ({ secret, entity }: Doomed): Promise<void> => {
    const query = new URLSearchParams({ name: secret.name, installation: String(secret.holder === "installation") });
    if (entity) query.set("entity", entity);
    await client.api.call("DELETE", `/secrets${entity ? "/grants" : ""}?${query}`);
    // The button that opened the dialog is about to go.
    requestAnimationFrame(() => list.current?.focus());
  };
  return (
    <>
      {error && <Notice tone="danger">{error}</Notice>}
      <Card title="Secrets" description="Stored encrypted, and never shown again. To add one, send the assistant /secret.">
        <div ref={list} class="secret-rows" tabIndex={-1}>
          {read.secrets.length === 0 && <p class="secret-facts">You have no secrets.</p>}
          {read.secrets.map((secret) => (
            <SecretRow key={JSON.stringify([secret.holder, secret.name])} {...{ secret, when }} onRevoke={setDoomed} />
          ))}
        </div>
      </Card>
      {read.entries.length > 0 && (
        <Card
          title="Audit trail"
          actions={read.entries.length === read.limit && <Button onClick={() => setLimit(limit * 5)}>Show more</Button>}
        >
          <ol class="secret-rows">
            {read.entries.map((entry, index) => (
              <AuditRow key={index} entry={entry} when={when} />
            ))}
          </ol>
        </Card>
      )}
      {doomed && (
        <ConfirmDialog
          title={doomed.entity ? `End this grant of ${doomed.secret.name}?` : `Revoke ${doomed.secret.name}?`}
          description={
            doomed.entity
              ? `${doomed.entity} will no longer be able to read it.`
              : "It is erased here for good. It stays valid wherever it was issued."
          }
          confirmLabel={doomed.entity ? "End grant" : "Revoke"}
          dangerous
          onConfirm={() => revoke(doomed)}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </>
  );
}

interface SecretRowProps {
  secret: SecretInfo;
  when(at: number): string;
  onRevoke(doomed: Doomed): void;
}

function SecretRow({ secret, when, onRevoke }: SecretRowProps): JSX.Element {
  const facts = [
    secret.holder === "installation" && "The installation’s",
    secret.oauth && "Sign-in",
    secret.origin && `Only for ${secret.origin}`,
    when(secret.updatedAt),
  ];
  return (
    <div class="secret-row">
      <div>
        <code>{secret.name}</code>
        <p class="secret-facts">{facts.filter(Boolean).join(" · ")}</p>
      </div>
      <Button size="small" aria-label={`Revoke ${secret.name}`} onClick={() => onRevoke({ secret })}>
        Revoke
      </Button>
      {secret.grants.map(({ entity, expiresAt }) => [
        <p key={entity} class="secret-facts">
          Granted to {entity} · Ends: {when(expiresAt)}
        </p>,
        <Button
          key={`end ${entity}`}
          size="small"
          aria-label={`End grant to ${entity}`}
          onClick={() => onRevoke({ secret, entity })}
        >
          End grant
        </Button>,
      ])}
    </div>
  );
}

function AuditRow({ entry, when }: { entry: AuditEntry; when(at: number): string }): JSX.Element {
  return (
    <li class="secret-row">
      <div>
        {DEEDS[entry.action]}: <code>{entry.name}</code>
        <p class="secret-facts">{[entry.by?.name, entry.entity].filter(Boolean).join(" · ")}</p>
      </div>
      <span class="secret-facts">{when(entry.at)}</span>
    </li>
  );
}
