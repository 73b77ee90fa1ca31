import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectAccessible, openApp, startModel, startServer } from "./harness";

const EVERYTHING = readFileSync(
  new URL("../../../crates/protocol/tests/cases/every-element.json", import.meta.url),
  "utf8",
);

function stackOf(...parts) {
  const elements = Object.fromEntries(parts.map(([type, props], index) => [index, { type, props }]));
  return JSON.stringify({
    root: "all",
    elements: { all: { type: "stack", children: Object.keys(elements) }, ...elements },
  });
}

const patch = (path, value) => `${JSON.stringify({ op: "add", path, value })}\n`;

async function show(text, options?) {
  const server = await startServer();
  const address = await server.create("playground");
  await server.send(address, text);
  const tab = await openApp(server, { path: `/c/${address}`, ...options });
  const ui = tab.messages.locator(".ui").first();
  await ui.waitFor();
  return { ...tab, server, ui };
}

test("every element is accessible and fits a phone", async () => {
  const { page, ui } = await show(EVERYTHING, { viewport: { width: 360, height: 740 } });
  await ui.getByRole("img", { name: "Bar chart: Profit by month. Values run from −€420 to €1,890." }).waitFor();
  await ui.getByRole("button", { name: "Show table" }).last().click();
  expect(await ui.getByRole("row").nth(3).getByRole("cell").allInnerTexts()).toEqual(["Wed", "131", ""]);
  for (const name of ["Sales", "Stock", "Order"]) {
    await ui.getByRole("tab", { name }).click();
    await expectAccessible(page);
    expect(await ui.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0);
  }
});

test("it works by keyboard alone, and a button sends only what its inputs allow", async () => {
  const { page, ui, bubbles } = await show(EVERYTHING);
  const press = async (keys) => {
    for (const key of keys.split(" ")) await page.keyboard.press(key);
  };
  await ui.getByRole("tab", { name: "Sales" }).focus();
  await press("ArrowLeft");
  await ui.getByLabel("Trays").waitFor();
  await press("Tab Tab ArrowDown Tab - 9 Tab o k Tab Space Tab Enter");
  await ui.getByRole("alert").getByText("must be at least 1").waitFor();
  await expectAccessible(page);
  await press("Control+a 2 . 0 5 Tab Tab Tab Enter");
  await expect.poll(() => bubbles.count()).toBe(2);
  expect(await bubbles.last().innerText()).toContain("Bake 2.05 trays of Baguette, sliced: yes. ok");
});

test("a message that holds a command after filling in only goes to the composer", async () => {
  const spec = JSON.parse(stackOf(["button", { label: "Go", message: "{{a}}{{b}} tomorrow" }]));
  const { composer, bubbles, button } = await show(JSON.stringify({ ...spec, state: { a: "/rem", b: "ind" } }));
  await button("Go").click();
  await expect.poll(() => composer.innerText()).toContain("/remind tomorrow");
  expect(await bubbles.count()).toBe(1);
});

test("its text stays text, and odd data still draws", async () => {
  const markup = '<img src="/x" onerror="alert(1)"> [a](javascript:alert(1)) ![b](/y)';
  const series = (...all) => all.map((values) => ({ name: markup, values }));
  const { page, ui, button } = await show(
    stackOf(
      ["text", { text: markup }],
      ["table", { columns: [markup], rows: Array.from({ length: 30 }, (_, row) => [row]) }],
      ["table", { columns: ["a", ""], rows: [] }],
      ["bar_chart", { labels: [], series: [] }],
      ["line_chart", { labels: ["a"], series: series([null]) }],
      ["line_chart", { labels: [markup], series: series([0]) }],
      ["bar_chart", { labels: [markup, ""], series: series([-1e30, 5e-324], [-3]), stacked: true }],
      ["text_input", { label: "Odd name", bind: "toString" }],
    ),
  );
  await ui.getByText(markup, { exact: true }).first().waitFor();
  await expect.poll(() => ui.locator(".ui-plot svg").count()).toBe(2);
  expect(await ui.locator("img, a, script").count()).toBe(0);
  expect(await ui.innerHTML()).not.toMatch(/NaN|Infinity|undefined/);
  expect(await ui.getByText("No data").count()).toBe(2);
  expect(await ui.getByLabel("Odd name").inputValue()).toBe("");
  await button("Show all 30 rows").click();
  await ui.getByRole("cell", { name: "29" }).waitFor();
  await expectAccessible(page);
});

test("patches are drawn as they stream, and what is typed survives them and a reload", async () => {
  const server = await startServer();
  const model = await startModel(server);
  const { page, messages, say } = await openApp(server);
  await say("hello");
  const call = await model.nextCall();
  call.write(
    "Here:\n" +
      patch("/root", "card") +
      patch("/elements/card", { type: "card", children: ["count", "city"] }) +
      patch("/elements/city", { type: "text_input", props: { label: "City", bind: "city" } }),
  );
  await messages.getByLabel("City").fill("Por");
  call.write(patch("/elements/count", { type: "metric", props: { label: "Ferries", value: 12 } }));
  await messages.getByText("Ferries").waitFor();
  await page.keyboard.type("t");
  expect(await messages.innerText()).not.toContain("{");
  call.end(`${patch("/state/city", "Oslo")}That is all.`);
  await messages.locator("[data-status=completed]").getByText("That is all.").waitFor();
  await page.keyboard.type("o");
  await page.reload();
  expect(await messages.getByLabel("City").inputValue()).toBe("Porto");

  await say("again");
  const second = await model.nextCall();
  second.write(patch("/root", "a") + patch("/elements/a", { type: "badge", props: { text: "Early" } }));
  await messages.locator(".ui").getByText("Early").waitFor();
  second.end(patch("/elements/a/type", "iframe"));
  await messages.locator("pre", { hasText: /Early[^]*iframe/ }).waitFor();
  expect(await messages.locator(".ui").count()).toBe(1);
});
