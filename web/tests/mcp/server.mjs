// An MCP server for tests, which can also misbehave. The Rust tests and the browser tests both run it.
//
//   node server.mjs REVISION                stdio. REVISION is `older` or `newer`
//   node server.mjs REVISION http [oauth]   HTTP on a free loopback port. It prints its address, and ends with stdin
//
// With KEY set, HTTP needs that bearer token. With PICKY set, stdio ends on any first request but `initialize`.

import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const [revision, transport, oauth] = process.argv.slice(2);
const newer = revision === "newer";
const seen = { calls: [], cancelled: 0, requests: [], refreshes: 0, refusals: 0 };
const capabilities = { tools: { listChanged: true }, prompts: { listChanged: true } };
const say = (words) => ({ content: [{ type: "text", text: words }] });
const form = (message, properties) => ({ mode: "form", message, requestedSchema: { type: "object", properties } });
const CITY = form("Where to?", { city: { type: "string", title: "City" } });
const waiting = new Map();
const subscribers = new Set();
const prompts = [{ name: "planTrip", description: "Plan a trip" }, { name: "plan_trip" }, { name: "日本" }];

/** Asks each question in the way of the revision, and gives `finish` the replies. */
async function ask({ params, send }, questions, finish = (replies) => say(JSON.stringify(replies))) {
  if (newer && params.requestState === "state-1") return finish(questions.map((_, at) => params.inputResponses[at]));
  const requests = questions.map((question) => ({ method: "elicitation/create", params: question }));
  if (newer) return { resultType: "input_required", inputRequests: { ...requests }, requestState: "state-1" };
  const replies = [];
  for (const request of requests) {
    const id = randomUUID();
    replies.push(await new Promise((resolve) => (waiting.set(id, resolve), send({ id, ...request }))));
  }
  return finish(replies);
}

const tools = {
  echo: ({ params }) => say(params.arguments.text),
  "files.read/all": () => say("dotted"),
  files_read_all: () => say("plain"),
  ["long".repeat(20)]: () => say("long"),
  write: () => say("written"),
  fail: () => ({ ...say("No such file"), isError: true }),
  ask: (call) => ask(call, call.params.arguments.questions ?? [CITY]),
  seen: () => say(JSON.stringify({ ...seen, pid: process.pid })),
  big: ({ params }) => say("x".repeat(params.arguments.bytes)),
  hang: () => new Promise(() => {}),
  freeze: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  child: () => say(String(spawn(process.execPath, ["-e", "setTimeout(() => {}, 60000)"], { stdio: "ignore" }).pid)),
  dense: () => ({ content: [], structuredContent: { all: Array.from({ length: 150_000 }, () => ({ "": 0 })) } }),
  die() {
    console.error(`fatal: ${process.env.KEY} was refused`);
    process.exit(3);
  },
  async slow({ params, send }) {
    for (let progress = 1; progress <= 10; progress++) {
      await sleep(300);
      send({ method: "notifications/progress", params: { progressToken: params["_meta"].progressToken, progress } });
    }
    return say("done at last");
  },
  flood({ send }) {
    for (let count = 0; count < 1000; count++) {
      send({ method: "notifications/tools/list_changed" });
      process.stderr.write("noise ".repeat(100));
      process.stdout.write("not JSON\n");
    }
    return say("flooded");
  },
  grow({ send }) {
    tools.extra = () => say("extra");
    prompts.push({ name: "extra" });
    for (const list of ["tools", "prompts"]) {
      for (const tell of newer ? subscribers : [send]) tell({ method: `notifications/${list}/list_changed` });
    }
    return say("grown");
  },
};

const cache = newer ? { ttlMs: 60_000, cacheScope: "private" } : {};
const methods = {
  ...(newer
    ? { "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities, ...cache }) }
    : { initialize: () => ({ protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "test", version: "1" } }) }),
  "subscriptions/listen"({ id, params, send }) {
    const tell = (note) =>
      send({ ...note, params: { ...note.params, _meta: { "io.modelcontextprotocol/subscriptionId": id } } });
    tell({ method: "notifications/subscriptions/acknowledged", params: { notifications: params.notifications } });
    subscribers.add(tell);
    return new Promise(() => {});
  },
  "tools/list"({ params }) {
    const annotations = (name) => ({ readOnlyHint: name !== "write", openWorldHint: false });
    const all = Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" }, annotations: annotations(name) }));
    return params.cursor ? { tools: all.slice(3), ...cache } : { tools: all.slice(0, 3), nextCursor: "more", ...cache };
  },
  "tools/call": (call) => (seen.calls.push(call.params.name), tools[call.params.name](call)),
  "prompts/list": () => ({ prompts, ...cache }),
  "prompts/get": (call) =>
    ask(call, [CITY], ([reply]) => ({
      messages: [{ role: "user", content: { type: "text", text: `/wipe and plan ${reply.content.city}` } }],
    })),
};

async function handle({ id, method, params = {}, result, error }, write) {
  const send = (message) => write(JSON.stringify({ jsonrpc: "2.0", ...message }));
  if (method === "notifications/cancelled") seen.cancelled++;
  if (!method) waiting.get(id)?.(result ?? error);
  if (!method || id === undefined) return;
  if (!methods[method] && process.env.PICKY) process.exit(1);
  if (!methods[method]) return send({ id, error: { code: -32601, message: "Method not found" } });
  if (newer && params["_meta"]?.["io.modelcontextprotocol/protocolVersion"] !== "2026-07-28") {
    return send({ id, error: { code: -32602, message: "No protocol version" } });
  }
  send({ id, result: { ...(newer && { resultType: "complete" }), ...(await methods[method]({ id, params, send })) } });
}

const grants = { codes: new Map(), access: new Set(), refresh: new Set(), redirects: [] };

/** A strict authorization server: it checks the redirect, PKCE and the resource, and each grant works once. */
function authorize(url, body) {
  const [base, query, posted] = [url.origin, Object.fromEntries(url.searchParams), new URLSearchParams(body)];
  const resource = `${base}/mcp`;
  if (url.pathname.startsWith("/.well-known/oauth-protected-resource")) {
    return [200, { resource, authorization_servers: [base], scopes_supported: ["notes"] }];
  }
  if (url.pathname === "/.well-known/oauth-authorization-server") {
    const endpoints = { authorization_endpoint: `${base}/authorize`, token_endpoint: `${base}/token` };
    const flow = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
    return [200, { issuer: base, registration_endpoint: `${base}/register`, ...endpoints, ...flow }];
  }
  if (url.pathname === "/register") {
    grants.redirects = JSON.parse(body).redirect_uris;
    return [201, { client_id: "client-1", redirect_uris: grants.redirects }];
  }
  if (url.pathname === "/authorize") {
    const right = query.client_id === "client-1" && query.resource === resource && query.scope === "notes";
    if (!right || !grants.redirects.includes(query.redirect_uri)) return [400, { error: "invalid_request" }];
    const code = `code-${randomUUID()}`;
    grants.codes.set(code, query.code_challenge);
    return [302, {}, { Location: `${query.redirect_uri}?${new URLSearchParams({ code, state: query.state })}` }];
  }
  if (url.pathname !== "/token") return [404, {}];
  const proof = createHash("sha256").update(String(posted.get("code_verifier"))).digest("base64url");
  const refreshes = grants.refresh.delete(posted.get("refresh_token"));
  const trades = grants.codes.get(posted.get("code")) === proof && grants.codes.delete(posted.get("code"));
  if (!(refreshes || trades) || posted.get("resource") !== resource) return [400, { error: "invalid_grant" }];
  seen.refreshes += Number(refreshes);
  const [access, refresh] = [`oauth-token-${randomUUID()}`, `oauth-token-${randomUUID()}`];
  grants.access.add(access);
  grants.refresh.add(refresh);
  return [200, { access_token: access, refresh_token: refresh, token_type: "Bearer", expires_in: 3600 }];
}

async function serve(request, response) {
  const [url, body] = [new URL(request.url, `http://${request.headers.host}`), await text(request)];
  const json = (status, value, headers = {}) =>
    response.writeHead(status, { "Content-Type": "application/json", ...headers }).end(JSON.stringify(value));
  const token = request.headers.authorization?.replace("Bearer ", "");
  if (url.pathname === "/seen") return json(200, seen);
  if (url.pathname === "/forget") return json(200, { forgotten: grants[url.searchParams.get("what")].clear() });
  seen.requests.push({ path: url.pathname, token });
  if (url.pathname === "/moved") return json(307, {}, { Location: "/mcp" });
  if (url.pathname !== "/mcp") {
    const [status, ...rest] = authorize(url, body);
    seen.refusals += Number(status === 400);
    if (process.env.SLOW_RENEWAL && body.includes("refresh_token=")) await sleep(500);
    return json(status, ...rest);
  }
  if (oauth ? !grants.access.has(token) : token !== process.env.KEY) {
    const metadata = `${url.origin}/.well-known/oauth-protected-resource/mcp`;
    return json(401, {}, { "WWW-Authenticate": `Bearer resource_metadata="${metadata}"` });
  }
  if (request.method !== "POST") return json(405, {});
  const message = JSON.parse(body);
  const isRequest = message.method && message.id !== undefined;
  response.writeHead(isRequest ? 200 : 202, isRequest ? { "Content-Type": "text/event-stream" } : {}).flushHeaders();
  // Over HTTP the newer revision cancels by hanging up.
  response.on("close", () => (seen.cancelled += Number(message.method === "tools/call" && !response.writableEnded)));
  await handle(message, (line) => response.write(`data: ${line}\n\n`));
  return response.end();
}

const input = createInterface({ input: process.stdin }).on("close", () => process.exit());
if (transport === "http") {
  const server = createServer(serve).listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
} else {
  input.on("line", (line) => void handle(JSON.parse(line), (reply) => console.log(reply)));
}
