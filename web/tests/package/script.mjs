// A Node script. It must end by itself once its client is closed.

import { connect, openConversation, settled } from "antiphon/client";

const [url, token] = process.argv.slice(2);
const client = await connect({ url, token });
const conversation = await openConversation(client, "assistant");
conversation.send({ source: "/remind" });
const form = (await settled(conversation)).at(-1).reply.segments.find(({ kind }) => kind === "form");
await conversation.answer(form.key, { values: { what: "feed the cat", when: "2031-03-05T09:00" } });
const reply = (await settled(conversation)).at(-1).text;
const unknown = await openConversation(client, "nobody").catch((error) => error.message);
client.close();

// A framework that renders on the server imports these there.
const mounts = [
  (await import("antiphon/chat")).mountChat,
  (await import("antiphon/composer")).mountComposer,
  (await import("antiphon/widgets")).mountReply,
].map((mount) => typeof mount);
console.log(JSON.stringify({ fields: form.fields.slice(0, 2).map(({ name }) => name), reply, unknown, mounts }));
