import { expect, test } from "vitest";
import { openApp, startServer } from "./harness";

test("a refused message gives back its files and the focus, and a view is copied with its reply", async () => {
  const server = await startServer({ example: "showcase" });
  const path = `/c/${await server.create("showcase")}`;
  const { page, say, button, composer, replies } = await openApp(server, { path, permissions: ["clipboard-read"] });
  const error = { code: "invalid", message: "Not now.", details: [] };
  await page.route("**/send", (route) => route.fulfill({ status: 422, json: { error } }), { times: 1 });
  const choosing = page.waitForEvent("filechooser");
  await button("Attach files").click();
  await (await choosing).setFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("hi") });
  await say("Here it is");
  await button("Edit").click();
  expect(await composer.innerText()).toBe("Here it is");
  await button("Send").click();
  await replies.getByText("a.txt is 2 bytes").waitFor();

  await say(`sk-ant-api03-${"aB3x".repeat(22)}`);
  await button("Discard").press("Enter");
  await expect.poll(() => composer.evaluate((it) => it.matches(":focus"))).toBe(true);

  await say("/sample ui In|out");
  await button("Order").waitFor();
  await button("Copy reply").last().press("Enter");
  await expect
    .poll(() => page.evaluate(() => navigator.clipboard.readText()))
    .toBe("**In|out**\n\nIn|out: 42\n\n**Sales**\n\n|  | In\\|out |\n| --- | --- |\n| In\\|out | 3 |\n| May | 5 |");
});

test("the welcome offers the way in, and Home shows a question's words as its conversation does", async () => {
  const server = await startServer();
  await server.send(await server.create("playground"), "Pick **one**\n[CHOICE:tea]\nYes\nNo\n[/CHOICE]");
  await server.send(await server.create("assistant"), "/timezone UTC+2");
  await server.send(await server.create("assistant"), "/remind 2*3*4 in 1 second");
  const { page, sidebar } = await openApp(server, { path: "/new" });
  await expect
    .poll(() => page.locator(".welcome-commands code").allTextContents())
    .toEqual(expect.arrayContaining(["/remind", "/quickstart", "/help"]));
  await sidebar.getByText("UTC+2", { exact: true }).waitFor();
  await sidebar.getByRole("link", { name: /^Home/ }).click();
  const questions = page.getByRole("region", { name: "Open questions" });
  await questions.locator(".markdown strong").getByText("one").waitFor();
  await questions.getByText("Reminder: 2*3*4").waitFor();
});
