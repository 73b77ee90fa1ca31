// A shop's server: one page, and the route that gives its visitor a token for the chat.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

const { ANTIPHON_URL = "http://127.0.0.1:7264", ANTIPHON_TOKEN, PORT = "8080" } = process.env;
if (!ANTIPHON_TOKEN) throw new Error("Set ANTIPHON_TOKEN to an API token. /tokens makes one.");
const page = readFileSync(new URL("index.html", import.meta.url), "utf8").replace("ANTIPHON_URL", ANTIPHON_URL);

/** A real shop looks up who is signed in. Here each browser is a new customer. */
function customerOf(request, response) {
  const id = /\bcustomer=([0-9a-f-]{36})/.exec(request.headers.cookie ?? "")?.[1] ?? randomUUID();
  response.setHeader("Set-Cookie", `customer=${id}; HttpOnly; SameSite=Lax; Path=/`);
  return { externalId: id, name: "Grace" };
}

createServer(async (request, response) => {
  if (request.method === "POST" && request.url === "/chat-token") {
    const answer = await fetch(`${ANTIPHON_URL}/api/embed-tokens`, {
      method: "POST",
      headers: { Authorization: `Bearer ${ANTIPHON_TOKEN}` },
      body: JSON.stringify({ ...customerOf(request, response), agents: ["support"] }),
    }).catch(() => undefined);
    if (answer?.ok) response.writeHead(200, { "Content-Type": "application/json" }).end(await answer.text());
    else response.writeHead(502).end();
  } else if (request.url === "/") {
    response.writeHead(200, { "Content-Type": "text/html; charset=utf-8" }).end(page);
  } else {
    response.writeHead(404).end();
  }
}).listen(Number(PORT), "127.0.0.1", () => console.log(`The shop is at http://localhost:${PORT}`));
