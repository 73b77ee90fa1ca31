import { json } from "node:stream/consumers";
import { vi } from "vitest";
import { listen } from "./listen";

/** Gives `server` an OpenAI-compatible model whose every word the test writes. */
export async function startModel(server) {
  const calls = [];
  const url = await listen(async (request, response) => {
    if (!request.url.endsWith("/chat/completions")) return response.writeHead(404).end();
    const event = (data) => {
      if (!response.headersSent) response.writeHead(200, { "Content-Type": "text/event-stream" });
      response.write(`data: ${data}\n\n`);
    };
    const chunk = (delta, reason) => event(JSON.stringify({ choices: [{ index: 0, delta, finish_reason: reason }] }));
    calls.push({
      body: await json(request),
      write: (content) => chunk({ content }, null),
      delta: (delta) => chunk(delta, null),
      end(content = "", usage?) {
        chunk({ content }, "stop");
        if (usage) event(JSON.stringify({ choices: [], usage }));
        event("[DONE]");
        response.end();
      },
      hangUp: () => response.destroy(),
      refuse(status, message) {
        response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify({ error: { message } }));
      },
    });
  });
  await server.call("PUT", "/plugins/model", {
    enabled: true,
    config: { provider: "openai", baseUrl: `${url}/v1`, model: "scripted" },
  });
  return {
    /** Waits for the next request for a completion. */
    nextCall: () => vi.waitUntil(() => calls.shift(), { timeout: 15_000, interval: 10 }),
  };
}
