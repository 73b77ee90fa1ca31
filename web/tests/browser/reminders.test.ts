import { expect, test } from "vitest";
import { wallClock } from "../../src/client/time";
import { expectAccessible, openApp, startServer } from "./harness";

const MINUTE = 60_000;

test(
  "a reminder set through the form survives kill -9, arrives on time, and can be snoozed or done",
  { timeout: 150_000 },
  async () => {
    const server = await startServer();
    const { page, composer, messages, bubbles, replies, sidebar, button, say, address } = await openApp(server);
    expect(page.url()).toBe(`${server.url}/`);
    await button(/^\/remind /).waitFor();
    await expectAccessible(page);

    await composer.pressSequentially("/rem");
    await page.getByRole("option", { name: /^\/remind\b/ }).click();
    await composer.press("Enter");
    const when = messages.locator("input[type=datetime-local]");
    await when.waitFor();
    expect(await bubbles.locator(".pill").allTextContents()).toEqual(["/remind"]);
    await expectAccessible(page);

    // The picker's finest step is a minute.
    const due = Math.ceil((Date.now() + 12_000) / MINUTE) * MINUTE;
    const fillIn = async (what) => {
      await messages.locator("input[type=text]").fill(what);
      await when.fill(wallClock(due, "Europe/Lisbon"));
      await messages.locator("button[type=submit]").click();
      await expect.poll(() => replies.count()).toBe(2);
    };
    await fillIn("water the ferns");
    expect(await bubbles.last().innerText()).toContain("water the ferns");
    expect(await messages.innerText()).not.toMatch(/[{}]|form:submit|\d{4}-\d\d-\d\dT/);
    const first = address();

    await sidebar.getByRole("link", { name: "New conversation" }).first().click();
    await say("/remind");
    await fillIn("call mum");

    await server.kill();
    await page.getByText("Reconnecting…").waitFor();
    await server.start();

    await button("Done").waitFor({ timeout: due - Date.now() + 10_000 });
    expect(Date.now()).toBeGreaterThanOrEqual(due);
    expect(await replies.last().innerText()).toContain("call mum");
    const toast = page.getByRole("region", { name: "Notifications" }).getByRole("link");
    expect(await toast.innerText()).toContain("water the ferns");
    expect(await sidebar.getByRole("img", { name: "unread" }).count()).toBe(1);
    expect(await page.title()).toMatch(/^\(1\) /);
    await expectAccessible(page);

    await button("Done").click();
    await expect.poll(() => bubbles.last().innerText()).toContain("Done");
    expect(
      await button(/^Snooze/)
        .first()
        .isDisabled(),
    ).toBe(true);
    expect((await server.call("GET", "/schedules")).schedules).toEqual([]);

    await toast.click();
    expect(address()).toBe(first);
    await button(/^Snooze/)
      .first()
      .click();
    await expect
      .poll(async () => (await server.call("GET", "/schedules")).schedules.map(({ entity }) => entity))
      .toEqual([first]);
    expect(await page.title()).not.toMatch(/^\(/);
  },
);

test("times are picked on the person's clock, not the browser's", async () => {
  const server = await startServer();
  const { messages, sidebar, replies, say } = await openApp(server);
  expect((await server.call("GET", "/me")).timeZone).toBe("Europe/Lisbon");
  await say("/timezone Asia/Tokyo");
  await sidebar.getByText("Asia/Tokyo", { exact: true }).waitFor();

  await say("/remind");
  await messages.locator("input[type=text]").fill("renew the passport");
  await messages.locator("input[type=datetime-local]").fill("2099-03-01T09:30");
  await messages.locator("button[type=submit]").click();
  await expect.poll(() => replies.count()).toBe(3);
  const { schedules } = await server.call("GET", "/schedules");
  expect(schedules.map(({ value }) => value.dueAt)).toEqual([Date.parse("2099-03-01T09:30+09:00")]);
});
