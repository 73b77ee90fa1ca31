import { expect, test } from "vitest";
import { expectAccessible, openApp, openTab, startServer } from "./harness";

const pathOf = (link) => link.replace(/^http:\/\/[^/]+/, "");

test("the owner invites, promotes, lets back in and removes someone, all from the chat", async () => {
  const server = await startServer();
  const owner = await openApp(server);
  await owner.say("/invite");
  await owner.page.getByLabel("Who it’s for").fill("Ada");
  await owner.button("Make a link").click();
  const invite = await owner.page.getByLabel("New invite link").inputValue();
  await owner.button("Revoke the invite for Ada").waitFor();

  const preview = await openTab(owner, pathOf(invite));
  await preview.button("Stay as Owner").click();
  await preview.composer.waitFor();

  const ada = await openApp(server, { signedIn: false, path: pathOf(invite) });
  await ada.page.getByText("You are invited as a member.").waitFor();
  expect(ada.page.url()).toBe(`${server.url}/`);
  await expectAccessible(ada.page);
  await ada.page.getByLabel("Your name").fill("Ada <b>Byron</b>");
  await ada.button("Join").click();
  await ada.say("/people");
  await ada.replies.getByText("only for the owner").waitFor();
  await owner.page.getByText("No invites are open.").waitFor();

  const late = await openApp(server, { signedIn: false, path: pathOf(invite) });
  await late.page.getByText("unknown, used, expired or revoked").waitFor();

  await owner.say("/people");
  await owner.page.getByLabel("Role of Ada <b>Byron</b>").selectOption("Admin");
  await ada.sidebar.getByRole("link", { name: "Settings" }).click();
  await ada.page.getByRole("link", { name: "People", exact: true }).waitFor();
  await owner.button("Sign-in link for Ada <b>Byron</b>").click();
  const link = await owner.page.getByLabel("New sign-in link").inputValue();
  await expectAccessible(owner.page);
  await late.page.goto(pathOf(link));
  await late.sidebar.getByText("Ada <b>Byron</b>").waitFor();

  await owner.button("Remove Ada <b>Byron</b>").click();
  await owner.button("Remove").click();
  for (const { page } of [ada, late]) await page.getByText("Sign in to Antiphon").waitFor();

  const events = JSON.stringify(await server.call("GET", `/entities/${owner.address()}/events`));
  for (const token of [invite, link].map((it) => it.split("=")[1])) expect(events + server.output).not.toContain(token);
});

test("an API token is shown once, and Settings shows the same card", async () => {
  const server = await startServer();
  const chat = await openApp(server);
  const settings = await openTab(chat, "/settings/tokens");
  await settings.page.getByText("You have no tokens.").waitFor();
  await chat.say("/tokens");
  await chat.page.getByLabel("What will use it").fill("Backup");
  await chat.button("Make a token").click();
  const headers = { Authorization: `Bearer ${await chat.page.getByLabel("New token for Backup").inputValue()}` };
  const status = async () => (await fetch(`${server.url}/api/me`, { headers })).status;
  expect(await status()).toBe(200);

  await chat.page.reload();
  await chat.button("Revoke Backup").waitFor();
  expect(await chat.page.getByLabel("New token").count()).toBe(0);
  await settings.button("Revoke Backup").click();
  await settings.button("Revoke").click();
  await chat.page.getByText("You have no tokens.").waitFor();
  expect(await status()).toBe(401);
});
