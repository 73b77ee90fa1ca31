import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { randomPayloads } from "../composer/random-editing.ts";
import { expectAccessible, openApp, startModel, startServer } from "./harness";

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

async function openShop(server) {
  const shop = join(server.data, "shop");
  write(join(shop, "src/auth.rs"), "pub fn authorize() {}\nfn main() {}\n");
  for (const command of ["init -b main", "add .", "-c user.name=Ada -c user.email=ada@example.com commit -m Begin"]) {
    execFileSync("git", command.split(" "), { cwd: shop, env: { PATH: process.env.PATH } });
  }
  await server.call("PUT", "/plugins/workspace", { config: { folder: shop } });
}

test("skills and references go from the popover to the timeline, the drawer and the model", async () => {
  const server = await startServer();
  const model = await startModel(server);
  await openShop(server);
  const { page, composer, messages, bubbles, button } = await openApp(server);
  const option = (name) => page.getByRole("option", { name });
  const dropSkill = async (name) => {
    await composer.fill("/");
    await page.keyboard.type("re");
    await option(/^\/remind /).waitFor();
    write(join(server.data, `skills/${name}/SKILL.md`), `---\ndescription: Writes the ${name}\n---\nWrite it.`);
    await option(`/${name}`).waitFor();
    await composer.fill("");
  };
  const warmed = page.waitForRequest(/references\?query=$/);
  await dropSkill("recipe");
  await warmed;

  await page.keyboard.type("/workt\n");
  await page.locator(".composer-help", { hasText: "A new or existing branch" }).waitFor();
  await page.keyboard.type("fix-login /pr-rev\n123 see @auth");
  await option(/^authorize/).waitFor();
  await page.keyboard.type("\n@main ");
  await expect.poll(() => composer.locator(".composer-pill").count()).toBe(4);
  await page.keyboard.press("Enter");
  const call = await model.nextCall();
  await messages.getByText("/worktree built-in skill loaded with “fix-login”").waitFor();
  await messages.getByText("/pr-review built-in skill loaded").waitFor();
  await messages.getByText("@src/auth.rs file read").waitFor();
  const kinds = (bubble) => bubble.locator(".pill").evaluateAll((all) => all.map((pill) => pill.dataset.kind));
  expect(await kinds(bubbles.first())).toEqual(["slash_command", "slash_command", "file", "branch"]);
  expect(JSON.stringify(call.body)).toContain("pub fn authorize");
  call.end("I will review it once you allow that.");
  await messages.getByText("once you allow").waitFor();

  await page.reload();
  await button("Context: /worktree, /pr-review").click();
  const drawer = page.getByRole("dialog", { name: "Context" });
  await drawer.getByText("Text", { exact: true }).first().click();
  await drawer.getByText("a git worktree: fix-login").waitFor();
  await expectAccessible(page);
  await button("Remove /worktree").click();
  await drawer.getByRole("region", { name: "/worktree" }).waitFor({ state: "detached" });
  await page.keyboard.press("Escape");
  await button("Context: /pr-review").waitFor();
  await dropSkill("report");

  // Any violation of the content security policy fails the test.
  const input = await page.context().newCDPSession(page);
  for (const replace of [
    () => page.keyboard.type("é"),
    () => page.keyboard.insertText("é"),
    () => page.keyboard.press("Delete").then(() => page.keyboard.type("é")),
    async () => {
      await input.send("Input.imeSetComposition", { text: "e", selectionStart: 1, selectionEnd: 1 });
      await input.send("Input.insertText", { text: "é" });
    },
  ]) {
    await composer.fill("/help");
    await composer.locator(".composer-command").waitFor();
    await page.keyboard.press("ControlOrMeta+a");
    await replace();
    await expect.poll(() => composer.innerHTML()).toBe("<p>é</p>");
  }
  await page.keyboard.insertText("\t");

  const nodes = [{ kind: "ticket", start: 4, end: 11, raw: "<b>#42>", id: 42 }];
  const address = new URL(page.url()).pathname.replace("/c/", "");
  await server.call("POST", `/entities/${address}/send`, { type: "composer_input", payload: { source: "see <b>#42>", nodes } });
  await expect.poll(() => kinds(bubbles.last())).toEqual(["ticket"]);
  expect(await bubbles.last().locator(".pill").innerText()).toBe("<b>#42>");
});

test("queued messages are edited, moved, paused and steered, by keyboard and on a phone", async () => {
  const server = await startServer();
  const model = await startModel(server);
  const { page, say, composer, button, address } = await openApp(server);
  await say("first");
  const first = await model.nextCall();
  await button("Stop").waitFor();
  for (const text of ["apples", "pears", "plums", "figs"]) await say(text);
  const rows = page.getByRole("list", { name: "Queued messages" }).getByRole("listitem");
  const control = (text, name) => rows.filter({ hasText: text }).getByRole("button", { name });
  const order = (...texts) => expect.poll(() => rows.locator(".queue-text").allInnerTexts()).toEqual(texts);
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel);
  await order("apples", "pears", "plums", "figs");

  await control("plums", "Move up").press("Enter");
  await page.getByText("Moved to place 2 of 4").waitFor();
  await page.keyboard.press("Enter");
  await page.getByText("Moved to place 1 of 4").waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  await page.getByText("Moved to place 2 of 4").waitFor();
  await order("apples", "plums", "pears", "figs");
  expect(await focused()).toBe("Move down");

  const editor = page.getByRole("combobox", { name: "Edit the queued message" });
  const mode = async (source) => (await server.rows(address(), "inbox")).find((row) => row.payload.source === source).mode;
  await control("pears", "Edit").press("Enter");
  await editor.pressSequentially(" never");
  await page.keyboard.press("Escape");
  await expect.poll(focused).toBe("Edit");
  await page.keyboard.press("Enter");
  await editor.pressSequentially(", ri");
  await page.reload();
  await expect.poll(focused).toBe("Edit the queued message");
  await page.keyboard.type("pe");
  expect(await mode("pears")).toBe("paused");
  await expectAccessible(page);
  await page.keyboard.press("Enter");
  await order("apples", "plums", "pears, ripe", "figs");
  expect(await mode("pears, ripe")).toBe("queued");
  await control("figs", "Steer the running reply").press("Enter");
  await expect.poll(focused).toBe("Message");

  await page.setViewportSize({ width: 360, height: 700 });
  await control("apples", "Options").click();
  await control("apples", "Pause").click();
  await control("apples", "Resume").waitFor();
  await expectAccessible(page);
  first.delta({ tool_calls: [{ index: 0, id: "a", function: { name: "list_schedules", arguments: "{}" } }] });
  first.end();
  const answer = async (words) => {
    const call = await model.nextCall();
    expect(JSON.stringify(call.body.messages.at(-1))).toContain(words);
    call.end("OK");
  };
  for (const words of ["figs", "plums", "pears, ripe"]) await answer(words);
  await order("apples");
  await button("Stop").waitFor({ state: "detached" });
  await control("apples", "Resume").click();
  await answer("apples");
  await order();
  expect(await composer.innerText()).toBe("\n");
});

test("the server takes whatever the editor emits, and stores it as it was sent", async () => {
  const server = await startServer();
  const address = await server.create("assistant");
  const sent = new Map();
  for (let seed = 1; seed <= 12; seed++) {
    for (const payload of randomPayloads(seed, 80)) sent.set(JSON.stringify(payload), payload);
  }
  const payloads = [...sent.values()];
  expect(new Set(payloads.flatMap(({ nodes }) => nodes.map(({ kind }) => kind))).size).toBe(5);
  for (const payload of payloads) {
    await server.call("POST", `/entities/${address}/send`, { type: "composer_input", payload, mode: "paused" });
  }
  expect((await server.rows(address, "inbox")).map(({ payload }) => payload)).toEqual(payloads);
});
