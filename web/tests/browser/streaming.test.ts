import { expect, test } from "vitest";
import { expectAccessible, openApp, startModel, startServer } from "./harness";

async function chatWithModel(options?) {
  const server = await startServer();
  const model = await startModel(server);
  const tab = await openApp(server, options);
  await tab.say("hello");
  return { ...tab, server, model, call: await model.nextCall() };
}

test("a reply streams as Markdown, with code that can be copied", async () => {
  const { page, messages, replies, button, call } = await chatWithModel({ permissions: ["clipboard-read"] });
  await messages.getByText("Thinking…").waitFor();
  call.write("## Plan\n\nFirst **bo");
  await messages.getByRole("heading", { name: "Plan" }).waitFor();
  call.write(
    "ld** &amp; [a link](https://example.com/).\n\n| Name | Count |\n|---|--:|\n| Ferns | 3 |\n\n- [x] done\n\n```rust\nfn main() {\n",
  );
  await messages.locator("[data-token=keyword]", { hasText: "fn" }).waitFor();
  call.end('    println!("<hi>");\n}\n```\n');

  await button("Copy reply").waitFor();
  expect(await replies.locator("strong").innerText()).toBe("bold");
  expect(await replies.innerText()).toContain("bold & a link");
  expect(await replies.getByRole("cell").allInnerTexts()).toEqual(["Ferns", "3"]);
  expect(await replies.getByRole("link").getAttribute("href")).toBe("https://example.com/");
  await button("Copy code").click();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe('fn main() {\n    println!("<hi>");\n}');
  await expectAccessible(page);
});

test("a half-written marker shows a placeholder, and what is typed in its form survives the rest of the reply", async () => {
  const { page, messages, bubbles, button, call, model } = await chatWithModel();
  call.write('Tell me.\n\n[FORM]\n{"submitLabel": "Go", "fields": [{"name": "city", ');
  await messages.getByRole("img", { name: "More is on its way" }).waitFor();
  expect(await messages.innerText()).not.toContain("FORM");

  call.write('"label": "City", "type": "text"}]}\n[/FORM]\n\nTake ');
  await messages.getByLabel("City").fill("Por");
  expect(await button("Go").isDisabled()).toBe(true);
  call.end("your time.");
  await expect.poll(() => button("Go").isEnabled()).toBe(true);
  await page.keyboard.type("to\n");

  await expect.poll(() => bubbles.last().innerText()).toMatch(/City\s+Porto/);
  expect(JSON.stringify((await model.nextCall()).body.messages.at(-1))).toContain("Porto");
});

test("messages sent during a reply queue up, and Stop moves on to them", async () => {
  const { page, messages, bubbles, replies, button, say, call, model } = await chatWithModel();
  call.write("Once upon a time");
  await replies.getByText("Once upon a").waitFor();
  await say("never mind");
  await say("next one");
  const queue = page.getByRole("list", { name: "Queued messages" }).getByRole("listitem");
  await expect.poll(() => queue.count()).toBe(2);
  await expectAccessible(page);
  await queue.filter({ hasText: "never mind" }).getByRole("button", { name: /^Remove/ }).click();
  await expect.poll(() => queue.count()).toBe(1);

  await button("Stop").click();
  await messages.getByText("Stopped before it finished").waitFor();
  (await model.nextCall()).end("Done.");
  await replies.getByText("Done.").waitFor();
  expect(await messages.locator(".bubble-words, .markdown").allInnerTexts()).toEqual([
    "hello",
    "Once upon a time",
    "next one",
    "Done.",
  ]);
  expect([await queue.count(), await bubbles.count()]).toEqual([0, 2]);
  await button("Stop").waitFor({ state: "detached" });
});

test("a failed reply says why, and can be retried", async () => {
  const { page, replies, button, call, model } = await chatWithModel();
  call.write("So far ");
  await replies.getByText("So far").waitFor();
  call.hangUp();
  expect(await page.locator("[data-status=failed] .notice").innerText()).toContain("broke off");
  await expectAccessible(page);
  await button("Retry").click();
  (await model.nextCall()).end("Better now.");
  await replies.getByText("Better now.").waitFor();
});

test("after kill -9 the half-streamed reply is marked, and the message is answered again", async () => {
  const { server, messages, bubbles, replies, call, model } = await chatWithModel();
  call.write("Half a thought ");
  await replies.getByText("Half a thought").waitFor();
  await server.kill();
  await server.start();
  (await model.nextCall()).end("A whole thought.");
  await replies.getByText("A whole thought.").waitFor();
  expect(await messages.locator("[data-status=interrupted]").innerText()).toContain("Half a thought");
  expect(await bubbles.count()).toBe(1);
});
