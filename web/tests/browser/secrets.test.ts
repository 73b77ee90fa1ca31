import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Provider from "oidc-provider";
import { expect, test } from "vitest";
import { expectAccessible, openApp, openTab, overlayIn, startServer, startSite } from "./harness";
import { listen } from "./harness/listen";

const KEY = `ghp_${"canary".repeat(6)}`;

const browserStorage = (page) => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]));

/** Looks in the data folder, the log, the API's replies, the page and the browser's storage. */
async function expectNowhere(needles, server, address, page) {
  const files = readdirSync(server.data, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = [`/entities/${address}/events`, "/secrets", "/secrets/audit"];
  const places = [
    ...files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")),
    JSON.stringify(await Promise.all(paths.map((path) => server.call("GET", path)))),
    server.output,
    await page.content(),
    await browserStorage(page),
  ];
  expect(needles.filter((needle) => places.some((place) => place.includes(needle)))).toEqual([]);
}

async function chat(type, options = {}) {
  const server = await startServer(options);
  const address = await server.create(type);
  return { ...(await openApp(server, { path: `/c/${address}` })), server, address };
}

async function linkToLast(server, address) {
  await expect.poll(async () => (await server.rows(address, "interactions")).at(-1)?.status).toBe("open");
  const { key } = (await server.rows(address, "interactions")).at(-1);
  return (await server.call("POST", `/entities/${address}/interactions/${key}/link`)).url;
}

/** A real OpenID provider that demands PKCE, rotates refresh tokens, and issues access tokens for three seconds. */
async function startProvider() {
  let provider;
  const url = await listen((request, response) => provider.callback()(request, response));
  const issued = [];
  const grants = [];
  const allow = (server) => {
    const client = { client_id: "antiphon", token_endpoint_auth_method: "none" };
    const flows = { grant_types: ["authorization_code", "refresh_token"] };
    provider = new Provider(url, {
      clients: [{ ...client, ...flows, redirect_uris: [`${server.url}/oauth/callback`] }],
      pkce: { required: () => true },
      rotateRefreshToken: true,
      ttl: { AccessToken: 3 },
    });
    provider.use(async (context, next) => {
      await next();
      // Its login page asks for a font from outside.
      if (typeof context.body === "string") context.body = context.body.replaceAll(/@import url\(.*?\);/g, "");
    });
    provider.on("grant.success", ({ body, oidc }) => {
      grants.push(oidc.params.grant_type);
      issued.push(body.access_token, body.refresh_token);
    });
  };
  return { url, issued, grants, allow };
}

async function signInAt(page, name) {
  await page.locator("[name=login]").fill(name);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
}

test("the masked field works by keyboard, keeps a pasted key's lines, and leaves no trace", async () => {
  const { server, address, page, say, replies } = await chat("connect", { example: "connect" });
  await say("/key");
  const field = page.getByLabel("Weather API key");
  await field.press("Enter");
  await expect.poll(() => field.getAttribute("aria-invalid")).toBe("true");
  await expectAccessible(page);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.evaluate(() => navigator.clipboard.writeText("canary\r\nsecond\r\n"));
  await page.keyboard.press("ControlOrMeta+V");
  expect(await field.getAttribute("type")).toBe("password");
  await page.keyboard.press("Enter");
  await expect.poll(() => replies.last().innerText()).toContain("I have a key of 13 bytes.");
  await expectAccessible(page);
  await expectNowhere(["canary"], server, address, page);
});

test("the entry page takes a secret once from a browser that is not signed in", async () => {
  const { server, address, say, replies } = await chat("connect", { example: "connect" });
  await say("/key");
  const path = await linkToLast(server, address);
  const { page, context } = await openApp(server, { path, signedIn: false, viewport: { width: 380, height: 700 } });
  await page.getByText("To fetch your forecast.").waitFor();
  expect(await page.getByRole("heading", { level: 1 }).innerText()).toBe("“connect” asks for a secret");
  expect(page.url()).toBe(`${server.url}/secret`);
  await expectAccessible(page);
  await page.reload();
  await page.getByLabel("Weather API key").fill("canary-hosted");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Saved" }).waitFor();
  await expect.poll(() => replies.last().innerText()).toContain("I have a key of 13 bytes.");
  await expectNowhere(["canary"], server, address, page);

  const again = await openTab({ context }, path);
  await again.page.getByText("has already been used").waitFor();
  await expectAccessible(again.page);
});

test("a strict link works only where its person is signed in", async () => {
  const { server, address, say, context } = await chat("connect", { example: "connect" });
  await say("/key yes");
  const path = await linkToLast(server, address);
  await (await openApp(server, { path, signedIn: false })).page.getByText("Sign in to Antiphon").waitFor();
  await (await openTab({ context }, path)).page.getByLabel("Weather API key").waitFor();
});

test("OAuth connects with PKCE, and its token is renewed across a crash", async () => {
  const provider = await startProvider();
  const options = { example: "connect", env: { OAUTH_ISSUER: provider.url } };
  const { server, address, page, context, say, button, replies } = await chat("connect", options);
  provider.allow(server);
  await say("/whoami");
  await button("Connect").waitFor();
  await expectAccessible(page);
  const [popup] = await Promise.all([context.waitForEvent("page"), button("Connect").press("Enter")]);
  await popup.getByRole("link", { name: "Cancel" }).click();
  await popup.getByText("The sign-in was declined.").waitFor();
  await expectAccessible(popup);
  await popup.getByRole("button", { name: "Connect" }).click();
  await signInAt(popup, "ann");
  await popup.getByRole("heading", { name: "Connected" }).waitFor();
  await expect.poll(() => replies.last().innerText()).toContain("You are ann.");

  await server.kill();
  await server.start();
  for (const count of [2, 3]) {
    await sleep(3000);
    await say("/whoami");
    await expect.poll(() => replies.filter({ hasText: "You are ann." }).count()).toBe(count);
  }
  expect(provider.grants.slice(0, 3)).toEqual(["authorization_code", "refresh_token", "refresh_token"]);
  await expectNowhere(provider.issued, server, address, page);
});

test("a sign-in needs no cookie, and cannot be finished in another browser", async () => {
  const provider = await startProvider();
  const { server, address, say, replies } = await chat("connect", {
    example: "connect",
    env: { OAUTH_ISSUER: provider.url },
  });
  provider.allow(server);
  await say("/whoami");
  const path = await linkToLast(server, address);
  const { url } = await server.call("POST", "/secret-entry/oauth", { token: path.split("#")[1] });
  const lured = await openApp(server, { path: url, signedIn: false });
  await signInAt(lured.page, "victim");
  await lured.page.getByText("only in the tab where its link was opened").waitFor();
  expect(provider.grants).toEqual([]);

  const own = await openApp(server, { path, signedIn: false });
  await own.button("Connect").click();
  await signInAt(own.page, "ann");
  await expect.poll(() => replies.last().innerText()).toContain("You are ann.");
});

test("a site's customer enters a key and signs in from the overlay", async () => {
  const provider = await startProvider();
  const server = await startServer({ example: "connect", env: { OAUTH_ISSUER: provider.url } });
  provider.allow(server);
  const site = await startSite(server, { visitor: { externalId: "42", name: "Grace", agents: ["connect"] } });
  const { context, open, say, button, messages, replies } = overlayIn(await openApp(site, { signedIn: false }));
  await open();
  await say(KEY);
  await messages.getByLabel("Name", { exact: true }).fill("mine");
  await button("Save securely").click();
  await messages.getByText("Not sent").waitFor({ state: "detached" });
  await say("/key");
  await messages.getByLabel("Weather API key").fill("canary");
  await button("Save securely").click();
  await expect.poll(() => replies.last().innerText()).toContain("I have a key of 6 bytes.");

  await say("/whoami");
  const [popup] = await Promise.all([context.waitForEvent("page"), button("Connect").click()]);
  await popup.getByText("is kept for Grace").waitFor();
  await popup.getByRole("button", { name: "Connect" }).click();
  await signInAt(popup, "grace");
  await expect.poll(() => replies.last().innerText()).toContain("You are grace.");
  expect(await server.call("GET", "/secrets")).toEqual({ secrets: [] });
});

test("a pasted key is held back, kept out of the browser's storage, and can be saved instead", async () => {
  const { server, address, page, composer, say, button } = await chat("assistant");
  await composer.fill("use");
  await expect.poll(() => browserStorage(page)).toContain("use");
  await composer.fill(`use ${KEY} please`);
  await expect.poll(() => browserStorage(page)).not.toContain("use");
  await button("Send").click();
  await page.getByText("kept out of the chat").waitFor();
  await expectAccessible(page);
  expect(await browserStorage(page)).not.toContain("canary");
  await page.getByLabel("Name", { exact: true }).fill("github");
  await page.keyboard.press("Enter");
  await expect.poll(() => composer.innerText()).toBe("use [secret:github] please");

  await say(KEY);
  await page.getByText("This holds your secret github").waitFor();
  expect(await button("Send anyway").count()).toBe(0);
  await button("Discard").click();
  await say("/secret mail canary-typed");
  await button("Use the secure field").click();
  await page.getByLabel("Value").waitFor();
  await expectNowhere(["canary"], server, address, page);

  await page.goto("/settings/secrets");
  await page.getByText("Stored: github").waitFor();
  await expectAccessible(page);
  await button("Revoke github").press("Enter");
  await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).press("Enter");
  await page.getByText("You have no secrets.").waitFor();
  await page.getByText("Revoked: github").waitFor();
});

test("what only looks like a key can be sent anyway, as a message or as an answer", async () => {
  const { server, address, page, say, button } = await chat("playground");
  await say(KEY);
  await button("Send anyway").click();
  await say("[FORM]\n{fields: [{name: 'note', type: 'text'}]}\n[/FORM]\n[CHOICE:c allow_custom]\na\n[/CHOICE]");
  for (const label of ["Note", "Your own answer"]) {
    await page.getByLabel(label).fill(KEY);
    await page.keyboard.press("Enter");
    await button("Send anyway").waitFor();
    expect(await browserStorage(page)).not.toContain("canary");
    await button("Send anyway").click();
    await page.getByLabel(label).waitFor({ state: "detached" });
  }
  expect((await server.rows(address, "inbox")).filter((row) => JSON.stringify(row).includes(KEY))).toHaveLength(3);
});
