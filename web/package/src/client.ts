// The typed client. It draws nothing, and runs in a browser or in Node.

export { type Address, addressOf, Api, ApiError, type ApiOptions, hasStatus, isTransient } from "../../src/client/api";
export type { Client, Me } from "../../src/client/client";
export type { Conversation, ConversationView } from "../../src/client/conversation";
export { ConversationList } from "../../src/client/conversation-list";
export type { Outgoing } from "../../src/client/outbox";
export type { Store } from "../../src/client/store";
export { connect, type ConnectOptions, type Token } from "./connect";
export { type Message, messagesOf, openConversation, settled } from "./conversations";
export { forgetUnsent } from "./forget";
