import { expect, test } from "vitest";
import { expectAccessible, openApp, startServer } from "./harness";

/** It is a crate of its own, so its binary is beside the folder of examples. */
const PALETTE = { example: "../palette" };

const swatch = (within, colour) => within.getByRole("img", { name: `Colour ${colour}` });

test("a plugin outside the core adds a command with completions, and a widget with its own renderer", async () => {
  const server = await startServer(PALETTE);
  const { page, composer, replies, messages } = await openApp(server, { path: "/new" });
  await composer.pressSequentially("/swatch am");
  await page.getByRole("option", { name: /amber/ }).waitFor();
  await composer.press("Tab");
  await composer.press("Enter");
  const chip = swatch(replies, "#d9881c");
  expect(await chip.evaluate((element) => getComputedStyle(element).backgroundColor)).toBe("rgb(217, 136, 28)");

  await replies.getByRole("button", { name: "Invert" }).press("Enter");
  await swatch(replies, "#2677e3").waitFor();
  await replies.getByRole("button", { name: "Edit" }).last().click();
  expect(await composer.innerText()).toContain("/swatch #2677e3");
  await expectAccessible(page);

  await composer.clear();
  await composer.pressSequentially("/sw");
  await page.getByRole("option", { name: /swatch/ }).waitFor();
  await server.call("PUT", "/plugins/palette", { enabled: false });
  await page.getByRole("option", { name: /swatch/ }).waitFor({ state: "detached" });
  await messages.getByText("Colour #d9881c").waitFor();
  await server.call("PUT", "/plugins/palette", { enabled: true });
  await page.getByRole("option", { name: /swatch/ }).waitFor();
  await composer.fill("");
  await replies.getByRole("button", { name: "Palette" }).first().click();
  await page.getByRole("heading", { level: 1, name: "Palette" }).waitFor();
});

test("a marker becomes the plugin's widget, whose renderer can answer a question or fail alone", async () => {
  const server = await startServer(PALETTE);
  const address = await server.create("playground");
  await server.send(address, "[SWATCH:#000000]\n[swatch:#FFFFFF]\n[SWATCH:red]\n[CHOICE:q]\nyes=Yes\n[/CHOICE]");
  await expect.poll(async () => (await server.rows(address, "interactions")).length).toBe(1);
  const [{ key }] = await server.rows(address, "interactions");
  const { page, replies, button } = await openApp(server, { path: "/settings" });
  const body = `export default (element, { data, submit }) => {
    element.textContent = "half drawn";
    if (data.colour !== "#000000") throw new Error("broken");
    element.innerHTML = "<button>Agree</button>";
    element.onclick = () => submit(${JSON.stringify(key)}, { value: "yes" });
  }`;
  await page.route("**/api/plugin-modules/*", (route) => route.fulfill({ contentType: "text/javascript", body }));
  await page.goto(`/c/${address}`);
  await button("Agree").click();
  await expect.poll(async () => (await server.rows(address, "interactions"))[0].status).toBe("answered");
  expect(await replies.first().innerText()).toMatch(/Agree\s+Colour #ffffff\s+\[SWATCH:red\]/);
});

test("each slot takes a module or a spec, and follows the plugin's settings", async () => {
  const server = await startServer(PALETTE);
  const { page, replies, composer, button } = await openApp(server, { path: "/new" });
  const aside = page.getByRole("region", { name: "Plugins" });
  await swatch(aside, "#0e6b63").waitFor();
  await server.call("PUT", "/plugins/palette", { config: { brand: "#112233" } });
  await swatch(aside, "#112233").waitFor();
  await page.locator('[data-slot="character"]').getByText("#112233").waitFor();
  await expectAccessible(page);
  await button("Show it").click();
  await swatch(replies, "#112233").waitFor();
  await aside.getByRole("button", { name: "Invert" }).click();
  await swatch(replies, "#eeddcc").waitFor();

  await page.getByRole("link", { name: "Palette" }).click();
  await swatch(page.getByRole("region", { name: "Palette" }), "#112233").waitFor();
  await expectAccessible(page);
  await button("Edit").click();
  await expect.poll(() => composer.innerText()).toContain("/swatch #112233");
  await composer.fill("");

  await page.getByRole("link", { name: "Home" }).click();
  await page.locator('[data-slot="home"]').getByRole("button", { name: "Show it" }).click();
  await swatch(replies, "#112233").waitFor();
  await server.call("PUT", "/plugins/palette", { enabled: false });
  await page.getByRole("link", { name: "Palette" }).waitFor({ state: "detached" });
  expect(await aside.count()).toBe(0);
});

test("the overlay draws a plugin's widget and its card, with a bearer token", async () => {
  const server = await startServer(PALETTE);
  const { token } = await server.call("POST", "/tokens", { name: "Desktop" });
  const { page, say, replies, button } = await openApp(server, { signedIn: false, path: `/overlay#token=${token}` });
  await say("/swatch #000000");
  await replies.getByRole("button", { name: "Invert" }).click();
  await swatch(replies, "#ffffff").waitFor();
  await say("/config palette");
  await replies.getByLabel("Brand colour", { exact: true }).fill("teal");
  await button("Save").click();
  await replies.getByText("A colour is # and six hex digits").waitFor();
  await expectAccessible(page);
  await replies.getByRole("switch").click();
  await replies.getByText("Colour #ffffff").waitFor();
});

test("what is typed into a slot is still there after a visit elsewhere", async () => {
  const { page } = await openApp(await startServer(), { path: "/settings" });
  const spec = { root: "note", elements: { note: { type: "text_input", props: { label: "Note", bind: "note" } } } };
  await page.route("**/api/extensions", async (route) => {
    const slots = [{ plugin: "pad", id: "pad", slot: "home", title: "Pad", spec }];
    await route.fulfill({ json: { ...(await (await route.fetch()).json()), slots } });
  });
  await page.goto("/home");
  await page.getByLabel("Note").fill("Half a thought");
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("link", { name: "Home" }).click();
  expect(await page.getByLabel("Note").inputValue()).toBe("Half a thought");
});
