// One reply, with its text and its working widgets, for a page that draws the conversation itself.

import { type JSX, render } from "preact";
import { useMemo } from "preact/hooks";
import { Reply } from "../../src/widgets/reply/Reply";
import type { Conversation } from "../../src/client/conversation";
import { useStable, useStore } from "../../src/ui/hooks";
import { WidgetContext, type WidgetHost } from "../../src/widgets/context";
import { send } from "./conversations";
import { prefills } from "./prefill";
import { type Mounted, mountView, type ViewOptions } from "./view";

export interface ReplyOptions extends ViewOptions {
  conversation: Conversation;
  /** The `key` of one of the agent's messages. The view follows it as it streams and is answered. */
  reply: string;
  /** Takes text that a widget offers for editing. By default it goes to the conversation's mounted composer. */
  onPrefill?(text: string): void;
  /** Gives the function that opens an in-app path, if your app has such a place. Other links are not shown. */
  opener?(target: string): (() => void) | undefined;
}

export function mountReply(element: Element, options: ReplyOptions): Mounted<ReplyOptions> {
  return mountView(element, "reply", options, (root) => ({
    draw: (now) => render(<LoneReply key={`${now.conversation.address}/${now.reply}`} {...now} />, root),
    erase: () => render(null, root),
  }));
}

function LoneReply({ conversation, reply, ...options }: ReplyOptions): JSX.Element | null {
  const { client, address } = conversation;
  const { rows, streams } = useStore(conversation.view).state;
  const me = useStore(client.me);
  const opener = useStable((target: string) => options.opener?.(target));
  const prefill = useStable((text: string) => (options.onPrefill ?? prefills.get(conversation))?.(text));
  const host = useMemo<WidgetHost>(
    () => ({
      client,
      me,
      address,
      prefill,
      send: (source) => send(conversation, { source }),
      navigate: (target) => opener(target)?.(),
      canNavigate: (target) => opener(target) !== undefined,
      submit: (key, submission) => conversation.answer(key, submission),
      cancel: (key) => conversation.cancelQuestion(key),
    }),
    [conversation, me],
  );
  const row = rows.message.get(reply);
  if (!row) return null;
  return (
    <WidgetContext.Provider value={host}>
      <Reply row={row} streamed={streams.get(reply)} interactions={rows.interaction} />
    </WidgetContext.Provider>
  );
}
