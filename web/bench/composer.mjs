// Times keystrokes in the composer, in Chromium: `node bench/composer.mjs`.
//
// "To paint" runs from the key event to the end of the frame that shows it, less the idle wait for that frame to
// begin. "CPU" is all that the page's main thread ran for a key, which a busy machine does not stretch.

import { COMMANDS, manyCommands } from "../tests/composer/commands.js";
import { startStage } from "../tests/composer/stage.js";

const FRAME_MS = 1000 / 60;
const ROUNDS = 4;
const SENTENCE = "The kettle is on, and the notes are in docs/tea.md. ";
const fill = (piece, size = 100_000) => piece.repeat(Math.ceil(size / piece.length));
const many = [...COMMANDS, ...manyCommands(5000)];
const [PROSE, SEARCH] = [" and then some more", "/deprel /conversation"];

const SCENARIOS = [
  { name: "empty draft", keys: PROSE },
  { name: "5,000 commands", commands: many, keys: SEARCH },
  { name: "100 KB, 1,900 lines", draft: fill(`${SENTENCE}\n`), keys: PROSE },
  { name: "100 KB, one line", draft: fill(SENTENCE), keys: PROSE },
  { name: "100 KB, 9,400 lines of code", draft: fill("```\nlet a = b / c;\n  go(`x`);\n}\n\nreturn tea.pour(a, b, c);\nreturn kettle.boil();\n```\n"), keys: PROSE },
  { name: "100 KB, a command on each line", draft: fill(`/help ${SENTENCE}\n`), keys: PROSE },
  { name: "100 KB and 5,000 commands", commands: many, draft: fill(`${SENTENCE}\n`), keys: SEARCH },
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
  for (const key of `${keys} `.repeat(ROUNDS)) {
    const before = await cpuMs();
    await page.keyboard.press(key);
    await session.send("Runtime.evaluate", { expression: "painted", awaitPromise: true });
    cpu.push((await cpuMs()) - before);
  }
  const paint = await page.evaluate(() => window.timings);
  await page.close();
  const at = (values, share) => Number(values.toSorted((a, b) => a - b)[Math.floor(values.length * share)].toFixed(1));
  return {
    name,
    "to paint p50": at(paint, 0.5),
    "to paint p95": at(paint, 0.95),
    "CPU p50": at(cpu, 0.5),
    "CPU p95": at(cpu, 0.95),
    "CPU p95 / frame": Number((at(cpu, 0.95) / FRAME_MS).toFixed(2)),
  };
}

const stage = await startStage();
try {
  const rows = [];
  for (const scenario of SCENARIOS) rows.push(await measure(stage, scenario));
  console.log(`Milliseconds a keystroke, Chromium ${stage.browser.version()}`);
  console.table(rows);
} finally {
  await stage.close();
}
