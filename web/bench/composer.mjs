// Times keystrokes in the composer, in Chromium: `scripts/bench typing`.
//
// "To paint" runs from the key event to the end of the frame that shows it, less the idle wait for that frame to
// begin. "CPU" is all that the page's main thread ran for a key, which a busy machine does not stretch.

import { COMMANDS, manyCommands } from "../tests/composer/commands.js";
import { startStage } from "../tests/composer/stage.js";
import { quantile, settings, show } from "./figures.mjs";

const FRAME_MS = 1000 / 60;
const [DRAFT_BYTES, EXTRA_COMMANDS] = [100_000, 5000].map((size) => Math.ceil(size * settings.scale));
const SENTENCE = "The kettle is on, and the notes are in docs/tea.md. ";
const fill = (piece) => piece.repeat(Math.ceil(DRAFT_BYTES / piece.length));
const many = [...COMMANDS, ...manyCommands(EXTRA_COMMANDS)];
const [PROSE, SEARCH] = [" and then some more", "/deprel /conversation"];
const KB = `${DRAFT_BYTES / 1000} KB`;

const SCENARIOS = [
  { name: "An empty draft", keys: PROSE },
  { name: `${EXTRA_COMMANDS} commands`, commands: many, keys: SEARCH },
  { name: `${KB} of sentences, one a line`, draft: fill(`${SENTENCE}\n`), keys: PROSE },
  { name: `${KB} on one line`, draft: fill(SENTENCE), keys: PROSE },
  { name: `${KB} of short lines of code`, draft: fill("```\nlet a = b / c;\n  go(`x`);\n}\n\nreturn tea.pour(a, b, c);\nreturn kettle.boil();\n```\n"), keys: PROSE },
  { name: `${KB}, a command on each line`, draft: fill(`/help ${SENTENCE}\n`), keys: PROSE },
  { name: `${KB} and ${EXTRA_COMMANDS} commands`, commands: many, draft: fill(`${SENTENCE}\n`), keys: SEARCH },
];

function startTiming() {
  window.timings = [];
  addEventListener("keydown", ({ timeStamp }) => {
    window.painted = new Promise((done) => {
      let handled;
      // Observers run in order, so this one sees the edit after the editor has.
      const edited = new MutationObserver(() => {
        edited.disconnect();
        queueMicrotask(() => (handled = performance.now()));
        addEventListener("input", () => (handled = performance.now()), { once: true });
        requestAnimationFrame(() => {
          const begun = performance.now();
          const { port1, port2 } = new MessageChannel();
          port1.onmessage = () => done(window.timings.push(handled - timeStamp + performance.now() - begun));
          port2.postMessage(null);
        });
      });
      edited.observe(document.activeElement, { subtree: true, childList: true, characterData: true });
    });
  }, true);
}

async function measure(stage, { name, commands = COMMANDS, draft = "", keys }) {
  const page = await stage.browser.newPage({ viewport: { width: 1200, height: 800 } });
  await page.goto(stage.url);
  await page.evaluate(([list, text]) => [app.composer.setCommands(list), app.composer.setText(text)], [commands, draft]);
  await page.waitForTimeout(500);
  await page.evaluate(startTiming);
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpuMs = async () =>
    (await session.send("Performance.getMetrics")).metrics.find((metric) => metric.name === "TaskDuration").value * 1000;

  const cpu = [];
  for (const key of `${keys} `.repeat(settings.rounds)) {
    const before = await cpuMs();
    await page.keyboard.press(key);
    await session.send("Runtime.evaluate", { expression: "painted", awaitPromise: true });
    cpu.push((await cpuMs()) - before);
  }
  const paint = await page.evaluate(() => window.timings);
  await page.close();
  show(`${name}: median to paint`, quantile(paint, 0.5), "ms", { against: ["its CPU", quantile(cpu, 0.5)] });
  show("  95th percentile", quantile(paint, 0.95), "ms", { against: ["a frame", FRAME_MS] });
}

const stage = await startStage();
try {
  for (const scenario of SCENARIOS) await measure(stage, scenario);
} finally {
  await stage.close();
}
