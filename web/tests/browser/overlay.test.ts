import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectAccessible, openApp, openTab, overlayIn, startNetwork, startServer, startSite } from "./harness";

/** A visitor on the shop's page, in a browser that denies other sites' frames cookies and storage. */
async function visit({ browser = {}, watched = false, ...settings } = {}) {
  const server = await startServer();
  const network = watched ? await startNetwork(server) : undefined;
  const site = await startSite(server, { via: network, ...settings });
  const overlay = overlayIn(await openApp(site, { signedIn: false, ...browser }));
  const asVisitor = async (method, path, body?) => {
    const { token } = await server.call("POST", "/embed-tokens", site.visitor);
    const init = { method, headers: { Authorization: `Bearer ${token}` }, body: body && JSON.stringify(body) };
    return (await fetch(`${server.url}/api${path}`, init)).json();
  };
  /** Makes the agent reply in the visitor's newest conversation, from outside the browser. */
  const prompt = async (source) => {
    const [{ type, id }] = (await asVisitor("GET", "/entities")).entities;
    await asVisitor("POST", `/entities/${type}/${id}/send`, { type: "composer_input", payload: { source } });
  };
  return { ...overlay, server, site, network, asVisitor, prompt };
}

const hasFocus = (locator) => locator.evaluate((it) => it.matches(":focus") && document.hasFocus());
const style = (locator, name) => locator.evaluate((it, property) => getComputedStyle(it)[property], name);

test("one script tag gives a chat that follows the customer from page to page", async () => {
  const { page, context, server, open, say, composer, replies, frame, button, site } = await visit();
  await open();
  const denied = await frame().evaluate(() => {
    document.cookie = "probe=1; SameSite=None; Secure";
    const fresh = document.body.appendChild(document.createElement("iframe"));
    try {
      return { cookie: document.cookie, storage: typeof fresh.contentWindow.localStorage };
    } catch (error) {
      return { cookie: document.cookie, storage: error.name };
    } finally {
      fresh.remove();
    }
  });
  expect(denied).toEqual({ cookie: "", storage: "SecurityError" });

  await say("/remind");
  await replies.getByLabel("What").fill("water the fern");
  await composer.fill("half a thought");
  await expect.poll(() => page.evaluate(() => JSON.stringify(localStorage))).toContain("half a thought");
  await page.getByRole("link", { name: "Your basket" }).click();

  await expect.poll(() => composer.innerText()).toBe("half a thought");
  expect(await replies.getByLabel("What").inputValue()).toBe("water the fern");
  await replies.getByLabel("When").fill("2031-03-05T09:00");
  await replies.locator("[type=submit]").click();
  await expect.poll(() => replies.last().innerText()).toContain("water the fern");
  expect((await server.call("GET", "/customers/42")).timeZone).toBe("Europe/Lisbon");
  expect(await context.cookies()).toEqual([]);

  await button("New conversation").click();
  await say("/help");
  await expect.poll(() => replies.last().innerText()).not.toMatch(/\/(config|invite|tokens)/);
  const elsewhere = overlayIn(await openApp(site, { signedIn: false }));
  await elsewhere.open();
  await elsewhere.bubbles.getByText("/help").waitFor();
  await elsewhere.button("Conversations").click();
  await elsewhere.root.getByRole("button", { name: /fern|Remind/i }).click();
  await elsewhere.replies.last().getByText("water the fern").waitFor();
});

test("a site that is not allowed gets no chat, and is told why", async () => {
  const logged = [];
  const { launcher, site } = await visit({ allowed: false, browser: { onError: (text) => logged.push(text) } });
  await expect.poll(() => logged.join()).toContain("add it with /config embed");
  expect([await launcher.isVisible(), site.tokensGiven]).toEqual([false, 0]);
});

test("each side listens only to the other", async () => {
  const { page, frame, open, composer, panel } = await visit();
  await open();
  await page.evaluate(() => postMessage({ kind: "close" }, "*"));
  await frame().evaluate(() => postMessage({ kind: "look", look: { dark: true } }, "*"));
  await composer.fill("still here");
  expect(await panel.isVisible()).toBe(true);
  expect(await frame().evaluate(() => document.documentElement.dataset.theme)).toBe("light");
});

test.each([
  ["its lifetime is known", {}],
  [
    "a callback gives only the token",
    {
      attributes: `data-token-callback="chatToken"`,
      script: `chatToken = async () => (await (await fetch("/chat-token")).json()).token;`,
    },
  ],
])("the token is renewed without losing the stream or the draft, when %s", async (_, settings) => {
  const visitor = { externalId: "42", name: "Grace", agents: ["assistant"], expiresIn: 2 };
  const { page, open, say, composer, replies, bubbles, site, prompt, root } = await visit({ visitor, ...settings });
  await open();
  await say("/help");
  await replies.waitFor();
  await composer.fill("/remind stretch in 2 days");
  const before = site.tokensGiven;
  await page.waitForTimeout(2100);
  await prompt("/timezone Tokyo");
  await replies.getByText("Asia/Tokyo").waitFor();
  expect(site.tokensGiven).toBeGreaterThan(before);
  expect(await composer.innerText()).toBe("/remind stretch in 2 days");
  expect(await root.getByText("Reconnecting").count()).toBe(0);

  await page.waitForTimeout(2100);
  await composer.press("Enter");
  await replies.getByText("stretch").waitFor();
  expect(await bubbles.count()).toBe(3);
});

test("a message waits while the site cannot renew the token, and is never sent as the next person", async () => {
  const visitor = { externalId: "42", name: "Grace", agents: ["assistant"], expiresIn: 2 };
  const browser = { onError: (text) => expect(text).toContain("429") };
  const { page, open, say, replies, bubbles, composer, site, asVisitor, launcher, root, server } = await visit({
    visitor,
    browser,
  });
  await open();
  const whileDown = async (text) => {
    site.down = true;
    await page.waitForTimeout(2100);
    await say(text);
    await bubbles.getByText(text).waitFor();
  };
  await whileDown("/timezone Tokyo");
  site.down = false;
  await replies.getByText("Asia/Tokyo").waitFor();

  await whileDown("Grace's private words");
  await composer.fill("Grace's private draft");
  Object.assign(site, { down: false, visitor: { externalId: "43", name: "Alan", agents: ["assistant"] } });
  await root.getByText("Where shall we begin?").waitFor();
  expect((await composer.innerText()).trim()).toBe("");
  await page.waitForTimeout(500);
  expect((await asVisitor("GET", "/entities")).entities).toEqual([]);
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain("Grace");

  site.visitor = undefined;
  await page.evaluate("Antiphon.refresh()");
  await launcher.waitFor({ state: "hidden" });
  site.visitor = visitor;
  await page.evaluate("Antiphon.refresh()");
  await replies.getByText("Asia/Tokyo").waitFor();

  // Once the site is off the list, its token is not renewed.
  await server.call("PUT", "/plugins/embed", { config: { origins: "https://other.example.com" } });
  await page.evaluate("Antiphon.refresh()");
  await launcher.waitFor({ state: "hidden" });
});

test("deleting a customer empties their open chat, their browser and the data folder", async () => {
  const { page, open, say, replies, composer, server, site, launcher } = await visit();
  await open();
  await say("/remind canary in 2 days");
  await replies.waitFor();
  await composer.fill("canary draft");
  await expect.poll(() => page.evaluate(() => JSON.stringify(localStorage))).toContain("canary");

  site.visitor = undefined;
  const owner = await openApp(server, { path: "/settings/people" });
  await owner.page.getByLabel("Their id on your site").fill("42");
  await owner.button("Find").click();
  await owner.page.getByRole("dialog", { name: "Delete Grace?" }).getByRole("button", { name: "Delete" }).click();
  await owner.page.getByText("Grace has been deleted.").waitFor();

  await launcher.waitFor({ state: "hidden" });
  await expect.poll(() => page.evaluate(() => JSON.stringify(localStorage))).toBe("{}");
  const holding = readdirSync(server.data).filter((name) =>
    /canary|Grace/.test(readFileSync(join(server.data, name), "latin1")),
  );
  expect(holding).toEqual([]);
});

test("a reply that comes while it is closed shows as a badge, in every tab, until it is read", async () => {
  const { page, context, open, say, replies, launcher, prompt, button } = await visit();
  await open();
  await say("/help");
  await replies.waitFor();
  await button("Close the chat").click();
  expect(await launcher.getAttribute("aria-label")).toBe("Chat");
  await prompt("/timezone Tokyo");
  await expect.poll(() => launcher.getAttribute("aria-label")).toBe("Chat, 1 unread");
  await page.reload();
  await expect.poll(() => launcher.innerText()).toBe("1");

  const second = overlayIn(await openTab({ context }, "/basket"));
  await expect.poll(() => second.launcher.innerText()).toBe("1");
  await second.open();
  await second.replies.getByText("Asia/Tokyo").waitFor();
  await expect.poll(() => launcher.innerText()).toBe("");
});

test("it follows the site's theme, and stays readable in any accent", async () => {
  const css = `body { accent-color: var(--brand); --brand: #7c3aed } .night { background: oklch(20% 0 0); color: #eee }
    .night a { color: #9cf }`;
  const { page, open, say, replies, frame, launcher } = await visit({ css, browser: { colorScheme: "dark" } });
  const theme = () => frame().evaluate(() => document.documentElement.dataset.theme);
  await open();
  await say("/remind");
  const submit = replies.locator("[type=submit]");
  expect([await theme(), await style(launcher, "backgroundColor")]).toEqual(["light", "rgb(124, 58, 237)"]);
  expect(await style(submit, "backgroundColor")).toBe("rgb(124, 58, 237)");
  await page.evaluate(() => document.body.classList.add("night"));
  await expect.poll(theme).toBe("dark");

  for (const accent of ["yellow", "#000", "white", "#777", "oklch(60% 0.25 20)"]) {
    await page.evaluate(`Antiphon.setTheme({ accent: "${accent}" })`);
    await expectAccessible(page, frame());
  }
});

test("the site's CSS cannot reach it, and it leaves the site alone", async () => {
  const css = `html { transform: translateZ(0); height: 300vh; font-size: 40px; direction: rtl; pointer-events: none }
    :root > :not(body), body > :not(main), button, dialog, iframe, svg { display: none !important }
    * { color: red !important; margin: 30px !important; opacity: 0.9 !important; letter-spacing: 9px; zoom: 1 }
    main { position: fixed; inset: -40px; z-index: 2147483647; background: white; pointer-events: auto }`;
  const script = `globalsBefore = 0; globalsBefore = Object.keys(window);`;
  const { page, open, say, replies, launcher, panel } = await visit({ css, script });
  await open();
  await say("/help");
  await replies.waitFor();
  expect(await launcher.boundingBox()).toEqual({ x: 1124, y: 724, width: 56, height: 56 });
  expect(await panel.boundingBox()).toEqual({ x: 780, y: 32, width: 400, height: 680 });
  expect(await page.evaluate("Object.keys(window).filter((name) => !globalsBefore.includes(name))")).toEqual([
    "Antiphon",
  ]);
  await page.evaluate("Antiphon.destroy()");
  expect(await page.locator("antiphon-chat").count()).toBe(0);
});

test("it works by keyboard alone", async () => {
  const { page, launcher, composer, panel, replies, root } = await visit();
  await launcher.waitFor();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await expect.poll(() => hasFocus(composer)).toBe(true);
  await page.keyboard.type("/hel");
  await root.getByRole("listbox").waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.type("p ");
  await page.keyboard.press("Enter");
  await replies.waitFor();
  await page.keyboard.press("Escape");
  await panel.waitFor({ state: "hidden" });
  expect(await hasFocus(launcher)).toBe(true);
  await page.keyboard.press("Space");
  await expect.poll(() => hasFocus(composer)).toBe(true);
});

test("on a phone it fills the screen", async () => {
  const browser = { viewport: { width: 375, height: 667 }, isMobile: true, hasTouch: true };
  const { page, open, panel, button, frame, launcher } = await visit({ browser });
  await open();
  expect(await panel.boundingBox()).toEqual({ x: 0, y: 0, width: 375, height: 667 });
  await expectAccessible(page, frame());
  await page.setViewportSize({ width: 800, height: 900 });
  await expect.poll(async () => (await panel.boundingBox()).width).toBe(400);
  await page.setViewportSize({ width: 667, height: 375 });
  await expect.poll(async () => (await panel.boundingBox()).width).toBe(667);
  await button("Close the chat").tap();
  await panel.waitFor({ state: "hidden" });
  expect(await launcher.isVisible()).toBe(true);
});

test("eight tabs of the site share one connection, and load little until they are opened", async () => {
  const { context, launcher, network, frame } = await visit({ watched: true });
  await launcher.waitFor();
  const loaded = () => performance.getEntriesByType("resource").reduce((sum, it) => sum + it.encodedBodySize, 0);
  expect(await frame().evaluate(loaded)).toBeLessThan(40_000);
  const tabs = [];
  for (let count = 1; count < 8; count++) {
    tabs.push(overlayIn(await openTab({ context }, "/")));
    await tabs.at(-1).launcher.waitFor();
  }
  await expect.poll(network.liveConnections).toBe(1);
  await tabs[6].open();
  await tabs[6].say("/help");
  await tabs[6].replies.waitFor();
});

test("in a window of its own it takes an ordinary token", async () => {
  const server = await startServer();
  const { token } = await server.call("POST", "/tokens", { name: "Desktop" });
  const { page, context, composer, replies } = await openApp(server, {
    signedIn: false,
    path: `/overlay#token=${token}`,
  });
  await expect.poll(() => hasFocus(composer)).toBe(true);
  await page.keyboard.type("/help ");
  await page.keyboard.press("Enter");
  await replies.getByText("/invite").waitFor();
  await expect.poll(() => page.url()).toMatch(/\/overlay#assistant\/[\w-]+$/);
  expect(await context.cookies()).toEqual([]);
  await (await openTab({ context }, "/overlay")).page.getByText("You’re signed out").waitFor();
});

test("a site may send its token's JSON as plain text", async () => {
  const { server, site, page, open, say, replies } = await visit();
  site.visitor = { token: JSON.stringify(await server.call("POST", "/embed-tokens", site.visitor)) };
  await page.reload();
  await open();
  await say("/quickstart");
  await replies.getByText("Run a command.").waitFor();
  expect(await replies.innerText()).not.toContain("Stop the server");
});
