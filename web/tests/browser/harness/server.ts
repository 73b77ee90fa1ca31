import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { freePort } from "./listen";

const BINARY = resolve(process.env.ANTIPHON_BIN ?? join(import.meta.dirname, "../../../../target/debug/antiphon"));

/** Runs the real binary on an empty data folder. `args` and `env` are added to its own. `example` runs one of those instead. */
export async function startServer({ args = [], env = {}, example = "" } = {}) {
  const binary = example ? join(dirname(BINARY), "examples", example) : BINARY;
  if (!existsSync(binary))
    throw new Error(`${binary} is missing. Run cargo build --bins --examples, or set ANTIPHON_BIN.`);
  const port = await freePort();
  let child;
  const running = () => child.exitCode === null && child.signalCode === null;

  const server = {
    url: `http://127.0.0.1:${port}`,
    token: randomBytes(24).toString("hex"),
    data: mkdtempSync(join(tmpdir(), "antiphon-")),
    /** All that it has printed. */
    output: "",

    async start() {
      // An example reads only the variables.
      const place = { HOME: server.data, ANTIPHON_DATA: server.data, ANTIPHON_PORT: String(port) };
      child = spawn(binary, ["serve", ...args], {
        env: { ...process.env, ...place, ANTIPHON_OWNER_TOKEN: server.token, ...env },
      });
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (server.output += chunk));
      while (!(await fetch(`${server.url}/health`).catch(() => undefined))?.ok) {
        if (!running()) throw new Error(`The server stopped:\n${server.output}`);
        await sleep(25);
      }
    },

    /** `kill -9`. */
    async kill() {
      if (!running()) return;
      child.kill("SIGKILL");
      await once(child, "exit");
    },

    /** Calls a route under `/api` as the owner, and throws if it is refused. */
    async call(method, path, body?) {
      const response = await fetch(`${server.url}/api${path}`, {
        method,
        headers: { Authorization: `Bearer ${server.token}`, "Content-Type": "application/json" },
        ...(body && { body: JSON.stringify(body) }),
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
      return text ? JSON.parse(text) : undefined;
    },

    /** Creates a conversation, and gives its address. */
    async create(type, title?) {
      const address = `${type}/${randomBytes(6).toString("hex")}`;
      await server.call("PUT", `/entities/${address}`, {});
      if (title) await server.call("PATCH", `/entities/${address}`, { title });
      return address;
    },

    send: (address, source) =>
      server.call("POST", `/entities/${address}/send`, { type: "composer_input", payload: { source } }),

    rows: async (address, collection) =>
      (await server.call("GET", `/entities/${address}/collections/${collection}?limit=1000`)).rows,
  };

  onTestFinished(async () => {
    await server.kill();
    rmSync(server.data, { recursive: true, force: true });
  });
  await server.start();
  return server;
}
