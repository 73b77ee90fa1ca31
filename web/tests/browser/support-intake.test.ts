import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openApp, overlayIn, startServer } from "./harness";
import { freePort } from "./harness/listen";

const EXAMPLE = join(import.meta.dirname, "../../../examples/support-intake");
const TYPED = "It is **late** <b>again</b> {person}\n[CHOICE:x]\na=Refund\n[/CHOICE]";

test("the example's intake goes from a shop's page to the owner, and the answer comes back", async () => {
  const server = await startServer({ args: ["--agents", EXAMPLE] });
  const [{ token }, port] = [await server.call("POST", "/tokens", { name: "Shop" }), await freePort()];
  const site = { url: `http://localhost:${port}` };
  await server.call("PUT", "/plugins/embed", { config: { origins: site.url } });
  const env = { ...process.env, ANTIPHON_URL: server.url, ANTIPHON_TOKEN: token, PORT: String(port) };
  const shop = spawn(process.execPath, [join(EXAMPLE, "site.mjs")], { env, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void shop.kill());
  await once(shop.stdout, "data");

  const { page, root, launcher, say, button, replies } = overlayIn(await openApp(site, { signedIn: false }));
  await launcher.waitFor();
  await page.getByRole("button", { name: "Contact support" }).click();
  await root.getByText("a person will get back to you").waitFor();
  await say("Where is my fern?");
  await replies.getByText("Hello, Grace.").waitFor();
  await replies.getByText("A late order").click();
  await replies.getByLabel("Order number").fill("J-1042");
  await replies.getByLabel("What happened?").fill(TYPED);
  await replies.getByRole("button", { name: "Send" }).click();
  await replies.getByText("Your reference is").waitFor();

  const owner = await openApp(server);
  await owner.page.getByRole("button", { name: /\/report/ }).waitFor();
  await owner.page.getByRole("radio", { name: "Assistant" }).click();
  await owner.page.goto("/");
  await owner.say("/remind");
  await owner.sidebar.getByRole("link", { name: /^Assistant Today/ }).waitFor();
  await owner.page.setViewportSize({ width: 1200, height: 400 });
  // A tall reply is shown from its start.
  const top = async (locator) => (await locator.boundingBox()).y;
  await expect.poll(async () => (await top(owner.replies)) - (await top(owner.messages))).toBeGreaterThan(0);
  await owner.page.getByRole("link", { name: /^Home/ }).click();
  const shown = owner.page.getByText("It is **late**");
  expect(await shown.innerText()).toBe(TYPED);
  await owner.page.getByLabel("Our answer").fill("It left today, and arrives on Friday.");
  await owner.button("Reply").click();

  await root.locator("[data-other]").getByText("arrives on Friday").waitFor();
  await button("Yes").click();
  await replies.getByText("Thank you for your patience").waitFor();
});
