import type { JSX } from "preact";
import { nameOf } from "../app/names";
import { type Address, addressOf } from "../client/api";
import type { Client } from "../client/client";
import type { ConversationList } from "../client/conversation-list";
import { describeMoment } from "../client/time";
import { Button } from "../ui/Button";
import { useAction, useStore } from "../ui/hooks";
import { Notice } from "../ui/Notice";

interface HistoryProps {
  client: Client;
  list: ConversationList;
  current?: Address;
  waiting: Address[];
  onPick(address: Address): void;
}

export function History({ client, list, current, waiting, onPick }: HistoryProps): JSX.Element {
  const { entities = [], next, error } = useStore(list.view);
  const { timeZone } = useStore(client.me);
  const more = useAction();
  return (
    <nav class="overlay-history" aria-label="Conversations">
      <ul>
        {entities.map((entity) => {
          const address = addressOf(entity);
          return (
            <li key={address}>
              <button type="button" aria-current={address === current || undefined} onClick={() => onPick(address)}>
                <span>{nameOf(entity)}</span>
                <small>{describeMoment(entity.updatedAt, timeZone)}</small>
                {waiting.includes(address) && <span class="overlay-dot" role="img" aria-label="unread" />}
              </button>
            </li>
          );
        })}
      </ul>
      {error && <Notice tone="danger">The list didn’t load. {error}</Notice>}
      {next && (
        <Button variant="quiet" size="small" busy={more.pending} onClick={() => more.run(() => list.loadMore())}>
          Show older
        </Button>
      )}
    </nav>
  );
}
