import { stream } from "@durable-streams/client";
import { expect, onTestFinished, test } from "vitest";
import { expectAccessible, openApp, openTab, startModel, startNetwork, startServer } from "./harness";

const echoes = ({ replies }) => replies.locator(".markdown").allInnerTexts();
const said = ({ bubbles }) => bubbles.locator(".bubble-words").allInnerTexts();

async function playgroundBehindNetwork() {
  const server = await startServer();
  const network = await startNetwork(server);
  const address = await server.create("playground");
  await server.send(address, "one");
  const tab = await openApp(network, { path: `/c/${address}` });
  await expect.poll(() => echoes(tab)).toEqual(["one"]);
  return { server, network, address, tab };
}

test("what is sent from either end during an outage arrives once, in order", async () => {
  const { server, network, address, tab } = await playgroundBehindNetwork();
  network.cut();
  await server.send(address, "two");
  await tab.say("three");
  await tab.say("four");
  await tab.page.getByText("Reconnecting…").waitFor();
  await expectAccessible(tab.page);
  network.mend();
  await expect.poll(() => echoes(tab)).toEqual(["one", "two", "three", "four"]);
  expect(await said(tab)).toEqual(["one", "two", "three", "four"]);
  await tab.page.getByText("Reconnecting…").waitFor({ state: "detached" });
});

test("a message whose acknowledgement is lost is not doubled by retries or a reload", async () => {
  const { server, network, address, tab } = await playgroundBehindNetwork();
  network.loseAnswers(/\/send$/);
  await tab.say("two");
  await expect.poll(() => network.lost).toBeGreaterThan(2);
  await tab.page.reload();
  network.mend();
  await tab.composer.waitFor();
  expect((await tab.composer.innerText()).trim()).toBe("");
  await tab.say("three");
  await expect.poll(() => echoes(tab)).toEqual(["one", "two", "three"]);
  expect(await server.rows(address, "inbox")).toHaveLength(3);
});

test("a first message written while the server is down outlives its tab", async () => {
  const server = await startServer();
  const tab = await openApp(server, { path: "/new/playground" });
  await tab.composer.waitFor();
  await server.kill();
  await tab.say("keep me");
  await tab.messages.getByText("Sending…").waitFor();
  await tab.page.close();
  await server.start();
  const reopened = await openTab(tab, `/c/${tab.address()}`);
  await expect.poll(() => echoes(reopened)).toEqual(["keep me"]);
});

test("a streamed reply is whole after a cut and a reload in the middle of it", async () => {
  const server = await startServer();
  const [network, model] = [await startNetwork(server), await startModel(server)];
  const tab = await openApp(network);
  await tab.say("count");
  const call = await model.nextCall();
  call.write("one two ");
  await expect.poll(() => echoes(tab)).toEqual(["one two"]);
  network.cut();
  call.write("three four ");
  await expect
    .poll(async () => JSON.stringify(await server.call("GET", `/entities/${tab.address()}/timeline`)))
    .toContain("four");
  network.mend();
  await expect.poll(() => echoes(tab)).toEqual(["one two three four"]);
  await tab.page.reload();
  call.write("five ");
  await expect.poll(() => echoes(tab)).toEqual(["one two three four five"]);
  call.end("six");
  await expect.poll(() => echoes(tab)).toEqual(["one two three four five six"]);
});

test("ten tabs share one connection, whichever of them closes or hangs", async () => {
  const { server, network, address, tab: first } = await playgroundBehindNetwork();
  let holder = first;
  const tabs = new Set([first]);
  const watch = (tab) => tab.page.on("request", (request) => request.url().endsWith("/api/live") && (holder = tab));
  watch(first);
  while (tabs.size < 10) {
    const tab = await openTab(first, "about:blank");
    watch(tab);
    await tab.page.goto(`/c/${address}`);
    await tab.replies.waitFor();
    tabs.add(tab);
  }
  const expected = ["one"];
  const everyTabSees = async (word) => {
    await server.send(address, word);
    expected.push(word);
    for (const tab of tabs) await expect.poll(() => echoes(tab)).toEqual(expected);
  };
  await everyTabSees("two");
  await expect.poll(network.liveConnections).toBe(1);

  tabs.delete(holder);
  await holder.page.close();
  await everyTabSees("three");
  await expect.poll(network.liveConnections).toBe(1);

  // A tab stopped in the debugger gets no event to say so, which makes it the worst kind of frozen.
  const hung = holder;
  const devtools = await hung.context.newCDPSession(hung.page);
  await devtools.send("Debugger.enable");
  await Promise.all([
    new Promise((paused) => devtools.once("Debugger.paused", paused)),
    devtools.send("Runtime.evaluate", { expression: "setTimeout(() => { debugger; })" }),
  ]);
  tabs.delete(hung);
  await everyTabSees("four");
  await devtools.send("Debugger.resume");
  tabs.add(hung);
  await everyTabSees("five");
  await expect.poll(network.liveConnections).toBe(1);
});

test.for(["long-poll", "sse"])("the stock Durable Streams client follows a conversation by %s", async (live) => {
  const server = await startServer();
  const address = await server.create("playground");
  await server.send(address, "before");
  const response = await stream({
    url: `${server.url}/api/entities/${address}/events`,
    headers: { Authorization: `Bearer ${server.token}` },
    offset: "-1",
    live,
  });
  const replies = [];
  const unsubscribe = response.subscribeJson(({ items }) => {
    for (const { type, value } of items) if (type === "message") replies.push(value.segments[0].text);
  });
  onTestFinished(unsubscribe);
  await expect.poll(() => replies).toEqual(["before"]);
  await server.send(address, "during");
  await expect.poll(() => replies).toEqual(["before", "during"]);
  await server.send(address, "after");
  await expect.poll(() => replies).toEqual(["before", "during", "after"]);
});
