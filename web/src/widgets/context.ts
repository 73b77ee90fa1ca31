import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Address } from "../client/api";
import type { Client, Me } from "../client/client";
import type { Outgoing } from "../client/outbox";
import type { Submission } from "../generated/protocol";

/** What a widget can do. */
export interface WidgetActions {
  /** Sends `text` as the person's message. */
  send(text: string): void;
  /** Opens an in-app path or view id. */
  navigate(target: string): void;
  /** Puts `text` in the composer. */
  prefill(text: string): void;
  /** Answers the question with this key. Rejects with the server's refusal. */
  submit(key: string, submission: Submission): Promise<void>;
}

/** Where a widget is shown. The full app, a page of open questions and an embedded chat each provide their own. */
export interface WidgetHost extends WidgetActions {
  client: Client;
  me: Me;
  /** The entity whose reply holds the widget. */
  address: Address;
  /** Whether `navigate` leads anywhere here. A control that would not work is not shown. */
  canNavigate(target: string): boolean;
  /** Dismisses the question with this key. */
  cancel(key: string): Promise<void>;
  /** In a conversation: takes a refused message away. With `text`, that and the message's files go to the composer. */
  dismiss?(refused: Outgoing, text?: string): void;
}

export const WidgetContext = createContext<WidgetHost | undefined>(undefined);

export function useWidgetHost(): WidgetHost {
  const host = useContext(WidgetContext);
  if (!host) throw new Error("A widget must be rendered inside a WidgetContext provider.");
  return host;
}
