import type { Conversation } from "../../src/client/conversation";

/** How a reply's widgets reach the composer that is mounted for their conversation. */
export const prefills = new WeakMap<Conversation, (text: string) => void>();
