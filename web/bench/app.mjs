// Times the web app in Chromium, on a server that the benchmark has filled: `scripts/bench browser`.

import assert from "node:assert/strict";
import { chromium } from "playwright-core";
import { findChromium } from "../tests/browser/harness/chromium.mjs";
import { quantile, settings, show } from "./figures.mjs";

const { url, token, conversation, openings, scrolledRows, stream } = settings;
const LONG_TASK_MS = 50;
/** A brisk flick of a wheel, in pixels a frame. */
const SCROLL_STEP = 400;

async function send(address, source) {
  const response = await fetch(`${url}/api/entities/${address}/send`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify({ type: "composer_input", payload: { source } }),
  });
  assert(response.ok, await response.text());
}

/** All that an empty cache fetches until a message can be typed and the network is quiet, other than from the API. */
async function firstLoad(context) {
  const page = await context.newPage();
  const sizes = [];
  const pending = new Set();
  const isFile = (request) => !new URL(request.url()).pathname.startsWith("/api/");
  page.on("request", (request) => isFile(request) && pending.add(request));
  page.on("requestfinished", (request) => pending.delete(request) && sizes.push(request.sizes()));
  await page.goto(`${url}/#token=${token}`);
  await page.getByRole("combobox", { name: "Message" }).waitFor();
  await page.waitForTimeout(1000);
  assert.equal(pending.size, 0, "some files did not load");
  const bytes = (await Promise.all(sizes)).reduce((sum, size) => sum + size.responseBodySize, 0);
  assert(bytes > 10_000, "the app came from a cache");
  show(`First load: ${sizes.length} files, compressed`, bytes / 1000, "KB", { most: 200 });
  await page.close();
}

/**
 * Shows the longest task on the page's main thread during `work`, beside the most processor time that any took, which a
 * busy machine does not stretch. It needs a trace, since the page itself hears only of tasks over 50 ms.
 */
async function showLongestTask(label, page, work) {
  const browser = page.context().browser();
  await browser.startTracing(page, { categories: ["disabled-by-default-devtools.timeline", "blink.user_timing"] });
  await work();
  await page.evaluate(() => void performance.mark("bench"));
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const main = traceEvents.findLast(({ name }) => name === "bench");
  const tasks = traceEvents.filter(({ name, pid, tid }) => name === "RunTask" && pid === main.pid && tid === main.tid);
  const [longest, busiest] = ["dur", "tdur"].map((time) => quantile(tasks.map((task) => (task[time] ?? 0) / 1000), 1));
  show(`${label}: the longest task`, longest, "ms", { against: ["in CPU time", busiest], most: LONG_TASK_MS });
}

/** Runs in the page before the app does, and notes when a frame with the last message has been drawn. */
function watchOpening(last) {
  window.opened = new Promise((done) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector("[aria-label=Messages]")?.textContent.includes(last)) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => done(performance.now())));
    });
    observer.observe(document, { subtree: true, childList: true });
  });
}

async function opening(page) {
  await page.addInitScript(watchOpening, conversation.last);
  const open = async () => {
    await page.goto(`${url}/c/${conversation.address}`);
    await page.getByRole("region", { name: "Messages" }).waitFor();
    return page.evaluate(() => window.opened);
  };
  const times = [];
  for (let count = 0; count < openings; count++) times.push(await open());
  show(`Opening ${conversation.messages} messages, until they are painted`, quantile(times, 0.5), "ms", { most: 300 });
  // Playwright's own search for an element is a task too, so none is made while tasks are timed.
  const reopen = async () => {
    await page.reload();
    await page.evaluate(() => window.opened);
  };
  await showLongestTask("Opening them", page, reopen);
}

/** Runs in the page. Scrolls up until it has seen `wanted` rows, and gives how many it saw. */
async function scrollUp([wanted, step]) {
  const list = document.querySelector("[aria-label=Messages]");
  const seen = new Set();
  const deadline = performance.now() + 60_000;
  while (seen.size < wanted && performance.now() < deadline) {
    list.scrollTop -= step;
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    for (const row of list.querySelectorAll("[data-row]")) seen.add(row);
  }
  return seen.size;
}

async function scrolling(page) {
  await showLongestTask(`Scrolling back through ${scrolledRows} of them`, page, async () => {
    const seen = await page.evaluate(scrollUp, [scrolledRows, SCROLL_STEP]);
    assert(seen >= scrolledRows, `scrolling stuck after ${seen} rows`);
  });
}

/** Runs in the page. Notes how long after its stamp each new token is in the document. */
function watchTokens(count) {
  const [list, began, delays] = [document.querySelector("[aria-label=Messages]"), Date.now(), new Map()];
  window.delays = new Promise((done, fail) => {
    const observer = new MutationObserver((changes) => {
      const now = Date.now();
      const nodes = changes.flatMap((it) => (it.type === "characterData" ? [it.target] : [...it.addedNodes]));
      for (const node of nodes)
        for (const [, stamp] of node.textContent.matchAll(/zq(\d+)x/g))
          if (stamp / 1000 > began && !delays.has(stamp)) delays.set(stamp, now - Math.floor(stamp / 1000));
      if (delays.size < count) return;
      observer.disconnect();
      done([...delays.values()]);
    });
    observer.observe(list, { subtree: true, childList: true, characterData: true });
    setTimeout(() => fail(new Error(`Only ${delays.size} of ${count} tokens were shown.`)), 90_000);
  });
}

/** The delay of each token of a reply in the open conversation, while these others get one too. */
async function streamReply(page, source, others) {
  await page.evaluate(watchTokens, stream.tokens);
  for (const address of [...others, conversation.address]) await send(address, source);
  return page.evaluate(() => window.delays);
}

async function streaming(page) {
  await page.reload();
  await page.evaluate(() => window.opened);
  let alone;
  await showLongestTask("Streaming into them", page, async () => (alone = await streamReply(page, stream.alone, [])));
  const crowd = await streamReply(page, stream.together, stream.others);
  const against = (share) => ["alone, traced", quantile(alone, share)];
  const label = `Token to document, while ${stream.others.length} others stream: median`;
  show(label, quantile(crowd, 0.5), "ms", { against: against(0.5) });
  show("99th percentile", quantile(crowd, 0.99), "ms", { against: against(0.99), most: 50 });
}

const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
try {
  const context = await browser.newContext({ viewport: { width: 1200, height: 800 } });
  const errors = [];
  context.on("weberror", (error) => errors.push(error.error().stack));
  await firstLoad(context);
  const page = await context.newPage();
  for (const measure of [opening, scrolling, streaming]) await measure(page);
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
}
