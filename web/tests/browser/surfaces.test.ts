import { describe, expect, test } from "vitest";
import { expectAccessible, openApp, overlayIn, startServer, startSite } from "./harness";
import { listen } from "./harness/listen";
import { CASES, SURFACES } from "./widget-cases";

const MARKUP = "<img src=x onerror=alert(1)>";
const hasFocus = (locator) => locator.evaluate((element) => element.matches(":focus") && document.hasFocus());

/** Signs Grace in to the app with this role. Guests have no way into the app, so a member stands for them. */
async function openFullView(server, role) {
  if (role === "owner") return openApp(server, { path: "/new" });
  const { token } = await server.call("POST", "/invites", { role: role === "guest" ? "member" : role });
  const tab = await openApp(server, { signedIn: false, path: `/new#token=${token}` });
  await tab.page.getByLabel("Your name").fill("Grace");
  await tab.page.keyboard.press("Enter");
  return tab;
}

const OPEN = {
  "Full view": openFullView,
  async Overlay(server, role) {
    let visitor = { externalId: "42", name: "Grace", agents: ["showcase"] };
    if (role !== "guest") {
      const { context } = await openFullView(server, role);
      await expect.poll(() => context.cookies()).toHaveLength(1);
      visitor = await (await context.request.post("/api/tokens", { data: { name: "Intranet" } })).json();
    }
    const overlay = overlayIn(await openApp(await startSite(server, { visitor }), { signedIn: false }));
    await overlay.launcher.waitFor();
    await overlay.launcher.press("Enter");
    return overlay;
  },
};

/** Moves only with Tab and Shift+Tab, so a control that the keyboard cannot reach fails the test. */
function keyboardOf({ page }) {
  const tabTo = async (target) => {
    await target.waitFor();
    for (let presses = 0; presses < 80 && !(await hasFocus(target)); presses++) {
      const isAhead = (element) =>
        document.activeElement.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING;
      await page.keyboard.press((await target.evaluate(isAhead)) ? "Tab" : "Shift+Tab");
    }
    expect(await hasFocus(target)).toBe(true);
  };
  return {
    tabTo,
    press: (target, key = "Enter") => tabTo(target).then(() => page.keyboard.press(key)),
    type: (target, keys) => tabTo(target).then(() => page.keyboard.type(keys)),
  };
}

describe.each(SURFACES)("%s", (surface) => {
  test.each(Object.entries(CASES))(
    "%s is accessible, works by keyboard, and keeps hostile text as text",
    async (kind, { role, ask, use }) => {
      const fetched = [];
      const tracker = await listen((request, response) => response.end(String(fetched.push(request.url))));
      const words = `${MARKUP} <script>alert(2)</script> [a](javascript:alert(3)) ![b](${tracker}/b.png) [CONFIG:model]`;
      const server = await startServer({ example: "showcase" });
      const chat = await OPEN[surface](server, role);
      const { page, composer, messages } = chat;
      page.on("dialog", (dialog) => fetched.push(dialog.message()));

      await expect.poll(() => hasFocus(composer)).toBe(true);
      await page.keyboard.insertText(ask?.(words) ?? `/sample ${kind} ${words}`);
      await page.keyboard.press("Enter");
      const reply = chat.replies.first();
      await expect.poll(() => reply.innerText()).toContain(MARKUP);
      const check = async () => {
        await expectAccessible(page, chat.frame?.());
        expect(
          await chat.root.locator("body :is(img:not([src^='blob:']), script, iframe, [href^='javascript' i])").count(),
        ).toBe(0);
        if (await messages.count()) expect(await messages.evaluate((it) => it.scrollWidth - it.clientWidth)).toBe(0);
      };
      await check();
      await use({ ...chat, ...keyboardOf(chat), reply, words, check });
      await check();
      expect(fetched).toEqual([]);
    },
  );
});
