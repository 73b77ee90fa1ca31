import { expect, test } from "vitest";
import { expectAccessible, openApp, openTab, overlayIn, startServer, startSite } from "./harness";

async function showcase(source) {
  const server = await startServer({ example: "showcase" });
  const address = await server.create("showcase");
  await server.send(address, source);
  const tab = await openApp(server, { path: `/c/${address}` });
  const task = tab.page.getByRole("group", { name: "Task: Build the site" }).last();
  const expectStatus = (words) => expect.poll(() => task.getByRole("status").innerText()).toBe(words);
  return { ...tab, server, task, expectStatus };
}

test("a permission card outlives a crash, and its grant can be revoked", async () => {
  const tab = await showcase("/email ann@example.com <b>Lunch</b> at *one*?");
  const { page, server, button, replies, say } = tab;
  const card = page.getByRole("group", { name: "Permission for send_email" });
  await expect.poll(() => card.locator("dd").allInnerTexts()).toEqual(["ann@example.com", "<b>Lunch</b> at *one*?"]);
  await expectAccessible(page);
  await server.kill();
  await server.start();
  await button("Allow once").focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect.poll(() => replies.last().innerText()).toContain("Pretended to write to ann@example.com.");
  expect(await replies.first().innerText()).toContain("Always allowed");
  await say("/email bob@example.com Hello");
  await expect.poll(() => replies.last().innerText()).toContain("Pretended to write to bob@example.com.");

  const settings = await openTab(tab, "/settings/permissions");
  await settings.button("Revoke send_email for showcase").waitFor();
  await expectAccessible(settings.page);
  await settings.button("Revoke send_email for showcase").press("Enter");
  await settings.page.getByText("You have no standing permissions.").waitFor();
  await say("/email cy@example.com Hello");
  await button("Deny").press("Enter");
  await expect.poll(() => replies.last().innerText()).toContain("Nothing was sent.");
  await expectAccessible(page);
});

test("a task card follows its child through a crash, a stop, a reload and its deletion", async () => {
  const { page, server, task, button, expectStatus, address } = await showcase("/task hang");
  await task.getByText("Publish").waitFor();
  await expectStatus("Running");
  await expectAccessible(page);
  await server.kill();
  await server.start();
  await button("Stop task").press("Enter");
  await expectStatus("Stopped");
  await task.getByText("Cut short").waitFor();
  expect(await task.evaluate((card) => card === document.activeElement)).toBe(true);
  await page.reload();
  await expectStatus("Stopped");
  await button("Context: 1 task").click();
  await page.getByRole("dialog", { name: "Context" }).getByRole("group", { name: "Task: Build the site" }).waitFor();
  await page.keyboard.press("Escape");
  const [{ entity }] = await server.rows(address(), "manifests");
  await server.call("DELETE", `/entities/${entity}`);
  await expectStatus("Deleted");
  expect(await task.getByRole("button").count()).toBe(0);
});

test("a task card shows a question, a failure and a refusal, and its details show what it wrote", async () => {
  const { page, task, button, say, expectStatus, replies } = await showcase("/task ask");
  await expectStatus("Waiting for an answer");
  await button("Staging").press("Enter");
  await expectStatus("Done");
  await button("Details").press("Enter");
  await page.getByRole("dialog").getByText("The site is live.").waitFor();
  await expectAccessible(page);
  await page.keyboard.press("Escape");
  expect(await button("Details").evaluate((it) => it === document.activeElement)).toBe(true);

  await say("/task fail");
  await expectStatus("Failed");
  expect(await task.innerText()).toMatch(/The disk is full\.\s+Retry/);
  await say("/task refuse");
  await expectStatus("Couldn’t start");
  expect(await replies.last().innerText()).toContain("no-such-worker");
  await expectAccessible(page);
});

test("cards and files work for a site's customer, who has no cookie", async () => {
  const server = await startServer({ example: "showcase" });
  const site = await startSite(server, { visitor: { externalId: "42", name: "Grace", agents: ["showcase"] } });
  const { page, open, say, button, replies, messages, root } = overlayIn(await openApp(site, { signedIn: false }));
  await open();
  await say("/email ann@example.com Hello");
  await button("Allow once").click();
  await replies.getByText("Pretended to write to ann@example.com.").waitFor();

  await say("/task ask");
  await button("Staging").click();
  await button("Details").click();
  await root.getByRole("dialog").getByText("The site is live.").waitFor();
  await page.keyboard.press("Escape");

  const choosing = page.waitForEvent("filechooser");
  await button("Attach files").click();
  const buffer = Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64");
  await (await choosing).setFiles({ name: "dot.gif", mimeType: "image/gif", buffer });
  await button("Send").click();
  await replies.getByText("dot.gif is 42 bytes of image/gif.").waitFor();
  await expect.poll(() => messages.locator(".file-chip img").evaluate((image) => image.naturalWidth)).toBe(1);
  const downloading = page.waitForEvent("download");
  await messages.getByRole("button", { name: /dot.gif/ }).click();
  expect((await downloading).suggestedFilename()).toBe("dot.gif");
});
