// What a conversation gives a composer that stands alone.

import type { Conversation } from "../../src/client/conversation";
import type { Outgoing } from "../../src/client/outbox";
import { completions } from "../../src/client/plugins";
import { findReferences } from "../../src/client/references";
import { hasRole } from "../../src/client/roles";
import type { ComposerOptions } from "../../src/composer/types";
import type { ComposerInput, SlashCommand } from "../../src/generated/protocol";
import { draftKeyOf, messagesOf, send } from "./conversations";

export interface Link {
  options(): Partial<ComposerOptions>;
  /** Takes a message that the server has refused out of the outbox. That is a change, on which the next is taken. */
  takeRefused(): Outgoing | undefined;
  close(): void;
}

export function link(conversation: Conversation, onChange: () => void): Link {
  const { client, address, view } = conversation;
  let closed = false;
  // Until the conversation exists, it has its agent's commands.
  let ofAgent: SlashCommand[] = [];
  let seen: unknown;
  let commands: SlashCommand[] = [];

  const readAgent = async (): Promise<void> => {
    if (view.value.phase !== "new") return;
    // After a failure, the next `sync` reads them again.
    const found = await client.api.entityTypes().catch(() => undefined);
    ofAgent = found?.entityTypes.find(({ name }) => address.startsWith(`${name}/`))?.slashCommands ?? ofAgent;
    if (!closed) onChange();
  };
  const subscriptions = [view.subscribe(onChange), client.onChange("entity-types", () => void readAgent())];
  void readAgent();

  return {
    options() {
      const rows = view.value.phase === "ready" ? view.value.state.rows.slash_command : undefined;
      if (seen !== (rows ?? ofAgent)) {
        seen = rows ?? ofAgent;
        const all = rows ? [...rows.values()].map(({ value }) => value) : ofAgent;
        commands = all.filter(({ role }) => hasRole(client.me.value, role));
      }
      return {
        commands,
        draftKey: draftKeyOf(client, address),
        history: () =>
          messagesOf(view.value).flatMap((it) =>
            it.from === "person" && it.row?.type === "composer_input" ? [it.row.payload as ComposerInput] : [],
          ),
        references: (query, signal) => findReferences(client.api, address, query, signal),
        async completeArgument(command, argument, prefix, signal) {
          const declared = commands.find(({ name }) => name === command)?.arguments.find(({ name }) => name === argument);
          return declared?.completes ? completions(client, address, { command, argument, prefix }, signal) : [];
        },
        onSubmit: async (payload) => send(conversation, payload),
      };
    },
    takeRefused() {
      const refused = view.value.outgoing.find(({ error }) => error !== undefined);
      if (refused) client.outbox.discard(refused.key);
      return refused;
    },
    close() {
      closed = true;
      for (const unsubscribe of subscriptions) unsubscribe();
    },
  };
}
