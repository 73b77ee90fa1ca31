import axe from "axe-core";
import { describe, expect, test } from "vitest";
import { COMMANDS, manyCommands } from "./commands.js";
import { useComposer } from "./driver.ts";

const ui = useComposer();
const PHONE = { viewport: { width: 360, height: 420 }, isMobile: true, hasTouch: true };
const setCommands = (commands) => ui.page.evaluate((list) => app.composer.setCommands(list), commands);
const slow = () => ui.page.evaluate(() => (app.slow = true));
const settle = (how, index = 0) => ui.page.evaluate(([name, at]) => app.held.splice(at, 1)[0][name](), [how, index]);

describe("the popover", () => {
  test("Enter picks and only the next one sends", async () => {
    await ui.type("/rem");
    expect(await ui.options()).toEqual(["/remind", "/reminders"]);
    await ui.press("Enter");
    expect(await ui.pills()).toEqual(["/remind"]);
    expect(await ui.sent()).toEqual([]);
    await ui.type(" tea");
    await ui.press("Enter");
    const node = { kind: "slash_command", start: 0, end: 7, raw: "/remind", name: "remind", picked: true };
    expect(await ui.sent()).toEqual([{ source: "/remind tea", nodes: [node] }]);
    expect(await ui.text()).toBe("");
  });

  test("a path in a sentence is sent as typed, though commands are offered", async () => {
    await ui.type("look in /rmd");
    expect(await ui.options()).toContain("/remind");
    await ui.press("Enter");
    expect((await ui.sent()).map(({ source }) => source)).toEqual(["look in /rmd"]);
  });

  test("a held Enter does not go on to send", async () => {
    await ui.type("/he");
    await ui.page.keyboard.down("Enter");
    await ui.page.keyboard.down("Enter");
    await ui.page.keyboard.up("Enter");
    expect([await ui.pills(), await ui.sent()]).toEqual([["/help"], []]);
  });

  test("arrows wrap, and Tab replaces the whole token", async () => {
    await ui.type("try /remxx, ok");
    await ui.press(...Array(6).fill("ArrowLeft"), "ArrowUp");
    expect(await ui.active()).toEqual(["/reminders"]);
    await ui.press("ArrowDown");
    expect(await ui.active()).toEqual(["/remind"]);
    await ui.press("Tab");
    expect(await ui.text()).toBe("try /remind, ok");
  });

  test("Escape closes it for that token alone", async () => {
    await ui.type("/he");
    await ui.press("Escape");
    await ui.type("lp");
    expect(await ui.options()).toEqual([]);
    await ui.type(" /br");
    expect(await ui.active()).toEqual(["/brew"]);
    await ui.press("Escape", "Enter");
    expect(await ui.sources()).toEqual(["/help /br"]);
  });

  test("it closes on blur and when the cursor leaves, and then Tab moves on", async () => {
    await ui.type("/he");
    await ui.page.getByRole("heading").click({ position: { x: 5, y: 5 } });
    expect(await ui.options()).toEqual([]);
    await ui.page.evaluate(() => app.composer.focus());
    expect(await ui.options()).toEqual(["/help"]);
    await ui.press("Home");
    expect(await ui.options()).toEqual([]);
    await ui.press("Tab");
    expect(await ui.page.evaluate(() => document.activeElement.tagName)).toBe("BUTTON");
  });

  test("the mouse picks without taking the focus", async () => {
    await ui.type("/");
    await ui.editor().evaluate((editor) => editor.addEventListener("blur", () => (window.blurred = true)));
    const row = ui.page.getByRole("option", { name: /worktree/ });
    await row.hover({ position: { x: 5, y: 5 } });
    await row.hover();
    expect(await ui.active()).toEqual(["/worktree"]);
    await row.click();
    await ui.type("x");
    expect([await ui.text(), await ui.page.evaluate(() => window.blurred)]).toEqual(["/worktree x", undefined]);
  });

  test("it follows a changing list and keeps the chosen row", async () => {
    await ui.type("/rem");
    await ui.press("ArrowDown");
    await setCommands([{ ...COMMANDS[0], name: "remove", description: "<img src=x>" }, ...COMMANDS]);
    expect(await ui.options()).toEqual(["/remove", "/remind", "/reminders"]);
    expect(await ui.active()).toEqual(["/reminders"]);
    expect(await ui.texts(".composer-option-detail")).toContain("<img src=x>");
    await setCommands([]);
    expect(await ui.options()).toEqual([]);
  });

  test("a long list is drawn as it is reached", async () => {
    await setCommands(manyCommands(5000));
    await ui.type("/");
    await ui.press(...Array(7).fill("PageDown"));
    const row = ui.page.getByRole("option", { selected: true });
    expect([await row.getAttribute("aria-posinset"), await row.getAttribute("aria-setsize")]).toEqual(["43", "5000"]);
    const [inner, outer] = [await row.boundingBox(), await ui.page.getByRole("listbox").boundingBox()];
    expect(inner.y).toBeGreaterThanOrEqual(outer.y);
    expect(inner.y + inner.height).toBeLessThanOrEqual(outer.y + outer.height);
    expect((await ui.options()).length).toBeLessThan(100);
  });

  test("it sits at its token, and below it when there is no room above", async () => {
    await ui.type("some words first /help");
    const boxes = () => Promise.all([".composer-popover", ".ProseMirror", ".composer-command"].map((each) => ui.page.locator(each).boundingBox()));
    // Heights are taken from the editor, because the token's depend on the machine's fonts.
    const [above, editor, token] = await boxes();
    expect(Math.abs(above.x - token.x)).toBeLessThan(20);
    expect(editor.y - above.y - above.height).toBeCloseTo(8, -0.5);
    await ui.page.locator("main").evaluate((main) => (main.style.height = "auto"));
    await ui.page.evaluate(() => dispatchEvent(new Event("resize")));
    const [below, moved] = await boxes();
    expect(below.y - moved.y - moved.height).toBeCloseTo(8, -0.5);
  });
});

describe("screen readers", () => {
  test("get a combobox whose active descendant is the chosen option", async () => {
    const session = await ui.page.context().newCDPSession(ui.page);
    const combobox = async () => {
      const { nodes } = await session.send("Accessibility.getFullAXTree");
      const { properties } = nodes.find((node) => node.role?.value === "combobox");
      const found = Object.fromEntries(properties.map(({ name, value }) => [name, value.value ?? value.relatedNodes]));
      const active = nodes.find((node) => node.backendDOMNodeId === found.activedescendant?.[0].backendDOMNodeId && node.role.value === "option");
      return { ...found, active: active?.name.value };
    };
    expect(await combobox()).toMatchObject({ expanded: false, focused: true, editable: "richtext", hasPopup: "listbox" });
    await ui.type("/rem");
    await ui.press("ArrowDown");
    expect(await combobox()).toMatchObject({ expanded: true, focused: true, active: "/reminders Show and cancel reminders" });
    expect(await ui.page.locator("[aria-live]").textContent()).toBe("2 suggestions");
    await ui.press("ArrowUp", "Enter");
    expect(await combobox()).toMatchObject({ expanded: false, active: undefined });
    expect(await ui.page.locator("[aria-live]").textContent()).toBe("what, required. What to remind you of");
  });

  test.each(["light", "dark"])("axe finds nothing in %s", async (colorScheme) => {
    await ui.open({ colorScheme });
    await ui.page.evaluate(axe.source);
    await setCommands([...COMMANDS, ...manyCommands(20)]);
    for (const text of ["", "/", "brew ", "green ", "@", "main "]) {
      await ui.type(text);
      const { violations } = await ui.page.evaluate(() => window.axe.run({ preload: false }));
      expect(violations.map(({ id, nodes }) => [text, id, nodes[0].html])).toEqual([]);
    }
  });
});

describe("an input method", () => {
  async function startIme() {
    const session = await ui.page.context().newCDPSession(ui.page);
    return {
      compose: (text) => session.send("Input.imeSetComposition", { text, selectionStart: text.length, selectionEnd: text.length }),
      commit: (text) => session.send("Input.insertText", { text }),
      enter: (code) => session.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: code }),
    };
  }

  test.each([229, 13])("keeps its Enter, with key code %i", async (code) => {
    const ime = await startIme();
    await ui.type("/");
    await ime.compose("re");
    await ime.compose("rem");
    await expect.poll(ui.options).toEqual(["/remind", "/reminders"]);
    await ime.enter(code);
    await ime.commit("rem");
    await ui.type(" ");
    await ime.compose("おちゃ");
    await ime.enter(code);
    await ime.commit("お茶");
    expect([await ui.text(), await ui.pills(), await ui.sent()]).toEqual(["/rem お茶", [], []]);
    await ui.press("Enter");
    expect(await ui.sources()).toEqual(["/rem お茶"]);
  });

  test("is not disturbed by a decoration, a new list or a pill before it", async () => {
    const ime = await startIme();
    await ui.type("/he\t/");
    for (const text of ["hel", "help", "helpe"]) {
      await ime.compose(text);
      await setCommands(COMMANDS);
    }
    await ime.commit("helper");
    expect(await ui.text()).toBe("/help /helper");
  });

  test("leaves nothing behind when the app sends in mid-word", async () => {
    const ime = await startIme();
    await ui.type("hot ");
    await ime.compose("tea");
    await ui.page.evaluate(() => app.composer.submit());
    await ime.compose("n");
    await ime.commit("next");
    expect([await ui.sources(), await ui.text()]).toEqual([["hot tea"], "next"]);
  });

  test("can be left by a tap on a suggestion", async () => {
    const ime = await startIme();
    await ui.type("/");
    await ime.compose("wor");
    await ui.page.getByRole("option", { name: /worktree/ }).click();
    await ui.type("x");
    await ui.press("Enter");
    expect(await ui.sources()).toEqual(["/worktree x"]);
  });
});

describe("editing", () => {
  test("one backspace removes a pill, and undo brings it back", async () => {
    await ui.type("a /he\t");
    await ui.press("Backspace");
    expect(await ui.text()).toBe("a ");
    await ui.press("ControlOrMeta+z");
    expect(await ui.pills()).toEqual(["/help"]);
    await ui.type("b");
    await ui.press("ArrowLeft", "ArrowLeft", "Backspace");
    expect(await ui.text()).toBe("a  b");
  });

  test("the cursor steps over pills, and can type on either side", async () => {
    await ui.type("/he\t");
    await ui.press("ArrowLeft", "Delete", "ArrowLeft");
    await ui.type("a");
    await ui.press("ArrowRight");
    await ui.type("b");
    expect([await ui.text(), await ui.pills()]).toEqual(["a/helpb", ["/help"]]);
  });

  test("known commands are marked, except in code", async () => {
    await ui.paste({ "text/plain": "/Help /opt `a /brew b`\r\n```\r\n/remind\r\n```\r\n/worktree." });
    expect(await ui.texts(".composer-command")).toEqual(["/Help", "/worktree"]);
    await ui.press("ControlOrMeta+Home");
    await ui.type("~~~");
    await ui.press("Shift+Enter");
    expect(await ui.texts(".composer-command")).toEqual([]);
  });

  test("Shift+Enter makes lines, and spaces stay as typed", async () => {
    await ui.type("  one  ");
    await ui.press("Shift+Enter", "Shift+Enter");
    await ui.type("two");
    await ui.press("Enter");
    expect(await ui.sources()).toEqual(["  one  \n\ntwo"]);
  });

  test("rich text is pasted as plain text", async () => {
    await ui.paste({ "text/html": "<h1>Tea</h1><b>now</b>", "text/plain": "Tea\n\n\tnow" });
    await ui.press("Enter");
    await ui.paste({ "text/html": '<p><b>a</b> <span class="composer-pill" data-kind="file">@b</span></p><p>c</p>' });
    await ui.press("Enter");
    expect(await ui.sent()).toEqual([
      { source: "Tea\n\n\tnow", nodes: [] },
      { source: "a @b\nc", nodes: [] },
    ]);
  });

  test("thousands of pasted lines are edited like a few", async () => {
    const lines = "tea\n\n/help\n".repeat(1500);
    await ui.paste({ "text/plain": `${lines}a\n\n b\n` });
    await ui.type("end");
    await ui.press("ArrowUp", "Home", "Backspace", "Backspace", "Shift+Enter");
    await ui.type("/rem\t");
    await ui.press("ControlOrMeta+Enter");
    const [{ source, nodes }] = await ui.sent();
    expect(source).toBe(`${lines}a\n/remind b\nend`);
    expect(nodes.map(({ raw }) => raw)).toEqual([...Array(1500).fill("/help"), "/remind"]);
  });

  test("pills survive cut and paste", async () => {
    await ui.type("/he\t@ma\t");
    await ui.press("ControlOrMeta+a", "ControlOrMeta+x");
    expect(await ui.page.evaluate(() => navigator.clipboard.readText())).toBe("/help @main ");
    await ui.press("ControlOrMeta+v");
    expect(await ui.pills()).toEqual(["/help", "@main"]);
  });

  test("pasted and dropped files go to the app, and can be sent alone", async () => {
    await ui.editor().evaluate((editor) => {
      const transfer = (name) => {
        const data = new DataTransfer();
        data.items.add(new File(["x"], name));
        return data;
      };
      editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData: transfer("a.png"), cancelable: true }));
      editor.dispatchEvent(new DragEvent("drop", { dataTransfer: transfer("b.pdf"), cancelable: true }));
    });
    expect(await ui.page.evaluate(() => app.files)).toEqual(["a.png", "b.pdf"]);
    await ui.type(" \n");
    expect(await ui.sent()).toEqual([]);
    await ui.page.evaluate(() => (app.attached = true));
    await ui.press("Enter");
    expect(await ui.sent()).toEqual([{ source: "", nodes: [] }]);
  });

  test("the up arrow recalls messages with their pills, but never over a draft", async () => {
    await ui.type("/he\tone\n/reminders");
    await ui.press("Escape", "Enter", "ArrowUp");
    expect([await ui.text(), await ui.options()]).toEqual(["/reminders", []]);
    await ui.press("ArrowUp");
    expect([await ui.text(), await ui.pills()]).toEqual(["/help one", ["/help"]]);
    await ui.press("End", "ArrowDown", "ArrowDown");
    expect(await ui.text()).toBe("");
    await ui.type("draft");
    await ui.press("ArrowUp", "ArrowUp");
    expect(await ui.text()).toBe("draft");
  });

  test("setText can be undone", async () => {
    await ui.type("mine");
    await ui.page.evaluate(() => app.composer.setText("theirs\r\ntoo"));
    expect(await ui.text()).toBe("theirs\ntoo");
    await ui.press("ControlOrMeta+z");
    expect(await ui.text()).toBe("mine");
  });

  test("on a phone the list fits, a tap picks, and Enter makes a line", async () => {
    await ui.open(PHONE);
    await ui.type("a long way along the line /");
    const { x, y, width } = await ui.page.locator(".composer-popover").boundingBox();
    expect(Math.min(x, y, PHONE.viewport.width - x - width)).toBeGreaterThanOrEqual(8);
    await ui.page.getByRole("option", { name: /help/ }).tap();
    await ui.type("\nb");
    await ui.page.getByRole("button").tap();
    expect(await ui.sources()).toEqual(["a long way along the line /help \nb"]);
  });

  test("it works beside another, in a shadow root and in an iframe", async () => {
    await ui.page.evaluate(() => {
      const main = document.querySelector("main");
      const shadow = main.appendChild(document.createElement("div")).attachShadow({ mode: "open" });
      const frame = main.appendChild(document.createElement("iframe")).contentDocument;
      for (const parent of [shadow, frame.body]) {
        parent.append(document.querySelector("link[rel=stylesheet]").cloneNode());
        app.mount({ draftKey: undefined, label: "Other" }, parent.appendChild(document.createElement("div")));
      }
    });
    for (const scope of [ui.page, ui.page.frameLocator("iframe")]) {
      await scope.getByRole("combobox", { name: "Other" }).click();
      await ui.type("/he");
      await scope.getByRole("option").click();
      await ui.press("Enter");
    }
    expect([await ui.sources(), await ui.text()]).toEqual([["/help ", "/help "], ""]);
  });
});

describe("arguments", () => {
  test("the hint follows the cursor", async () => {
    await ui.type('/brew "earl ');
    expect(await ui.argument()).toEqual(["<tea>"]);
    await ui.type('grey" ');
    expect(await ui.argument()).toEqual(["[cups]"]);
    await ui.press("ArrowLeft", "ArrowLeft");
    expect(await ui.argument()).toEqual(["<tea>"]);
    await ui.press("End");
    await ui.type("/pr-review ");
    expect(await ui.argument()).toEqual(["<number>"]);
    await ui.press("Escape");
    await ui.type("1");
    expect(await ui.argument()).toEqual([]);
  });

  test("a command that is only mentioned has none", async () => {
    await ui.type("what does /remind do");
    expect(await ui.argument()).toEqual([]);
  });

  test("values are offered, and Enter takes one only after an arrow", async () => {
    await ui.type("/worktree fix");
    expect([await ui.options(), await ui.active()]).toEqual([["fix-login", "fix-logout"], []]);
    await ui.type("\n/worktree fix");
    await ui.press("ArrowUp", "Enter", "Enter");
    await ui.type("/brew ea\t2\n");
    expect(await ui.sources()).toEqual(["/worktree fix", "/worktree fix-logout ", '/brew "earl grey" 2']);
  });

  test("a pointer that passes over the values does not take Enter", async () => {
    await ui.type("/worktree fix");
    const row = ui.page.getByRole("option").first();
    await row.hover({ position: { x: 5, y: 5 } });
    await row.hover();
    await ui.press("Enter");
    expect(await ui.sources()).toEqual(["/worktree fix"]);
  });
});

describe("references", () => {
  test("picked or typed in full, they are sent as their kinds", async () => {
    await ui.type("see @auth");
    await ui.press("ArrowDown", "Enter");
    await ui.type("@src/auth.rs, me@main @nobody @main");
    await ui.press("Enter", "Enter");
    expect((await ui.sent())[0].nodes).toEqual([
      { kind: "symbol", start: 4, end: 14, raw: "@authorize", name: "authorize" },
      { kind: "file", start: 15, end: 27, raw: "@src/auth.rs", path: "src/auth.rs" },
      { kind: "branch", start: 45, end: 50, raw: "@main", name: "main" },
    ]);
  });

  test("a late answer is dropped, and a failed one leaves the text alone", async () => {
    await slow();
    await ui.type("@m");
    expect(await ui.page.evaluate(() => app.lookups.map(({ signal }) => signal.aborted))).toEqual([true, false]);
    await settle("resolve", 1);
    await settle("resolve", 0);
    expect(await ui.options()).toEqual(["main"]);
    await ui.type("a");
    expect(await ui.options()).toEqual(["main"]);
    await settle("reject");
    expect([await ui.options(), await ui.text()]).toEqual([[], "@ma"]);
  });

  test("a name that resolves late becomes a pill behind the cursor", async () => {
    await slow();
    await ui.type("@main is");
    await settle("resolve", -1);
    await ui.type(" red");
    expect([await ui.text(), await ui.pills()]).toEqual(["@main is red", ["@main"]]);
  });
});

describe("a draft", () => {
  const switchTo = (draftKey) =>
    ui.page.evaluate((key) => {
      app.composer.destroy();
      app.mount({ draftKey: key });
      app.composer.focus();
    }, draftKey);

  test("survives a reload, under its own key, until it is sent", async () => {
    await ui.type("/he\tme");
    await ui.page.reload();
    expect([await ui.pills(), await ui.page.evaluate(() => app.changes)]).toEqual([["/help"], [false]]);
    await switchTo("two");
    expect(await ui.text()).toBe("");
    await switchTo("one");
    await ui.type("!\n");
    expect(await ui.sources()).toEqual(["/help me!"]);
    await ui.page.reload();
    expect(await ui.text()).toBe("");
  });

  test("returns from a failed send ahead of what was typed since", async () => {
    await slow();
    await ui.type("/he\tfirst\nsec");
    expect(await ui.text()).toBe("sec");
    await settle("reject");
    await ui.type("ond");
    expect([await ui.text(), await ui.pills()]).toEqual(["/help first\nsecond", ["/help"]]);
  });

  test("returns to its own conversation when the send fails after leaving it", async () => {
    await slow();
    await ui.type("first\nsecond");
    await switchTo("two");
    await settle("reject");
    expect(await ui.text()).toBe("");
    await switchTo("one");
    expect(await ui.text()).toBe("first\nsecond");
  });

  test("holds a message on its way through a reload, but not through a remount", async () => {
    await slow();
    await ui.type("unconfirmed\n");
    await switchTo("one");
    expect(await ui.text()).toBe("");
    await ui.page.reload();
    await ui.page.reload();
    expect(await ui.text()).toBe("unconfirmed");
  });
});
