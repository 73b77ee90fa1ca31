import { listen } from "./listen";
import { chatIn } from "./page";

const PAGE = `<h1>Juniper &amp; Co</h1><p>Plants, delivered. <a href="/basket">Your basket</a></p>`;

/**
 * A shop that embeds the chat, on `localhost`, which to a browser is another site than the server's `127.0.0.1`.
 * Its page allows no inline script or style. Change `visitor` to sign someone else in to it, or nobody.
 */
export async function startSite(server, { allowed = true, via = server, ...settings } = {}) {
  const { token: key } = await server.call("POST", "/tokens", { name: "Shop" });
  const site = {
    url: "",
    visitor: { externalId: "42", name: "Grace", agents: ["assistant"] },
    attributes: `data-token-url="/chat-token"`,
    css: "",
    script: "",
    tokensGiven: 0,
    down: false,
    ...settings,
  };
  const url = await listen(async (request, response) => {
    const send = (type, body) => response.writeHead(200, { "Content-Type": type }).end(body);
    if (request.url === "/site.css") return send("text/css", site.css);
    if (request.url === "/site.js") return send("text/javascript", site.script);
    if (request.url === "/chat-token") {
      if (site.down || !site.visitor) return response.writeHead(site.down ? 429 : 401).end();
      site.tokensGiven++;
      if (site.visitor.token) return send("text/plain", site.visitor.token);
      const answer = await fetch(`${server.url}/api/embed-tokens`, {
        method: "POST",
        headers: { Authorization: `Bearer ${key}` },
        body: JSON.stringify(site.visitor),
      });
      return send("application/json", await answer.text());
    }
    const policy = `default-src 'self'; script-src 'self' ${via.url}; frame-src ${via.url}`;
    response.setHeader("Content-Security-Policy", `${policy}; require-trusted-types-for 'script'`);
    return send(
      "text/html; charset=utf-8",
      `<!doctype html><html lang="en"><title>Shop</title><meta name="viewport" content="width=device-width">
      <link rel="stylesheet" href="/site.css"><script src="/site.js"></script><main>${PAGE}</main>
      <script src="${via.url}/embed.js" ${site.attributes} async></script>`,
    );
  });
  site.url = url.replace("127.0.0.1", "localhost");
  if (allowed) await server.call("PUT", "/plugins/embed", { config: { origins: site.url } });
  return site;
}

/** Locators for the overlay in a tab that shows the site. */
export function overlayIn({ context, page }) {
  const launcher = page.locator("antiphon-chat > button");
  const chat = chatIn(page.frameLocator("antiphon-chat iframe"));
  return {
    ...chat,
    context,
    page,
    launcher,
    panel: page.locator("antiphon-chat > dialog"),
    frame: () => page.mainFrame().childFrames()[0],
    async open() {
      await launcher.click();
      await chat.composer.waitFor();
    },
  };
}
