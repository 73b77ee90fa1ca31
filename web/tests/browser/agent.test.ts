import { expect, test } from "vitest";
import { expectAccessible, openApp, startModel, startServer } from "./harness";

test("reasoning, tool calls and cost show in the timeline, and the cost opens what was sent", async () => {
  const server = await startServer();
  const model = await startModel(server);
  const { page, messages, say, button } = await openApp(server);
  await say("remember that I am <b>vegetarian</b>");
  const first = await model.nextCall();
  first.delta({ reasoning_content: "This is worth keeping." });
  await messages.locator(".step-musing", { hasText: "worth keeping" }).waitFor();
  const call = { name: "remember", arguments: JSON.stringify({ fact: "Is <b>vegetarian</b>" }) };
  first.delta({ tool_calls: [{ index: 0, id: "a", function: call }] });
  first.end();
  (await model.nextCall()).end("Anything else?", { prompt_tokens: 1234, completion_tokens: 56 });
  await messages.getByText("Anything else?").waitFor();

  await page.reload();
  await messages.getByText("Reasoning").click();
  await messages.getByText("This is worth keeping.").waitFor();
  await messages.locator("summary", { hasText: "remember" }).press("Enter");
  expect(await messages.getByRole("definition").first().innerText()).toContain("Is <b>vegetarian</b>");
  await expectAccessible(page);

  await button("1,234 tokens in, 56 out").click();
  const inspector = page.getByRole("dialog", { name: "What was sent to the model" });
  await inspector.getByText("instructions", { exact: true }).click();
  await inspector.getByText(/^You are Antiphon/).waitFor();
  await expectAccessible(page);
  await inspector.getByLabel("Call").selectOption({ index: 0 });
  await inspector.getByText("Request", { exact: true }).click();
  expect(JSON.parse(await inspector.locator("details[open] pre").innerText())).toEqual(first.body);
  await page.keyboard.press("Escape");
  await inspector.waitFor({ state: "detached" });
});

test("a person reads, adds, edits and removes their memories", async () => {
  const server = await startServer();
  const { page, say, button } = await openApp(server);
  await say("/memory ");
  await button("Edit my memory").click();
  await page.getByLabel("Something to remember").fill("I live in Porto");
  await page.keyboard.press("Enter");
  await button("Edit: I live in Porto").waitFor();
  await server.call("POST", "/memories", { text: "Has a cat called Miso" });
  await button("Forget: Has a cat called Miso").waitFor();
  await expectAccessible(page);

  await button("Edit: I live in Porto").click();
  await page.getByRole("textbox", { name: "Memory" }).fill("I live in Braga");
  await button("Save").click();
  await button("Forget: Has a cat called Miso").click();
  await button("Forget").click();
  await expect.poll(() => page.locator(".memories > li").allInnerTexts()).toEqual(["I live in Braga"]);
});
