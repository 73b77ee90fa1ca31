import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectAccessible, openApp, openTab, startServer } from "./harness";

const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const picture = { name: "lunch.png", mimeType: "image/png", buffer: PIXEL };

async function showcase() {
  const server = await startServer({ example: "showcase" });
  const address = await server.create("showcase", "Release");
  return { ...(await openApp(server, { path: `/c/${address}` })), server };
}

/** Ann, a new member, at Home in a browser of her own. */
async function ann(server) {
  const { token } = await server.call("POST", "/invites", {});
  const browser = await openApp(server, { signedIn: false });
  const { id } = await (await browser.context.request.post("/api/session", { data: { token, name: "Ann" } })).json();
  return { ...(await openTab(browser, "/home")), id };
}

test("someone who cannot read a conversation answers its questions on Home", async () => {
  const { server, page, say, button, replies, messages } = await showcase();
  const member = await ann(server);
  await member.page.getByText("Nothing is waiting for your answer.").waitFor();
  await say(`/approve ${member.id} 3600`);
  await expect.poll(() => replies.last().innerText()).toMatch(/Waiting for Ann · Expires: /);
  expect(await button("Approve").isDisabled()).toBe(true);
  await say(`/receipt ${member.id}`);
  await member.page.getByRole("link", { name: "Home 2 open questions" }).waitFor();
  const questions = member.page.getByRole("region", { name: "Open questions" });
  expect(await questions.innerText()).toContain("Can we ship on Friday?");
  expect(await questions.getByRole("link").count()).toBe(0);
  await expectAccessible(page);
  await expectAccessible(member.page);

  await member.button("Approve").press("Enter");
  await expect.poll(() => replies.first().innerText()).toContain("Answered by Ann");
  await questions.getByLabel(/^Receipt/).setInputFiles(picture);
  await member.button("Submit").press("Enter");
  await member.page.getByText("Nothing is waiting for your answer.").waitFor();
  await expect.poll(() => messages.locator(".file-chip img").evaluate((image) => image.naturalWidth)).toBe(1);
  await expectAccessible(page);
});

test("a choice that is not wanted can be dismissed on Home", async () => {
  const tab = await showcase();
  await tab.say("/approve");
  const home = await openTab(tab, "/home");
  await home.button("Dismiss").click();
  await home.page.getByText("Nothing is waiting for your answer.").waitFor();
  await expect.poll(() => tab.replies.first().innerText()).toContain("Cancelled");
});

test("a question says that it expired or was cancelled, and a copy answers for both places", async () => {
  const tab = await showcase();
  const { server, say, replies } = tab;
  await say("/approve seconds=1");
  await expect.poll(() => replies.first().innerText()).toContain("Expired");
  await say("/approve");
  await say("/withdraw");
  await expect.poll(() => replies.last().innerText()).toContain("Cancelled");

  const elsewhere = await server.create("assistant");
  const other = await openTab(tab, `/c/${elsewhere}`);
  await say(`/approve also=${elsewhere}`);
  await other.button("Reject").click();
  await expect.poll(() => replies.last().innerText()).toContain("answered: Reject");
  await other.page.locator(".choice-picked").waitFor();
});

test("Home follows reminders and check-ins live, and cancels one", async () => {
  const server = await startServer();
  const playground = await server.create("playground", "Markers");
  await server.send(
    playground,
    "Tea?\n[CHOICE:tea]\nYes\nNo\n[/CHOICE]\n[FOLLOWUPS]\nnavigate:home=Go home\nnavigate:nowhere=Get lost\n[/FOLLOWUPS]",
  );
  const { page, button } = await openApp(server, { path: `/c/${playground}` });
  await button("Go home").waitFor();
  expect(await button("Get lost").count()).toBe(0);
  await button("Go home").click();
  await page.getByRole("region", { name: "Open questions" }).getByRole("link", { name: "Markers" }).waitFor();

  const address = await server.create("assistant");
  await server.send(address, "/remind call mum in 3 days");
  await server.send(address, "/checkin How was your day? 9pm");
  const upcoming = page.getByRole("region", { name: "Upcoming" }).getByRole("listitem");
  await expect
    .poll(() => upcoming.allInnerTexts())
    .toEqual([expect.stringMatching(/your day\?\s+Repeats/), expect.stringContaining("call mum")]);
  await expectAccessible(page);
  await button("Cancel call mum").press("Enter");
  await expect.poll(() => upcoming.count()).toBe(1);
  expect((await server.rows(address, "schedules")).map(({ label }) => label)).toEqual(["How was your day?"]);
});

test("files are picked, pasted and dropped, survive a reload, and can be downloaded again", async () => {
  const { page, composer, button, replies, messages } = await showcase();
  const choosing = page.waitForEvent("filechooser");
  await button("Attach files").press("Enter");
  await (await choosing).setFiles([picture, { ...picture, name: "unwanted.png" }]);
  await composer.evaluate((editor) => {
    const holding = (name) => {
      const data = new DataTransfer();
      data.items.add(new File(["<h1>Hi</h1>"], name));
      return data;
    };
    editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData: holding("pasted.html"), bubbles: true }));
    editor
      .closest(".chat")
      .dispatchEvent(new DragEvent("drop", { dataTransfer: holding("dropped.txt"), bubbles: true }));
  });
  await button("Remove unwanted.png").press("Enter");
  const chips = page.getByRole("list", { name: "Attachments" }).getByRole("listitem");
  await expect.poll(() => chips.filter({ hasText: "bytes" }).count()).toBe(3);
  await page.reload();
  await chips.locator("img").waitFor();
  await expectAccessible(page);
  await composer.press("Enter");
  await expect.poll(() => replies.count()).toBe(3);
  expect(await replies.first().innerText()).toContain("lunch.png is 70 bytes of image/png.");
  expect(await chips.count()).toBe(0);

  const downloading = page.waitForEvent("download");
  await messages.getByRole("button", { name: /pasted.html/ }).press("Enter");
  const download = await downloading;
  expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual([
    "pasted.html",
    "<h1>Hi</h1>",
  ]);
  await expectAccessible(page);
});

test("a message waits for its upload, and stays in the composer if that fails", async () => {
  const { page, composer, button, say, server, address } = await showcase();
  const held = new Promise((resolve) => void page.route("**/api/uploads?*", resolve));
  const choosing = page.waitForEvent("filechooser");
  await button("Attach files").click();
  await (await choosing).setFiles(picture);
  await say("Look at this");
  await (await held).abort();
  await page.getByText("Remove lunch.png to send this message.").waitFor();
  await expect.poll(() => composer.innerText()).toBe("Look at this");
  expect(await server.rows(address(), "inbox")).toEqual([]);
  await expectAccessible(page);
});
