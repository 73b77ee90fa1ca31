import TelegramServer from "telegram-test-api";
import { expect, test } from "vitest";
import { expectAccessible, openApp, startServer } from "./harness";
import { listen } from "./harness/listen";

const TOKEN = "123:browser-canary";

test("the owner connects a bot, pairs with the card's code, and lets someone in", async () => {
  const telegram = new TelegramServer();
  const apiUrl = await listen(telegram.webServer);
  const send = (id, name, text) =>
    telegram.addUserMessage({ botToken: TOKEN, from: { id, first_name: name }, chat: { id, type: "private" }, text });
  const said = () => telegram.storage.botMessages.map(({ message }) => message.text).join("\n");
  const server = await startServer();
  await server.call("PUT", "/plugins/telegram", { config: { apiUrl } });

  const { page, say, button, sidebar, replies } = await openApp(server);
  await say("/config telegram");
  await page.getByLabel("Bot token").fill(TOKEN);
  await page.keyboard.press("Enter");
  await page.getByText("Connected as @TestNameBot.").waitFor();
  const code = await page.locator(".pairing-code").innerText();
  await expectAccessible(page);
  await send(1, "Olive", code);
  await button("Unpair Olive").waitFor();
  expect(await page.locator(".pairing-code").count()).toBe(0);

  await send(2, "Ada <b>Byron</b>", "hello");
  await button("Let in Ada <b>Byron</b>").click();
  await button("Unpair Ada <b>Byron</b>").waitFor();
  await expect.poll(said).toContain("The owner has let you in.");
  await expectAccessible(page);

  for (const text of ["/remind", "Call mum", "tomorrow 9am"]) {
    const before = said();
    await send(1, "Olive", text);
    await expect.poll(said, { timeout: 10_000 }).not.toBe(before);
  }
  await send(1, "Olive", "yes");
  await sidebar.getByRole("link", { name: /^Telegram(?! settings)/ }).click();
  await replies.getByText("I will remind you").waitFor();
  expect(await page.getByRole("button", { name: "Submit" }).count()).toBe(0);
  expect(server.output).not.toContain(TOKEN);
});
