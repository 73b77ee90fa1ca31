import { request as forward } from "node:http";
import { listen } from "./listen";

/** A way to `server` that a test can watch and break. Pass it to `openApp` in the server's place. */
export async function startNetwork(server) {
  const open = new Set();
  let down = false;
  let loses;

  const url = await listen((request, response) => {
    if (down) return response.destroy();
    const headers = { ...request.headers, host: new URL(server.url).host };
    if (headers.origin) headers.origin = server.url;
    const upstream = forward(
      server.url,
      { path: request.url, method: request.method, headers, agent: false },
      (answer) => {
        if (loses?.test(request.url)) {
          network.lost++;
          return response.destroy();
        }
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on("error", () => response.destroy()).pipe(response);
      },
    );
    open.add(response);
    response.on("close", () => {
      open.delete(response);
      upstream.destroy();
    });
    request.pipe(upstream.on("error", () => response.destroy()));
  });

  const network = {
    url,
    token: server.token,
    /** How many answers `loseAnswers` has dropped. */
    lost: 0,
    liveConnections: () => [...open].filter(({ req }) => req.url === "/api/live").length,
    cut() {
      down = true;
      for (const response of open) response.destroy();
    },
    /** Requests whose URL matches still reach the server, but their answers never come back. */
    loseAnswers(pattern) {
      loses = pattern;
    },
    mend() {
      down = false;
      loses = undefined;
    },
  };
  return network;
}
