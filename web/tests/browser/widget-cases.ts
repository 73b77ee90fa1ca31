// What a person does with each kind of widget, by keyboard alone. `surfaces.test.ts` runs each case on every surface,
// and the table in docs/widgets.md is checked against them.
//
// `role` is the least that gets the widget. `ask` is the command that shows it, given hostile words to hold.

import { expect } from "vitest";

export const SURFACES = ["Full view", "Overlay"];

const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

export const CASES = {
  text: {
    role: "guest",
    async use({ reply, tabTo }) {
      expect(await reply.locator("strong").innerText()).toBe("Bold");
      await tabTo(reply.getByRole("link", { name: "link", exact: true }));
    },
  },

  code: {
    role: "guest",
    async use({ press, button, page, composer, tabTo, words }) {
      await press(button("Copy code"));
      await tabTo(composer);
      await page.keyboard.press("ControlOrMeta+v");
      await expect.poll(() => composer.innerText()).toBe(words);
    },
  },

  note: {
    role: "guest",
    async use({ reply, words }) {
      expect(await reply.locator(".notice").innerText()).toBe(words);
    },
  },

  choice: {
    role: "guest",
    async use({ press, button, replies, words }) {
      await press(button(words));
      await replies.getByText(`Grace answered: ${words}`).waitFor();
    },
  },

  followups: {
    role: "guest",
    async use({ press, button, composer, bubbles, words, page, root }) {
      await press(button(words));
      await expect.poll(() => composer.innerText()).toMatch(/^\/sample note/);
      await page.keyboard.press("ControlOrMeta+a");
      await page.keyboard.press("Delete");
      await press(button("Say hello"));
      await bubbles.getByText("Hello").waitFor();
      await press(button("Start afresh"));
      await root.getByText("Where shall we begin?").waitFor();
    },
  },

  form: {
    role: "guest",
    async use({ reply, press, type, tabTo, button, page, replies, check }) {
      const field = (label) => reply.getByLabel(label, { exact: true });
      await press(button("Send it"));
      await reply.getByRole("alert").waitFor();
      await check();
      const typed = { Text: "Ann", Textarea: "Hi", Number: "1.5", Select: "O", Date: "05052031", Time: "0930A" };
      for (const [label, keys] of Object.entries(typed)) await type(field(label), keys);
      for (const label of ["Other", "Checkbox"]) await press(field(label), "Space");
      await type(field("Datetime"), "07072031");
      await page.keyboard.press("Tab");
      await page.keyboard.type("1000A");
      for (const [label, file] of [
        ["Image", { name: "dot.png", mimeType: "image/png", buffer: PIXEL }],
        ["File", { name: "<b>notes.txt", mimeType: "text/plain", buffer: Buffer.from("notes") }],
      ]) {
        const choosing = page.waitForEvent("filechooser");
        await press(field(label), "Space");
        await (await choosing).setFiles(file);
        await reply.getByText(`${file.name} ·`).waitFor();
      }
      await type(field("Secret"), "correct-horse-battery");
      await tabTo(button("Send it"));
      await page.keyboard.press("Enter");
      const answered = await replies.getByText("Grace answered:").innerText();
      expect(answered).toMatch(
        /Ann, Hi, 1\.5, Other, Other, Yes, .*5 May 2031, 09:30, .*7 Jul.*10:00.*dot\.png.*<b>notes\.txt/,
      );
      expect(answered).not.toContain("horse");
    },
  },

  task: {
    role: "guest",
    async use({ reply, press, button, page, root, check }) {
      await reply.getByText("Publish").waitFor();
      await press(button("Details"));
      await root.getByRole("dialog").getByText("Resize the pictures").waitFor();
      await check();
      await page.keyboard.press("Escape");
      await root.getByRole("dialog").waitFor({ state: "detached" });
      await press(button("Stop task"));
      await reply.getByRole("status").getByText("Stopped").waitFor();
    },
  },

  permission: {
    role: "guest",
    ask: (words) => `/email ann@example.com ${words}`,
    async use({ press, button, replies }) {
      await press(button("Allow once"));
      await replies.getByText("Pretended to write to ann@example.com.").waitFor();
    },
  },

  secret: {
    role: "guest",
    async use({ reply, type, page, root }) {
      await type(reply.getByLabel("Key", { exact: true }), "correct-horse-battery");
      await page.keyboard.press("Enter");
      await reply.getByText("Saved securely").waitFor();
      expect(await root.locator("body").innerHTML()).not.toContain("horse");
      expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain("horse");
    },
  },

  config: {
    role: "owner",
    async use({ reply, type, press, button, page }) {
      await type(reply.getByLabel("Allowed sites", { exact: true }), "");
      await page.keyboard.press("ControlOrMeta+End");
      await page.keyboard.type(" shop.example.com");
      await press(button("Save"));
      await reply.getByText(/Allowed: .*https:\/\/shop\.example\.com/).waitFor();
    },
  },

  ui: {
    role: "admin",
    async use({ press, button, bubbles, reply }) {
      await press(button("Show table"));
      await reply.getByRole("cell", { name: "5", exact: true }).waitFor();
      await press(button("Order"));
      await bubbles.getByText("One more").waitFor();
    },
  },

  plugin: {
    role: "guest",
    async use({ press, button, composer, words }) {
      await press(button("Quote it"));
      await expect.poll(() => composer.innerText()).toBe(`> ${words}`);
    },
  },
};
