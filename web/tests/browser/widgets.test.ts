import { expect, test } from "vitest";
import { expectAccessible, openApp, openTab, startServer } from "./harness";

/** Opens a playground whose first reply is `markers`. */
async function playground(markers) {
  const server = await startServer();
  const address = await server.create("playground");
  await server.send(address, markers);
  const tab = await openApp(server, { path: `/c/${address}` });
  await tab.replies.waitFor();
  const answers = async () =>
    (await server.rows(address, "inbox"))
      .filter(({ type }) => type === "interaction_answer")
      .map(({ payload }) => payload);
  return { ...tab, server, answers, field: (label) => tab.replies.getByLabel(label, { exact: true }) };
}

const form = (fields) => `[FORM]\n${JSON.stringify({ title: "Trip", submitLabel: "Book", fields })}\n[/FORM]`;
const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const SEATS = [
  { value: "w", label: "Window" },
  { value: "a", label: "Aisle" },
];

test("fields reach the handler as typed values", async () => {
  const types = ["text", "textarea", "number", "select", "multiselect", "checkbox", "date", "time", "datetime"];
  const fields = types.map((type) => ({ name: type, type, ...(type.endsWith("select") && { options: SEATS }) }));
  const { page, field, button, bubbles, replies, answers } = await playground(
    form([...fields, { name: "cleared", type: "text", default: "x" }]),
  );
  await field("Text").fill("Ann");
  await field("Textarea").fill("two\nlines");
  await field("Number").fill("1.5");
  await field("Select").selectOption("Aisle");
  await field("Window").check();
  await field("Checkbox").check();
  await field("Date").fill("2031-03-05");
  await field("Time").fill("17:30");
  await field("Datetime").fill("2031-07-01T09:00");
  await field("Cleared").fill("");
  await expectAccessible(page);
  await button("Book").click();

  await expect.poll(() => bubbles.last().innerText()).toMatch(/Select\s+Aisle/);
  expect((await answers())[0].values).toEqual({
    text: "Ann",
    textarea: "two\nlines",
    number: 1.5,
    select: "a",
    multiselect: ["w"],
    checkbox: true,
    date: "2031-03-05",
    time: "17:30",
    datetime: expect.stringMatching(/^2031-07-01T09:00(:00)?\+01:00/),
  });
  await replies.getByText("Submitted").click();
  expect(await replies.first().innerText()).toContain("Aisle");
  await expectAccessible(page);
});

test("files are uploaded before their form is submitted, and one that is too large is refused", async () => {
  const { page, field, button, bubbles, answers } = await playground(
    form([
      { name: "photo", type: "image" },
      { name: "notes", type: "file", maxBytes: 10 },
    ]),
  );
  const notes = (content) => ({ name: "a & b.txt", mimeType: "text/plain", buffer: Buffer.from(content) });
  await field("Notes").setInputFiles(notes("more than ten bytes"));
  expect(await page.getByRole("alert").innerText()).toContain("10 bytes");
  await field("Photo").setInputFiles({ name: "me.png", mimeType: "image/png", buffer: PIXEL });
  await button("Remove the file from Photo").waitFor();
  await expectAccessible(page);

  // The upload is held until after the click, which has to wait for it.
  const held = new Promise((resolve) => void page.route("**/api/uploads?*", resolve));
  await field("Notes").setInputFiles(notes("hello"));
  await button("Book").click();
  await (await held).continue();
  await expect.poll(() => bubbles.last().innerText()).toMatch(/Notes\s+a & b\.txt/);
  expect((await answers())[0].values).toMatchObject({
    photo: { name: "me.png", mimeType: "image/png" },
    notes: { name: "a & b.txt", size: 5 },
  });
});

test("a bad answer gets its errors beside the fields, and loses nothing", async () => {
  const { page, field, button, answers } = await playground(
    form([
      { name: "note", type: "text" },
      { name: "name", type: "text", required: true },
      { name: "guests", type: "number", max: 8 },
      { name: "day", type: "date" },
    ]),
  );
  const invalid = () =>
    page.locator("[aria-invalid]").evaluateAll((inputs) => inputs.map((input) => input.dataset.field));
  await field("Note").fill("kept");
  await field("Guests").fill("12");
  await field("Day").press("1");
  await button("Book").click();
  await expect.poll(invalid).toEqual(["day"]);

  await field("Day").fill("2031-01-01");
  await button("Book").click();
  await expect.poll(invalid).toEqual(["name", "guests"]);
  expect(await page.locator(".field", { hasText: "guests" }).getByRole("alert").innerText()).toContain("8");
  await expectAccessible(page);

  await page.keyboard.type("Ann");
  await field("Guests").fill("2");
  await page.keyboard.press("Enter");
  await expect
    .poll(async () => (await answers())[0]?.values)
    .toEqual({ note: "kept", name: "Ann", guests: 2, day: "2031-01-01" });
});

test("a draft survives a reload without its secret, and goes when the form is cancelled", async () => {
  const { page, field, button, replies } = await playground(
    form([
      { name: "user", type: "text" },
      { name: "password", type: "secret" },
    ]),
  );
  const stored = () => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]));
  await field("Password").fill("canary-secret");
  await field("User").fill("canary-user");
  expect(await stored()).not.toContain("canary-secret");
  await page.reload();
  expect([await field("User").inputValue(), await field("Password").inputValue()]).toEqual(["canary-user", ""]);
  await button("Cancel").click();
  await replies.getByText("Cancelled").waitFor();
  await expect.poll(stored).not.toContain("canary");
});

test("a choice takes one answer, which every tab shows", async () => {
  const tab = await playground("Which?\n[CHOICE:size allow_custom]\ns=Small\nl=Large\n[/CHOICE]");
  const other = await openTab(tab, tab.page.url());
  await other.button("Small").waitFor();
  await expectAccessible(other.page);
  await tab.field("Your own answer").fill("Enormous");
  await tab.page.keyboard.press("Enter");
  await other.replies.first().getByText("Enormous").waitFor();
  expect(await other.button("Small").isDisabled()).toBe(true);
  expect(await tab.answers()).toMatchObject([{ value: "Enormous" }]);
});

test("follow-ups reply, prefill and navigate, and one that leads nowhere is not shown", async () => {
  const { page, button, composer, bubbles, replies } = await playground(
    "[FOLLOWUPS]\nreply:yes please=Yes\nprompt:Tell me about=Ask\nnavigate:/new/assistant=Start over\nnavigate:/no/such/page=Dead\n[/FOLLOWUPS]",
  );
  expect(await replies.getByRole("button").allInnerTexts()).toEqual(["Yes", "Ask", "Start over"]);
  await button("Yes").click();
  await expect.poll(() => bubbles.last().innerText()).toContain("yes please");
  await button("Ask").click();
  expect(await composer.innerText()).toBe("Tell me about");
  await button("Start over").click();
  expect(new URL(page.url()).pathname).toBe("/new/assistant");
});

test("hostile text stays text", async () => {
  const tag = '<img src="/beacon" onerror="document.title=1">';
  const source = [
    `${tag} <script>document.title=1</script> **bold**`,
    "[run](javascript:alert(1)) [entity](&#106;avascript:alert(1)) [data](data:text/html,x) [api](/api/me)",
    "![pixel](http://127.0.0.1/beacon.png)",
    `[CHOICE:x]\na=${tag.replaceAll("=", " ")}\n[/CHOICE]`,
    form([{ name: "constructor", label: tag, help: tag, type: "text" }]),
  ].join("\n\n");
  const { page, server, address, messages, bubbles, replies, sidebar } = await playground(source);
  await server.call("PATCH", `/entities/${address()}`, { title: tag });
  await sidebar.getByText(tag).waitFor();

  expect(await bubbles.locator(".bubble-words").textContent()).toBe(source);
  expect(await replies.innerText()).toContain(`${tag} <script>document.title=1</script> bold`);
  expect(await page.locator("#app :is(img[src], script, iframe)").count()).toBe(0);
  expect(await messages.getByRole("link").allInnerTexts()).toEqual(["pixel"]);
  expect(
    await page.evaluate(() =>
      performance
        .getEntriesByType("resource")
        .map(({ name }) => name)
        .join(),
    ),
  ).not.toContain("beacon");
  expect(await page.title()).toBe(`${tag} · Antiphon`);
});

test("Markdown nested past all reason is shown as it was written", async () => {
  const { replies, say } = await playground(`${">".repeat(20_000)} deep`);
  await say(`${">".repeat(1000)} less deep`);
  await expect
    .poll(() => replies.allInnerTexts())
    .toEqual([expect.stringMatching(/> deep/), expect.stringMatching(/> less deep/)]);
});
