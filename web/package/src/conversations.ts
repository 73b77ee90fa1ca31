import { type Address, type Api, ApiError, hasStatus } from "../../src/client/api";
import type { Client } from "../../src/client/client";
import { Conversation, type ConversationView } from "../../src/client/conversation";
import { randomId } from "../../src/client/id";
import { sourceOf, timelineOf } from "../../src/client/timeline";
import type { Answer, ComposerInput, InboxRow, MessageRow } from "../../src/generated/protocol";

/** Something that was said. `text` has its words alone, without widgets. */
export type Message = { key: string; text: string } & (
  | { from: "agent"; reply: MessageRow }
  | { from: "person"; /** Absent until the server has it. */ row?: InboxRow }
);

/**
 * Follows a conversation until it is closed. `where` is its address, such as `assistant/order-42`, or an agent's name
 * for a fresh one. A conversation that does not exist is created by its first message.
 */
export async function openConversation(client: Client, where: Address): Promise<Conversation> {
  const address = where.includes("/") ? where : `${where}/${randomId()}`;
  const isNew = await isUnused(client.api, address, { fresh: address !== where });
  const conversation = new Conversation(client, address, { isNew });
  if (!isNew) await until(conversation, ({ phase }) => phase !== "loading");
  return conversation;
}

/** A `fresh` address was just made up. Rejects if it is unused and cannot be created either. */
export async function isUnused(api: Api, address: Address, { fresh }: { fresh: boolean }): Promise<boolean> {
  const missing = (error: unknown): true | Promise<never> => hasStatus(error, 404) || Promise.reject(error);
  if (!fresh && !(await api.entity(address).then(() => false, missing))) return false;
  const [agent] = address.split("/");
  const names = (await api.entityTypes()).entityTypes.map(({ name }) => name);
  if (names.includes(agent!)) return true;
  throw new ApiError(404, "not_found", `There is no agent called “${agent}”. There is: ${names.join(", ") || "none"}.`);
}

/** A site chooses its addresses, so the next person in this browser may open the same one. */
export function draftKeyOf({ api, me }: Client, address: Address): string {
  return `${api.baseUrl}:${me.value.id}:${address}`;
}

/** What has been said, oldest first, and then what is waiting to be handled or sent. */
export function messagesOf({ state, outgoing }: ConversationView): Message[] {
  const { entries, waiting, queued } = timelineOf(state.rows.inbox, state.rows.message, state.older?.order);
  const said = entries.map(({ side, row }): Message => {
    if (side === "person") return fromPerson(row);
    const segments = state.streams.get(row.key)?.segments ?? row.value.segments;
    return { key: row.key, from: "agent", text: sourceOf(segments), reply: { ...row.value, segments } };
  });
  const unsent = outgoing.map(({ key, payload }): Message => ({ key, from: "person", text: payload.source }));
  return [...said, ...[...waiting, ...queued].map(fromPerson), ...unsent];
}

/** Gives the messages once all that was sent has been handled. A refused message rejects it, and is discarded. */
export async function settled(conversation: Conversation): Promise<Message[]> {
  const view = await until(conversation, (it) => faultIn(it) !== undefined || !(isBusy(it) || it.outgoing.length > 0));
  const fault = faultIn(view);
  for (const { key, error } of view.outgoing) if (error) conversation.client.outbox.discard(key);
  if (fault) throw new Error(fault);
  return messagesOf(view);
}

/** Sends as the chat does: behind the reply that is being made, if there is one. */
export function send(conversation: Conversation, payload: ComposerInput): void {
  conversation.send(payload, isBusy(conversation.view.value) ? "queued" : "immediate");
}

function isBusy({ phase, state: { rows } }: ConversationView): boolean {
  const { running, waiting, queued } = timelineOf(rows.inbox, rows.message);
  const pending = waiting.length > 0 || queued.some(({ value }) => value.mode === "queued");
  return phase === "loading" || running || pending || rows.activity.size > 0;
}

function faultIn({ phase, error, outgoing }: ConversationView): string | undefined {
  if (phase === "missing") return "The conversation was deleted.";
  return phase === "failed" ? error : outgoing.find((item) => item.error)?.error;
}

function fromPerson({ key, value: row }: { key: string; value: InboxRow }): Message {
  const lines =
    row.type === "interaction_answer"
      ? (row.payload as Answer).receipt.map(({ label, text }) => (label ? `${label}: ${text}` : text))
      : [(row.payload as ComposerInput).source];
  return { key, from: "person", text: lines.join("\n"), row };
}

function until({ view }: Conversation, holds: (view: ConversationView) => boolean): Promise<ConversationView> {
  return new Promise((resolve) => {
    const check = (): void => {
      if (!holds(view.value)) return;
      unsubscribe();
      resolve(view.value);
    };
    const unsubscribe = view.subscribe(check);
    check();
  });
}
