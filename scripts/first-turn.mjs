// Starts a binary in an empty home folder, loads its web app, and sets a reminder through its form.
//
//   node scripts/first-turn.mjs BINARY

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 60_000;

async function signInLink(server) {
  for await (const line of createInterface(server.stdout)) if (line.includes("#token=")) return new URL(line.trim());
  throw new Error("The server printed no sign-in link.");
}

async function use(link) {
  let cookie = "";
  const request = async (method, path, body) => {
    const headers = { cookie, origin: link.origin, "content-type": "application/json" };
    const response = await fetch(new URL(path, link), { method, headers, body: body && JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response;
  };

  const page = await (await request("GET", "/")).text();
  const assets = page.match(/\/assets\/[^"]+/g) ?? [];
  assert.ok(assets.some((path) => path.endsWith(".js")), "The page names no script.");
  for (const path of [...assets, "/embed.js"]) {
    assert.match((await request("GET", path)).headers.get("content-type"), /javascript|css|font|svg/, path);
  }
  console.log(`The web app loads, with ${assets.length} assets.`);

  const session = await request("POST", "/api/session", { token: link.hash.replace("#token=", "") });
  [cookie] = session.headers.get("set-cookie").split(";");
  const chat = "/api/entities/assistant/first";
  const read = async (collection) => (await (await request("GET", `${chat}/collections/${collection}`)).json()).rows;
  const firstOf = async (collection) => (await read(collection))[0] ?? sleep(50).then(() => firstOf(collection));
  await request("PUT", chat, {});
  await request("POST", `${chat}/send`, { type: "composer_input", payload: { source: "/remind" } });
  const question = await firstOf("interactions");
  assert.deepEqual(question.block.fields.slice(0, 2).map(({ name }) => name), ["what", "when"]);
  const values = { what: "water the fern", when: `${new Date().getFullYear() + 2}-03-05T09:00` };
  await request("POST", `${chat}/interactions/${question.key}/answer`, { values });
  assert.match(JSON.stringify(await firstOf("schedules")), /water the fern/);
  assert.match(JSON.stringify((await read("messages")).at(-1)), /water the fern/);
  console.log("/remind asked its form, and set the reminder.");
}

const home = mkdtempSync(join(tmpdir(), "antiphon-home-"));
const server = spawn(resolve(process.argv[2]), ["serve", "--port", "0"], {
  cwd: home,
  env: { HOME: home },
  stdio: ["ignore", "pipe", "inherit"],
  timeout: PATIENCE_MS,
});
const ended = once(server, "close");
try {
  await use(await signInLink(server));
} finally {
  server.kill();
  await ended;
  rmSync(home, { recursive: true, force: true });
}
