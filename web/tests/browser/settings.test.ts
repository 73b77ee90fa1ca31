import { expect, test } from "vitest";
import { expectAccessible, openApp, openTab, startServer } from "./harness";
import { listen } from "./harness/listen";

const KEY = "canary-41be07c9d2aa";

/** A provider that takes only `KEY`, and notes each key that it is sent. */
async function startProvider() {
  const keys = [];
  const url = await listen((request, response) => {
    keys.push(request.headers.authorization);
    if (request.headers.authorization !== `Bearer ${KEY}`) return response.writeHead(401).end("{}");
    const chunk = { choices: [{ index: 0, delta: { content: "Hi" }, finish_reason: "stop" }] };
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    return response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  return { url: `${url}/v1`, keys };
}

function modelCard(page) {
  const card = page.getByRole("group", { name: "Model settings" });
  return {
    card,
    field: (label) => card.getByLabel(label, { exact: true }),
    press: (name) => card.getByRole("button", { name, exact: true }).click(),
    says: (text) => card.getByText(text).waitFor(),
  };
}

test("a card tests, saves and clears values, and another tab follows it", async () => {
  const [server, provider, other] = [await startServer(), await startProvider(), await startProvider()];
  const tab = await openApp(server);
  await tab.say("/config model");
  const { card, field, press, says } = modelCard(tab.page);
  const second = modelCard((await openTab(tab, "/settings")).page);
  await second.field("Longest silence, in seconds").waitFor({ state: "attached" });
  await tab.page.bringToFront();

  await press("Ollama");
  expect(await field("Base URL").inputValue()).toBe("http://localhost:11434/v1");
  await field("Base URL").fill("nowhere");
  await press("Save");
  await says("Enter a whole address");
  await expect.poll(() => field("Base URL").evaluate((input) => input === document.activeElement)).toBe(true);
  await expectAccessible(tab.page);

  await field("Base URL").fill(provider.url);
  await field("Model").fill("small");
  await field("API key").fill("wrong");
  await press("Test connection");
  await card.locator('[data-level="error"]').waitFor();
  await field("API key").fill(KEY);
  await press("Test connection");
  await says("small answered. Not saved yet.");
  await second.field("Model").fill("typed here");
  await field("API key").press("Enter");
  await says("Using small.");
  expect(await field("API key").inputValue()).toBe("");
  await expect.poll(() => second.field("Base URL").inputValue()).toBe(provider.url);
  expect(await second.field("Model").inputValue()).toBe("typed here");

  await field("Base URL").fill(other.url);
  await says("The saved one is for another address");
  await press("Test connection");
  await card.locator('[data-level="error"]').waitFor();
  expect(new Set(other.keys)).toEqual(new Set([undefined]));

  await field("Base URL").fill(provider.url);
  await press("Clear API key");
  await says("API key is cleared.");
  await expect.poll(() => second.field("API key").getAttribute("placeholder")).not.toContain("Saved");
  await card.getByRole("switch").press("Space");
  await second.card.getByRole("switch", { checked: false }).waitFor();
  const kept = await tab.page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]));
  expect(kept + server.output).not.toContain(KEY);
});

test("a key from the environment is named and never shown", async () => {
  const provider = await startProvider();
  const server = await startServer({ env: { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: provider.url } });
  const { page } = await openApp(server, { path: "/settings" });
  const { field, press, says } = modelCard(page);
  expect(await field("API key").getAttribute("placeholder")).toBe("From OPENAI_API_KEY");
  await field("Model").fill("small");
  await press("Test connection");
  await says("small answered.");
  expect(await page.content()).not.toContain(KEY);
});

test("the first run offers the model card beside the commands, until a model is set", async () => {
  const [server, provider] = [await startServer(), await startProvider()];
  const { page, button } = await openApp(server, { path: "/new" });
  await button("Set up a model").click();
  const { field, press } = modelCard(page);
  await field("Base URL").fill(provider.url);
  await field("Model").fill("small");
  await expectAccessible(page);
  await page.getByRole("button", { name: /^\/remind / }).waitFor();
  await press("Save");
  await page.getByText("A model is set.").waitFor();
  await button("Hide").click();
  await page.locator(".model-offer").waitFor({ state: "detached" });
});

test("/settings changes the name, the time zone and what is on", async () => {
  const server = await startServer();
  const { page, say, sidebar } = await openApp(server);
  await say("/settings");
  const profile = page.getByRole("group", { name: "Profile" });
  await profile.getByLabel("Display name").fill("Ann");
  await profile.getByLabel("Time zone").fill("Atlantis");
  await page.keyboard.press("Enter");
  await profile.getByRole("alert").waitFor();
  await profile.getByLabel("Time zone").fill("tokyo");
  await page.keyboard.press("Enter");
  await sidebar.getByText("Asia/Tokyo").waitFor();
  await sidebar.getByText("Ann").waitFor();

  await page.getByRole("group", { name: "Capabilities" }).getByRole("switch", { name: "Model" }).click();
  await modelCard(page).card.getByRole("switch", { checked: false }).waitFor();
  await expectAccessible(page);
});

test("a member's Settings page has only what is theirs", async () => {
  const server = await startServer();
  const { token } = await server.call("POST", "/invites", { role: "member" });
  const { page, composer } = await openApp(server, { signedIn: false });
  await page.request.post("/api/session", { data: { token, name: "Ann" } });
  await page.goto("/new");
  await composer.fill("/");
  await page
    .getByRole("option", { name: /remind/ })
    .first()
    .waitFor();
  expect(await page.getByRole("option", { name: /config|settings/ }).count()).toBe(0);
  await composer.fill("");
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("group", { name: "Profile" }).waitFor();
  expect(await page.getByText(/^(Model|Plugins)$/).count()).toBe(0);
  await expectAccessible(page);
  await page.goto("/settings/plugins");
  await page.getByText("You have no such settings.").waitFor();
});
