import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { expectAccessible, openApp, startModel, startServer } from "./harness";

const OWN_SERVER = join(import.meta.dirname, "../mcp/server.mjs");
const EVERYTHING = join(import.meta.dirname, "../../node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const CANARY = "canary-7f3a9c1e5b";

function everything() {
  if (!existsSync(EVERYTHING)) throw new Error(`${EVERYTHING} is missing. Run npm ci.`);
  const demo = { command: "node", args: [EVERYTHING, "stdio"], env: { KEY: CANARY } };
  return JSON.stringify({ mcpServers: { demo } });
}

function expectNowhere(server, secret) {
  const stored = readdirSync(server.data).map((file) => readFileSync(join(server.data, file), "latin1"));
  expect([server.output, ...stored].some((text) => text.includes(secret))).toBe(false);
}

function callTool(call, name, given) {
  call.delta({ tool_calls: [{ index: 0, id: "call_1", function: { name, arguments: JSON.stringify(given) } }] });
  call.end();
}

test("servers are pasted, typed, fixed and removed on the card, and their keys never come back", async () => {
  const server = await startServer({ env: { ANTIPHON_LOG: "trace" } });
  const { page, say, button } = await openApp(server);
  const [demo, notes] = ["demo", "notes"].map((name) => page.getByRole("group", { name, exact: true }));
  await say("/config mcp");
  await button("Paste JSON").click();
  await page.keyboard.insertText("{ demo: ");
  await button("Add servers").click();
  await page.getByText("This is not valid JSON").waitFor();
  await page.getByLabel("mcpServers JSON").fill(everything());
  await button("Add servers").click();
  await demo.getByText("Connected.").waitFor();

  await button("Add a server").click();
  await page.keyboard.type("notes");
  await page.keyboard.press("Tab");
  await page.keyboard.type(`node -e 'console.error("bad key", process.env.TOKEN)'`);
  await button("Add an environment variable").click();
  await page.getByLabel("Variable", { exact: true }).fill("TOKEN");
  await page.getByLabel("Value").fill(CANARY);
  await expectAccessible(page);
  await button("Add server").click();
  await notes.getByText("bad key [secret]").waitFor();
  await demo.getByText("Only you can use it").click();
  await demo.getByRole("switch", { name: "Anyone in assistant" }).click();
  await demo.getByText("Shared with others").waitFor();
  await expectAccessible(page);

  await notes.getByRole("button", { name: "Edit" }).click();
  expect(await page.getByLabel("Value").inputValue()).toBe("");
  await page.getByLabel("Command or address").fill(`node "${OWN_SERVER}" newer`);
  await button("Save").click();
  await notes.getByText("Connected.").waitFor();
  await notes.getByRole("button", { name: "Remove" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await notes.waitFor({ state: "detached" });
  expectNowhere(server, CANARY);
});

test("a server that wants OAuth is signed in to from the card", async () => {
  const remote = spawn(process.execPath, [OWN_SERVER, "older", "http", "oauth"]);
  onTestFinished(() => void remote.kill());
  const base = String((await once(remote.stdout, "data"))[0]).trim();
  const server = await startServer({ env: { ANTIPHON_LOG: "trace" } });
  await server.call("POST", "/plugins/mcp/actions/save", { name: "tracker", target: `${base}/mcp` });
  const { page, button } = await openApp(server, { path: "/settings/mcp" });
  await page.getByText("It needs you to sign in.").waitFor();
  await expectAccessible(page);
  await button("Sign in").click();
  await page.getByText("Connected.").waitFor();
  expect(page.url()).toBe(`${server.url}/settings/mcp`);
  expectNowhere(server, "oauth-token-");

  const stranger = await openApp(server, { signedIn: false, path: "/settings/mcp?state=a&code=b" });
  const handBack = stranger.page.getByRole("link", { name: "Finish it there" });
  expect(await handBack.getAttribute("href")).toBe("antiphon://mcp-sign-in?state=a&code=b");
});

test("a model's call asks the person, and its result and a prompt reach the model", async () => {
  const server = await startServer();
  const model = await startModel(server);
  await server.call("POST", "/plugins/mcp/actions/import", { json: everything() });
  await expect
    .poll(async () => JSON.stringify(await server.call("GET", "/plugins/mcp")), { timeout: 15_000 })
    .toContain("demo__trigger-url-elicitation");
  const { page, messages, say, button } = await openApp(server);
  const reply = async (expected, words) => {
    const call = await model.nextCall();
    expect(JSON.stringify(call.body.messages.at(-1))).toContain(expected);
    call.end(words);
    await messages.getByText(words).waitFor();
  };

  await say("/demo-args-prompt Oslo");
  await reply("weather in Oslo?", "Cold.");

  await say("Ask me about myself");
  callTool(await model.nextCall(), "demo__trigger-elicitation-request", {});
  await button("Allow once").click();
  await messages.getByLabel("String", { exact: true }).fill("Ada");
  await button("Send").first().click();
  await reply("- Name: Ada", "Hello, Ada.");

  await say("Now pay");
  const url = `${server.url}/pay?order=1&item=a_b_c`;
  callTool(await model.nextCall(), "demo__trigger-url-elicitation", { url });
  await button("Allow once").click();
  expect(await messages.getByRole("link", { name: url }).getAttribute("href")).toBe(url);
  await expectAccessible(page);

  // The card shows just before its wake ends, and a crash in between is another story.
  await expect.poll(async () => JSON.stringify(await server.call("GET", "/entities"))).toContain('"busy":false');
  await server.kill();
  await server.start();
  await reply("expired", "That question was lost.");
  await messages.getByText("Expired", { exact: true }).waitFor();
  expect(await button("I have opened it").isDisabled()).toBe(true);
});

test("a server that ignores its closed input still ends when Antiphon is killed", async () => {
  const server = await startServer();
  const pidFile = join(server.data, "pid");
  const script = "fs.writeFileSync(process.argv[1], String(process.pid)); setTimeout(() => {}, 60000)";
  const json = JSON.stringify({ deaf: { command: "node", args: ["-e", script, pidFile] } });
  await server.call("POST", "/plugins/mcp/actions/import", { json });
  const pid = await vi.waitUntil(() => existsSync(pidFile) && readFileSync(pidFile, "utf8"), { timeout: 15_000 });
  const isRunning = () => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout);
  expect(isRunning()).toBe(true);
  await server.kill();
  await expect.poll(isRunning, { timeout: 10_000 }).toBe(false);
});
