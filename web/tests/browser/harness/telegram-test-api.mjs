// For the surface suite, which is in Rust: runs an independent Bot API server on loopback, and prints its URL.

import TelegramServer from "telegram-test-api";

const server = new TelegramServer().webServer.listen(0, "127.0.0.1", () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
