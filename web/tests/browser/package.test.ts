import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { expectAccessible, openApp, startServer } from "./harness";
import { listen } from "./harness/listen";
import { chatIn } from "./harness/page";

const WEB = join(import.meta.dirname, "../..");
const TYPES = { html: "text/html", js: "text/javascript", css: "text/css" };

/** Installs the packed tarball in a copy of the scratch app, outside the source tree. */
async function installApp() {
  const folder = mkdtempSync(join(tmpdir(), "antiphon-app-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const run = (program, ...args) =>
    promisify(execFile)(program, args, { cwd: folder, env: { ...process.env, NODE_ENV: undefined }, timeout: 60_000 }).then(
      ({ stdout }) => stdout.trim(),
      (error) => Promise.reject(new Error(`${error.message}${error.stdout}`)),
    );
  cpSync(join(WEB, "tests/package"), folder, { recursive: true });
  const tarball = await run("node", join(WEB, "package/build.mjs"), folder);
  await run("npm", "install", "--offline", "--no-audit", "--no-fund", tarball);
  await Promise.all([run(join(WEB, "node_modules/.bin/tsc")), run(join(WEB, "node_modules/.bin/vite"), "build")]);
  return { folder, run };
}

const style = (locator, name) => locator.evaluate((it, property) => getComputedStyle(it)[property], name);

test("the packed tarball works in Node, and in another site's app", async () => {
  const [server, { folder, run }] = await Promise.all([startServer(), installApp()]);

  const { token } = await server.call("POST", "/tokens", { name: "Script" });
  expect(JSON.parse(await run("node", "script.mjs", server.url, token))).toEqual({
    fields: ["what", "when"],
    reply: expect.stringContaining("feed the cat"),
    unknown: expect.stringContaining("no agent called “nobody”. There is: assistant"),
    mounts: ["function", "function", "function"],
  });
  expect((await server.call("GET", "/me")).timeZone).toBeUndefined();

  let visitor = "grace";
  const shop = await listen(async (request, response) => {
    const { pathname } = new URL(request.url, "http://shop");
    if (pathname === "/favicon.ico") return response.writeHead(204).end();
    if (pathname === "/chat-token") {
      const customer = { externalId: visitor, name: visitor, agents: ["assistant"] };
      // Said to expire at once, so that every request has to renew it.
      return response.end(JSON.stringify({ ...(await server.call("POST", "/embed-tokens", customer)), expiresIn: 0 }));
    }
    const name = pathname === "/" ? "/index.html" : pathname;
    const policy = `default-src 'self'; connect-src 'self' ${server.url}`;
    response.writeHead(200, { "Content-Type": TYPES[name.split(".").at(-1)], "Content-Security-Policy": policy });
    return response.end(readFileSync(join(folder, "dist", name)));
  });
  const site = { url: shop.replace("127.0.0.1", "localhost") };
  const onError = (text) => expect(text).toContain("blocked by CORS policy");
  const { page } = await openApp(site, { path: `/?server=${server.url}`, signedIn: false, onError });
  await page.getByText(`doesn’t allow ${site.url}. The owner allows a site with /config embed`).waitFor();
  await server.call("PUT", "/plugins/embed", { config: { origins: site.url } });
  await page.reload();

  // The composer and the widgets, in a list that the page draws.
  const own = page.locator("#own");
  const composer = own.getByRole("combobox", { name: "Ask the shop" });
  await composer.pressSequentially("/remi");
  await own.getByRole("option", { name: /^\/remind\b/ }).first().waitFor();
  await composer.press("Enter");
  await own.getByRole("button", { name: "Send", exact: true }).click();
  await own.getByLabel("What").pressSequentially("water the fern");
  await own.getByLabel("When").fill("2031-03-05T09:00");
  expect(await page.locator("#shortcuts").innerText()).toBe("");
  await expectAccessible(page);
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await style(composer, "color")).toBe("rgb(28, 35, 33)");

  // Neither side's styles reach the other, but for the variables that are meant to.
  const submit = own.locator("[type=submit]");
  expect(await style(submit, "fontSize")).toBe("14px");
  expect(await style(submit, "backgroundColor")).toBe("rgb(91, 33, 182)");
  expect(await style(composer, "letterSpacing")).toBe("normal");
  expect(await style(page.locator("#close"), "boxSizing")).toBe("content-box");
  expect(await page.evaluate(() => [document.styleSheets.length, document.adoptedStyleSheets.length])).toEqual([1, 0]);
  await submit.click();
  await expect.poll(() => own.locator("li").last().getByText("water the fern").count()).toBeGreaterThan(0);

  // The whole chat starts a conversation of its own, and is then pointed at the first.
  const chat = chatIn(page.locator("#chat"));
  await chat.say("/reminders");
  await chat.replies.getByText("water the fern").first().waitFor();
  await expect.poll(() => page.title()).toMatch(/^assistant\/\w+$/);
  await page.getByRole("button", { name: "Show the order" }).click();
  await chat.bubbles.getByText("/remind", { exact: true }).waitFor();

  // What one person wrote is never sent as the next.
  visitor = "alan";
  await composer.fill("my address is");
  await composer.press("Enter");
  await own.getByRole("alert").getByText("The new token is for someone else").waitFor();
  expect(await composer.innerText()).toBe("my address is");

  await page.locator("#close").click();
  expect(await page.locator("[data-view]").count()).toBe(0);
  expect(await page.evaluate(() => Object.keys(localStorage))).toEqual([]);
});
