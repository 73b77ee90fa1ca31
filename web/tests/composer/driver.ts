import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { startStage } from "./stage.js";

/** Gives each test of a file a freshly loaded composer, and fails it on any page error or policy violation. */
export function useComposer() {
  let stage;
  let desktop;
  let errors = [];

  async function newPage(options) {
    const context = await stage.browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
    const page = await context.newPage();
    page.setDefaultTimeout(15_000);
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await page.goto(stage.url);
    return page;
  }

  const ui = {
    page: undefined,
    async open(options) {
      ui.page = await newPage(options);
    },
    editor: () => ui.page.getByRole("combobox", { name: "Message" }),
    /** `\n` is the Enter key, and `\t` is Tab. */
    async type(text) {
      for (const part of text.split(/(\t)/)) await (part === "\t" ? ui.press("Tab") : ui.page.keyboard.type(part));
    },
    async press(...keys) {
      for (const key of keys) {
        // For 200 ms after it gets the focus, ProseMirror undoes a jump to the start as a browser's mistake.
        if (key.endsWith("Home")) await ui.page.waitForTimeout(250);
        await ui.page.keyboard.press(key);
        // The browser reports a moved cursor in a later task.
        if (/Arrow|Home|End/.test(key)) await ui.frame();
      }
    },
    frame: () => ui.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))),
    texts: (selector) => ui.page.locator(selector).filter({ visible: true }).allTextContents(),
    text: async () => (await ui.editor().locator("p").allTextContents()).join("\n"),
    pills: () => ui.texts(".composer-pill"),
    options: () => ui.texts(".composer-option-label"),
    active: () => ui.texts("[aria-selected=true] .composer-option-label"),
    argument: () => ui.texts(".composer-argument[aria-current]"),
    sent: () => ui.page.evaluate(() => app.sent),
    sources: async () => (await ui.sent()).map(({ source }) => source),
    async paste(flavours) {
      await ui.page.evaluate((entries) => {
        const blobs = entries.map(([type, text]) => [type, new Blob([text], { type })]);
        return navigator.clipboard.write([new ClipboardItem(Object.fromEntries(blobs))]);
      }, Object.entries(flavours));
      await ui.press("ControlOrMeta+v");
    },
  };

  beforeAll(async () => {
    stage = await startStage();
    desktop = await newPage({ viewport: { width: 900, height: 600 } });
  });
  beforeEach(() => {
    ui.page = desktop;
    errors = [];
  });
  afterEach(async () => {
    if (ui.page === desktop) {
      await desktop.evaluate(() => app.forgetDrafts());
      await desktop.reload();
    } else {
      await ui.page.context().close();
    }
    expect(errors).toEqual([]);
  });
  afterAll(() => stage?.close());
  return ui;
}
