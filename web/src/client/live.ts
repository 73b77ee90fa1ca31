// A browser allows six HTTP/1.1 connections to a host, so its tabs share one live stream. One tab holds it and
// relays its frames. The others ask whether it is still there, and take over when it leaves or stays silent.
//
// - The holder only ever answers, because timers in a hidden tab are throttled and messages are not.
// - Two tabs may hold for a moment, and the later claim wins. That is harmless: each connection opens with `sync`,
//   and views drop frames that they already have.
// - Web Locks would need HTTPS, and a shared worker cannot be loaded by a page that embeds the chat.

import type { LiveFrame } from "../generated/protocol";
import type { Api } from "./api";
import { LiveStream, type LiveStatus } from "./live-stream";
import { Emitter, Store } from "./store";

type TabMessage =
  | { kind: "ask"; visible: boolean }
  | { kind: "held"; claim: number; status: LiveStatus }
  | { kind: "frames"; frames: LiveFrame[] }
  | { kind: "left" };

const ASK_EVERY_MS = 2000;
const PATIENCE_MS = 2000;
const FIRST_PATIENCE_MS = 150;

/** Follows all of one person's entities. */
export class Live {
  readonly frames = new Emitter<LiveFrame>();
  readonly status = new Store<LiveStatus>("connecting");

  private readonly listening = new AbortController();
  private channel?: BroadcastChannel;
  private held?: { stream: LiveStream; claim: number };
  private timer?: number;
  /** The browser denies this frame a channel to its tabs. It then holds a stream only while it is in view. */
  private isolated = false;

  constructor(
    private readonly api: Api,
    private readonly audience: string,
  ) {
    // Outside a browser there are no tabs to share with.
    if (globalThis.document) this.followPage();
    else this.claim();
  }

  private followPage(): void {
    const options = { signal: this.listening.signal };
    addEventListener("pagehide", () => this.leave(), options);
    addEventListener("pageshow", () => this.rejoin(), options);
    document.addEventListener("freeze", () => this.leave(), options);
    document.addEventListener("resume", () => this.rejoin(), options);
    addEventListener("online", () => this.retryNow(), options);
    document.addEventListener("visibilitychange", () => (this.isolated ? this.join() : this.retryNow()), options);
    this.join();
  }

  /** Tries to reconnect at once, if the stream is down. */
  retryNow(): void {
    if (this.held) this.held.stream.retryNow();
    else this.post({ kind: "ask", visible: !globalThis.document?.hidden });
  }

  close(): void {
    this.listening.abort();
    this.leave();
  }

  private join(): void {
    try {
      this.channel = new BroadcastChannel(`antiphon:live:${this.api.baseUrl}:${this.audience}`);
    } catch {
      this.isolated = true;
      if (document.hidden) this.release();
      else if (!this.held) this.claim();
      return;
    }
    this.channel.addEventListener("message", ({ data }) => this.receive(data));
    this.ask(FIRST_PATIENCE_MS);
  }

  private rejoin(): void {
    if (this.channel) return;
    this.join();
    this.frames.emit({ kind: "sync" });
  }

  private leave(): void {
    if (this.held) this.post({ kind: "left" });
    this.release();
    clearTimeout(this.timer);
    this.channel?.close();
    this.channel = undefined;
  }

  private receive(message: TabMessage): void {
    switch (message.kind) {
      case "frames":
        return message.frames.forEach((frame) => this.frames.emit(frame));
      case "ask":
        if (message.visible) this.held?.stream.retryNow();
        return this.announce();
      case "held":
        if (this.held && this.held.claim > message.claim) return this.announce();
        this.release();
        this.status.set(message.status);
        return this.after(ASK_EVERY_MS * (1 + Math.random()), () => this.ask(PATIENCE_MS));
      case "left":
        // The random wait lets one tab claim before the rest do.
        if (!this.held) this.ask(Math.random() * 2 * FIRST_PATIENCE_MS);
    }
  }

  private ask(patience: number): void {
    this.retryNow();
    this.after(patience, () => this.claim());
  }

  private claim(): void {
    const stream = new LiveStream(
      this.api,
      (frames) => {
        const message: TabMessage = { kind: "frames", frames };
        this.post(message);
        this.receive(message);
      },
      (status) => {
        this.status.set(status);
        this.announce();
      },
    );
    this.held = { stream, claim: Date.now() + Math.random() };
    this.announce();
  }

  private release(): void {
    this.held?.stream.close();
    this.held = undefined;
  }

  private announce(): void {
    if (this.held) this.post({ kind: "held", claim: this.held.claim, status: this.status.value });
  }

  private after(ms: number, action: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms);
  }

  private post(message: TabMessage): void {
    this.channel?.postMessage(message);
  }
}
