// For the surface suite, which is in Rust: node enter-secret.mjs PORT LABEL VALUE ADDRESS...
// It opens each address in turn, and enters the value on the last page. antiphon.example leads to PORT on loopback.

import { chromium } from "playwright-core";
import { findChromium } from "./chromium.mjs";

const [port, label, value, ...addresses] = process.argv.slice(2);
const names = `MAP antiphon.example 127.0.0.1:${port}, MAP * ~NOTFOUND, EXCLUDE localhost`;
const args = ["--disable-gpu", "--no-proxy-server", `--host-resolver-rules=${names}`];
const browser = await chromium.launch({ executablePath: findChromium(), args });
try {
  const page = await browser.newPage({ viewport: { width: 380, height: 700 } });
  for (const address of addresses) {
    await page.goto(address);
    if (address.includes("#token=")) await page.locator(".ProseMirror").waitFor();
  }
  await page.getByLabel(label).fill(value);
  const isAnswer = (response) => response.request().postData()?.includes(value);
  const [response] = await Promise.all([page.waitForResponse(isAnswer), page.keyboard.press("Enter")]);
  if (!response.ok()) throw new Error(await response.text());
} finally {
  await browser.close();
}
