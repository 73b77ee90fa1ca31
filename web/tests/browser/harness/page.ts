import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { findChromium } from "./chromium.mjs";

/** Chromium logs every failed request. Refusals and a server that is down are part of what the tests do. */
const EXPECTED_LOG = /^Failed to load resource: (net::ERR_|the server responded with a status of 4)/;

let browser;
afterAll(() => browser?.close());

/**
 * Opens `path` in a new browser profile, through the sign-in link unless `signedIn` is false. Other options go to
 * Playwright's context. The test fails if any of its tabs throws, or logs an error such as a CSP violation,
 * unless `onError` takes what is logged.
 */
export async function openApp(server, { path = "/", signedIn = true, onError = undefined, ...options } = {}) {
  browser ??= await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
  const context = await browser.newContext({
    baseURL: server.url,
    locale: "en-GB",
    timezoneId: "Europe/Lisbon",
    reducedMotion: "reduce",
    viewport: { width: 1200, height: 800 },
    ...options,
  });
  context.setDefaultTimeout(15_000);
  const errors = [];
  context.on("weberror", (error) => errors.push(error.error().stack));
  const report = onError ?? ((text) => errors.push(text));
  context.on("console", (log) => log.type() === "error" && !EXPECTED_LOG.test(log.text()) && report(log.text()));
  onTestFinished(async () => {
    await context.close();
    expect(errors).toEqual([]);
  });
  const tab = await openTab({ context }, signedIn ? `${path}#token=${server.token}` : path);
  if (signedIn) await tab.page.locator("main > header").waitFor();
  return tab;
}

/** Opens another tab of the same browser, with locators for the parts of a conversation. */
export async function openTab({ context }, path) {
  const page = await context.newPage();
  await page.goto(path);
  return {
    ...chatIn(page),
    context,
    page,
    sidebar: page.getByRole("navigation", { name: "Conversations" }),
    address: () => new URL(page.url()).pathname.replace("/c/", ""),
  };
}

/** Locators for the parts of the conversation in a page or a frame. */
export function chatIn(root) {
  const messages = root.getByRole("region", { name: "Messages" });
  const composer = root.getByRole("combobox", { name: "Message" });
  return {
    root,
    composer,
    messages,
    bubbles: messages.locator(".bubble"),
    replies: messages.locator(".reply[data-status] > .reply-body"),
    button: (name) => root.getByRole("button", { name, exact: true }),
    async say(text) {
      await composer.fill(text);
      await root.getByRole("button", { name: /^(Send|Add to queue)$/ }).click();
    },
  };
}

/** Runs axe-core in both themes: on the page, and on the overlay's frame if one is given. */
export async function expectAccessible(page, frame?) {
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    if (frame) {
      await page.evaluate(`Antiphon.setTheme({ theme: "${colorScheme}" })`);
      await frame.locator(`html[data-theme=${colorScheme}]`).waitFor();
    }
    for (const part of frame ? [page, frame] : [page]) {
      await part.evaluate(axe.source);
      const { violations } = await part.evaluate("axe.run({ iframes: false })");
      expect(
        violations.flatMap(({ id, nodes }) =>
          nodes.map((node) => `${colorScheme} ${id}: ${node.html} ${node.failureSummary}`),
        ),
      ).toEqual([]);
    }
  }
}
