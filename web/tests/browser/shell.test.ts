import { expect, test } from "vitest";
import { expectAccessible, openApp, openTab, startServer } from "./harness";

test("conversations are created by their first message, renamed and deleted, in every tab", async () => {
  const server = await startServer();
  const tab = await openApp(server);
  const { page, sidebar, button } = tab;
  await tab.composer.waitFor();
  expect((await server.call("GET", "/entities")).entities).toEqual([]);
  await tab.say("/help");
  await tab.replies.waitFor();
  const other = await openTab(tab, page.url());

  await sidebar.getByRole("listitem").hover();
  await button(/^Rename /).click();
  await expectAccessible(page);
  await page.keyboard.type("Garden\n");
  await other.page.getByRole("heading", { name: "Garden" }).waitFor();
  await other.sidebar.getByRole("link", { name: "Garden" }).waitFor();

  await sidebar.getByRole("link", { name: "Garden" }).hover();
  await button("Delete Garden").click();
  expect(await page.getByRole("dialog").innerText()).toContain("reminders");
  await page.keyboard.press("Escape");
  expect((await server.call("GET", "/entities")).entities).toHaveLength(1);
  await page.keyboard.press("Enter");
  await button("Delete").click();
  await page.getByRole("heading", { name: "Where shall we begin?" }).waitFor();
  await other.page.getByRole("heading", { name: "This conversation isn’t here" }).waitFor();
  expect(await other.sidebar.getByRole("listitem").count()).toBe(0);
  expect((await server.call("GET", "/entities")).entities).toEqual([]);
});

test("a browser signs in with a link, and signing out ends every tab", async () => {
  const server = await startServer();
  const tab = await openApp(server, { signedIn: false });
  const { page, button } = tab;
  await page.getByLabel("Sign-in link or token").fill("wrong");
  await button("Sign in").click();
  await page.getByRole("alert").waitFor();
  await expectAccessible(page);

  const other = await openTab(tab, "/");
  await other.button("Sign in").waitFor();
  await page.goto(`/#token=${server.token}`);
  await tab.composer.fill("a private draft");
  await other.composer.waitFor();
  expect(page.url()).toBe(`${server.url}/`);
  expect(await page.evaluate(() => document.cookie)).toBe("");

  await button("Sign out").click();
  await page.getByRole("dialog").getByRole("button", { name: "Sign out" }).click();
  await other.button("Sign in").waitFor();
  await page.reload();
  await button("Sign in").waitFor();
  expect(await page.evaluate(() => JSON.stringify({ ...localStorage }))).not.toContain("private");
});

test("a reply that came while the browser was closed is unread until it is opened", async () => {
  const server = await startServer();
  const address = await server.create("playground", "Elsewhere");
  const first = await openApp(server, { path: `/c/${address}` });
  await first.say("seen");
  await first.replies.waitFor();
  await first.page.close();
  // The list's times are only good to a second.
  await expect
    .poll(async () => Date.now() - (await server.call("GET", `/entities/${address}`)).updatedAt)
    .toBeGreaterThan(1100);
  await server.send(address, "unseen");

  const { page, sidebar, replies } = await openTab(first, "/");
  await sidebar.getByRole("link", { name: "Elsewhere unread" }).click();
  await replies.getByText("unseen").waitFor();
  await expect.poll(() => page.title()).toBe("Elsewhere · Antiphon");
});

test("a refused message stays, and can be edited", async () => {
  const server = await startServer();
  const address = await server.create("playground");
  const { composer, messages, button, say } = await openApp(server, { path: `/c/${address}` });
  const long = "word ".repeat(220_000);
  await composer.evaluate((editor, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, long);
  await button("Send").click();
  expect(await messages.getByRole("alert").innerText()).toMatch(/^Not sent: /);
  await say("a short one");
  await messages.locator(".markdown", { hasText: "a short one" }).waitFor();
  await button("Edit").click();
  expect((await composer.textContent()).trim()).toHaveLength(long.trim().length);
  expect(await messages.getByRole("alert").count()).toBe(0);
});

test("on a phone the list is a drawer, nothing overflows, and the chosen theme lasts", async () => {
  const server = await startServer();
  const address = await server.create("playground", "Wide things");
  await server.send(
    address,
    `${"long".repeat(60)}\n\n\`\`\`\n${"wide ".repeat(60)}\n\`\`\`\n\n|${" column |".repeat(12)}\n|${"-|".repeat(12)}`,
  );
  const { page, sidebar, messages, replies, button } = await openApp(server, {
    viewport: { width: 360, height: 700 },
    isMobile: true,
    hasTouch: true,
  });
  await button("Conversations").tap();
  await expectAccessible(page);
  await sidebar.getByRole("radio", { name: "Dark" }).check();
  await sidebar.getByRole("link", { name: "Wide things" }).tap();
  await sidebar.waitFor({ state: "detached" });

  await page.reload();
  await replies.waitFor();
  expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe("dark");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  expect(await messages.evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);
  await expectAccessible(page);
});

test("the first load is at most 200 KB", async () => {
  const { page, composer } = await openApp(await startServer());
  await composer.waitFor();
  const sizes = await page.evaluate(async () => {
    await document.fonts.ready;
    return performance.getEntries().map((entry) => entry.transferSize ?? 0);
  });
  const total = sizes.reduce((sum, size) => sum + size);
  expect(total).toBeGreaterThan(50_000);
  expect(total).toBeLessThan(200_000);
});
