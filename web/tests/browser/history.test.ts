import { expect, test } from "vitest";
import { openApp, startServer } from "./harness";

const TURNS = 160;

test("a long conversation pages in without gaps or jumps, on a bounded page, and keeps a draft far up", async () => {
  const server = await startServer();
  const address = await server.create("playground");
  await server.send(address, '[FORM]\n{"fields": [{"name": "city", "type": "text"}]}\n[/FORM]');
  for (let turn = 1; turn <= TURNS; turn++) await server.send(address, `turn ${turn}${"\n\nmore".repeat(turn % 3)}`);
  const { messages, replies, button } = await openApp(server, { path: `/c/${address}` });
  const distanceToEnd = () => messages.evaluate((list) => list.scrollHeight - list.clientHeight - list.scrollTop);
  await replies.getByText(`turn ${TURNS}`).waitFor();
  expect(await distanceToEnd()).toBeLessThan(2);

  /** Scrolls a step a frame until `text` is on the page, watching a row in view for any other movement. */
  const scrollTo = (text, step) =>
    messages.evaluate(
      async (list, [wanted, by]) => {
        const seen = { turns: new Set(), mostRows: 0, worstJump: 0 };
        const top = (row) => row.getBoundingClientRect().top;
        while (!list.textContent.includes(wanted)) {
          list.scrollTop += by;
          const rows = [...list.querySelectorAll("[data-row]")];
          const watched = rows.find((row) => top(row) > 200);
          const before = top(watched);
          await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
          seen.worstJump = Math.max(seen.worstJump, Math.abs(top(watched) - before));
          seen.mostRows = Math.max(seen.mostRows, rows.length);
          for (const [turn] of list.textContent.matchAll(/turn \d+/g)) seen.turns.add(turn);
        }
        return { ...seen, turns: seen.turns.size };
      },
      [text, step],
    );
  const upwards = await scrollTo("City", -400);
  expect(upwards.turns).toBe(TURNS);
  expect(upwards.mostRows).toBeLessThan(100);
  expect(upwards.worstJump).toBeLessThan(2);

  await messages.getByLabel("City").fill("Porto");
  await server.send(address, "the newest");
  expect((await scrollTo(`turn ${TURNS - 5}`, 400)).worstJump).toBeLessThan(2);
  expect(await messages.getByLabel("City").count()).toBe(0);
  await scrollTo("City", -700);
  expect(await messages.getByLabel("City").inputValue()).toBe("Porto");

  await button("Go to the latest").click();
  await replies.getByText("the newest").waitFor();
  await server.send(address, "followed");
  await replies.getByText("followed").waitFor();
  expect(await distanceToEnd()).toBeLessThan(2);
});
