import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { build } from "vite";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

/** Builds the page that holds only a composer, serves it under a strict policy, and starts Chromium. */
export async function startStage() {
  const root = fileURLToPath(new URL("page", import.meta.url));
  const options = { write: false, target: "chrome123", minify: false, modulePreload: false };
  const { output } = await build({ root, configFile: false, logLevel: "error", build: options });
  const files = new Map(output.map((file) => [`/${file.fileName}`, file.code ?? file.source]));
  const server = createServer((request, response) => {
    const type = TYPES[extname(request.url)] ?? "text/plain";
    response.writeHead(200, { "content-type": type, "content-security-policy": "default-src 'self'" });
    response.end(files.get(request.url));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  return {
    browser,
    url: `http://127.0.0.1:${server.address().port}/index.html`,
    async close() {
      await browser.close();
      server.close();
    },
  };
}
