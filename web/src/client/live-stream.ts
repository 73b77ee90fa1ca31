import { createParser } from "eventsource-parser";
import type { LiveFrame } from "../generated/protocol";
import { type Api, hasStatus } from "./api";
import { backoff } from "./tasks";

export type LiveStatus = "connecting" | "online" | "offline" | "unauthorized";

/** The server writes a comment every 15 seconds, so a longer silence means that the link is dead. */
const SILENCE_MS = 40_000;

/** One connection to `GET /api/live`, which is reopened until it is closed. */
export class LiveStream {
  private closed = false;
  private request?: AbortController;
  private endPause?: () => void;

  constructor(
    private readonly api: Api,
    /** Gets all that arrived together, since each message to the other tabs has its price. */
    private readonly onFrames: (frames: LiveFrame[]) => void,
    private readonly onStatus: (status: LiveStatus) => void,
  ) {
    void this.run();
  }

  /** Cuts short the pause between two attempts. */
  retryNow(): void {
    this.endPause?.();
  }

  close(): void {
    this.closed = true;
    this.request?.abort();
    this.retryNow();
  }

  private async run(): Promise<void> {
    for (let failures = 0; !this.closed; failures++) {
      const failure = await this.read(() => (failures = 0)).catch((error: unknown) => error);
      if (this.closed) return;
      this.onStatus(hasStatus(failure, 401) ? "unauthorized" : "offline");
      await new Promise<void>((resolve) => {
        this.endPause = resolve;
        setTimeout(resolve, backoff(failures));
      });
    }
  }

  private async read(onOpen: () => void): Promise<void> {
    const request = (this.request = new AbortController());
    const watch = (): number => setTimeout(() => request.abort(), SILENCE_MS);
    let watchdog = watch();
    try {
      const response = await this.api.fetch("/live", { signal: request.signal });
      onOpen();
      this.onStatus("online");
      const frames: LiveFrame[] = [];
      const parser = createParser({ onEvent: ({ data }) => frames.push(JSON.parse(data)) });
      const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(watchdog);
        watchdog = watch();
        parser.feed(chunk.value);
        if (frames.length > 0) this.onFrames(frames.splice(0));
      }
    } finally {
      clearTimeout(watchdog);
      request.abort();
    }
  }
}
