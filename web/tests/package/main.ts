// An app with no framework, which knows Antiphon only as the installed package.

import { mountChat } from "antiphon/chat";
import { connect, forgetUnsent, messagesOf, openConversation } from "antiphon/client";
import { mountComposer } from "antiphon/composer";
import type { Principal } from "antiphon/protocol";
import { mountReply } from "antiphon/widgets";

const find = (selector: string) => document.querySelector<HTMLElement>(selector)!;
addEventListener("keydown", ({ key }) => find("#shortcuts").append(key));

async function start() {
  const client = await connect({
    url: new URLSearchParams(location.search).get("server")!,
    token: () => fetch("/chat-token", { method: "POST" }).then((response) => response.json()),
  });
  const me: Principal = client.me.value;
  find("#status").textContent = `Hello, ${me.name}`;

  const conversation = await openConversation(client, "assistant/order-42");
  const composer = mountComposer(find("#own"), { conversation });
  composer.update({ label: "Ask the shop" });
  // @ts-expect-error The declarations must be real ones, and not `any`.
  composer.update({ placeholder: undefined, colour: "red" });
  const chat = mountChat(find("#chat"), { client, onStart: (address) => (document.title = address) });
  const views: { destroy(): void }[] = [composer, chat];

  const drawn = new Set<string>();
  conversation.view.subscribe((view) => {
    for (const { key, from, text } of messagesOf(view)) {
      if (drawn.has(key)) continue;
      drawn.add(key);
      const item = find("#own ul").appendChild(document.createElement("li"));
      if (from === "agent") views.push(mountReply(item, { conversation, reply: key }));
      else item.textContent = text;
    }
  });

  find("#show").onclick = () => chat.update({ address: conversation.address });
  find("#close").onclick = () => {
    for (const view of views) view.destroy();
    client.close();
    forgetUnsent();
  };
}

start().catch((error: Error) => (find("#status").textContent = error.message));
