// Who can use a platform's bot: the caller's own pairing code, and for the owner everyone else.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { shared } from "../../client/followed";
import type { Account, PairingCode, PairingDecision, PairingList, Pairings } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { CopyButton } from "../../ui/CopyButton";
import { useAction, useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { type CardProps, Row, Rows } from "./parts";

const pairingsOf = shared<PairingList>("pairing");

/** Part of a plugin's card. It shows nothing unless the plugin is a bot that has connected. */
export function PluginPairing({ client, id }: CardProps & { id: string }): JSX.Element | null {
  const platform = useStore(pairingsOf(client)).value?.platforms.find((it) => it.id === id);
  return platform ? <Pairing client={client} platform={platform} /> : null;
}

export function ChatAccounts({ client }: CardProps): JSX.Element {
  const { value, error } = useStore(pairingsOf(client));
  return (
    <>
      {error && <Notice tone="danger">{error}</Notice>}
      {value?.platforms.length === 0 && (
        <Card title="Chat accounts" description="No bot is connected. Bots are set up in the owner’s settings, under Plugins." />
      )}
      {value?.platforms.map((platform) => (
        <Card key={platform.id} title={platform.name} description="A paired account speaks to the bot as its person.">
          <Pairing client={client} platform={platform} />
        </Card>
      ))}
    </>
  );
}

/** Anyone can choose any name, so the handle and the id go with it. */
function identify({ handle, id }: Account): string {
  return handle ? `@${handle} · ID ${id}` : `ID ${id}`;
}

function Pairing({ client, platform }: CardProps & { platform: Pairings }): JSX.Element {
  const { id, accounts, groups, requests } = platform;
  const action = useAction();
  const change = (method: string, list: string, item: string, body?: PairingDecision) => (): Promise<void> =>
    action.run(async () => {
      await client.api.call(method, `/pairing/${id}/${list}/${encodeURIComponent(item)}`, body);
      await pairingsOf(client).reread();
    });
  const own = accounts.filter(({ person }) => person.id === client.me.value.id).length;
  return (
    <div class="people-card pairing">
      <OwnCode key={own} client={client} platform={platform} isPaired={own > 0} />
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      {requests.length > 0 && (
        <Section title="Waiting for you">
          {requests.map(({ account, groups: theirs }) => {
            const decide = (decision: PairingDecision): (() => Promise<void>) =>
              change("POST", "requests", account.id, decision);
            return (
              <Row key={account.id} name={account.name} detail={identify(account)}>
                <Button size="small" aria-label={`Let in ${account.name}`} onClick={decide({ decision: "approve" })}>
                  Let in
                </Button>
                {theirs.map((group) => (
                  <Button key={group.id} size="small" onClick={decide({ decision: "admit", group: group.id })}>
                    Admit the {group.kind} <bdi>{group.name}</bdi>
                  </Button>
                ))}
                <Button size="small" aria-label={`Ignore ${account.name}`} onClick={decide({ decision: "deny" })}>
                  Ignore
                </Button>
              </Row>
            );
          })}
        </Section>
      )}
      {groups.length > 0 && (
        <Section title="Admitted groups">
          {groups.map((group) => (
            <Row key={group.id} name={group.name} detail={`Everyone in this ${group.kind} can use the bot there`}>
              <Button size="small" aria-label={`Remove ${group.name}`} onClick={change("DELETE", "groups", group.id)}>
                Remove
              </Button>
            </Row>
          ))}
        </Section>
      )}
      {accounts.length > 0 && (
        <Section title="Paired accounts">
          {accounts.map(({ account, person, through }) => (
            <Row
              key={account.id}
              name={account.name}
              detail={`${identify(account)} · ${through ? `through ${through.name}` : `speaks as ${person.name}`}`}
            >
              {!through && (
                <Button size="small" aria-label={`Unpair ${account.name}`} onClick={change("DELETE", "accounts", account.id)}>
                  Unpair
                </Button>
              )}
            </Row>
          ))}
        </Section>
      )}
    </div>
  );
}

function Section({ title, children }: { title: string; children: JSX.Element[] }): JSX.Element {
  return (
    <div>
      <h3>{title}</h3>
      <Rows label={title} empty="">
        {children}
      </Rows>
    </div>
  );
}

/** Someone with no account yet gets a code at once, and another when that one expires. */
function OwnCode({ client, platform, isPaired }: CardProps & { platform: Pairings; isPaired: boolean }): JSX.Element {
  const [issued, setIssued] = useState<PairingCode>();
  const action = useAction();
  const issue = (): Promise<void> =>
    action.run(async () => setIssued(await client.api.call("POST", `/pairing/${platform.id}/codes`)));
  useEffect(() => {
    if (!issued && !isPaired) void issue();
    // The two clocks may differ, so it never asks sooner than a minute later.
    const timer = issued && setTimeout(() => setIssued(undefined), Math.max(issued.expiresAt - Date.now(), 60_000));
    return () => clearTimeout(timer);
  }, [issued]);
  if (!issued) {
    return (
      <div>
        {action.error && <Notice tone="danger">{action.error}</Notice>}
        <Button size="small" busy={action.pending} onClick={issue}>
          {isPaired ? "Pair another account" : "Get a pairing code"}
        </Button>
      </div>
    );
  }
  return (
    <div role="group" aria-label="Pairing code">
      <h3>Pair your account</h3>
      <div class="people-inline">
        <code class="pairing-code">{issued.code}</code>
        <CopyButton label="Copy the code" text={() => issued.code} />
        {issued.link && (
          <a href={issued.link} target="_blank" rel="noreferrer">
            Open the bot in {platform.name}
          </a>
        )}
      </div>
      <small>Send it to the bot in a private chat. Whoever does so speaks as you, so keep it to yourself.</small>
    </div>
  );
}
