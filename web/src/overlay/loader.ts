// `/embed.js`: the only code that runs in the site's page. It draws the launcher, and gives the frame what only this
// page has: tokens, the look, and storage. It may import only types, so that it stays one small classic script.

import type { Area, Grant, Look, Rgb, ToFrame, ToHost } from "./messages";

type Given = string | Grant | null | undefined;

interface Options {
  /** The site's own route, which is sent a POST with the site's cookies. */
  tokenUrl?: string;
  /** Gives a token instead, or nothing when nobody is signed in. */
  token?(): Given | Promise<Given>;
  /** The name of a global function to use as `token`. */
  tokenCallback?: string;
  title?: string;
  theme?: string;
  accent?: string;
  position?: string;
}

const STYLE = `
:host { all: initial !important }
:host::before, :host::after { display: none !important }
button, dialog { position: fixed; inset: auto 20px 20px auto; margin: 0; padding: 0; border: 0; font: 700 12px/20px system-ui, sans-serif }
button { display: grid; place-items: center; width: 56px; height: 56px; border-radius: 50%; overflow: visible; cursor: pointer; box-shadow: 0 4px 16px #0004 }
button:focus-visible { outline: 2px solid #000; outline-offset: 2px; box-shadow: 0 0 0 6px #fff }
button:not(:popover-open), b:empty { display: none }
svg { width: 26px; fill: none; stroke: currentColor; stroke-width: 1.6; stroke-linecap: round; stroke-linejoin: round }
b { position: absolute; top: -3px; right: -3px; min-width: 10px; padding: 0 5px; border-radius: 10px; background: #c62828; color: #fff }
dialog { display: block; visibility: hidden; bottom: 88px; width: 400px; height: min(680px, 100dvh - 108px); max-width: none; max-height: none; overflow: hidden; border-radius: 16px; background: none; box-shadow: 0 0 0 1px #8884, 0 12px 48px #0005 }
dialog:is(:popover-open, [open]) { visibility: visible }
.left { right: auto; left: 20px }
dialog:modal { inset: 0; width: 100%; height: 100dvh; border-radius: 0 }
iframe { display: block; width: 100%; height: 100%; border: 0 }
@media print { button, dialog { display: none !important } }`;

const ICONS = {
  closed:
    "M5 3.5h10A2.5 2.5 0 0 1 17.5 6v6a2.5 2.5 0 0 1-2.5 2.5H9.5L5.5 17.5v-3H5A2.5 2.5 0 0 1 2.5 12V6A2.5 2.5 0 0 1 5 3.5",
  open: "M5 8l5 5 5-5",
};
const TOKEN_TIMEOUT_MS = 15_000;

const script = document.currentScript as HTMLScriptElement;
const server = new URL(script.src).origin;
const storagePrefix = `antiphon@${server}:`;
const OPEN_KEY = "open";

function complain(problem: unknown): void {
  console.error("Antiphon:", problem);
}

/** A page may have no storage, or a full one. That only costs drafts when it is left. */
function withStorage<T>(area: Area, use: (storage: Storage) => T): T | undefined {
  try {
    return use(window[area]);
  } catch {
    return undefined;
  }
}

function store(area: Area, key: string, value: string | null): void {
  withStorage(area, (it) =>
    value === null ? it.removeItem(storagePrefix + key) : it.setItem(storagePrefix + key, value),
  );
}

function stored(area: Area): Record<string, string> {
  const ours = (withStorage(area, Object.entries) ?? []).filter(([key]) => key.startsWith(storagePrefix));
  return Object.fromEntries(ours.map(([key, value]) => [key.slice(storagePrefix.length), value]));
}

async function fetchToken(url: string): Promise<Given> {
  const response = await fetch(url, {
    method: "POST",
    headers: { Accept: "application/json" },
    credentials: "include",
  });
  // A site that wants a sign-in may also redirect to its form.
  if ([204, 401, 403].includes(response.status) || (response.redirected && !isJson(response))) return null;
  if (!response.ok) throw new Error(`${url} answered with status ${response.status}.`);
  // Many servers send JSON as plain text unless they are told otherwise.
  const body = (await response.text()).trim();
  return isJson(response) || body.startsWith("{") ? JSON.parse(body) : body;
}

function isJson(response: Response): boolean {
  return /json/.test(response.headers.get("Content-Type") ?? "");
}

async function grant({ token, tokenCallback, tokenUrl }: Options): Promise<Grant | "nobody"> {
  const ask = token ?? (tokenUrl ? () => fetchToken(tokenUrl) : Reflect.get(window, tokenCallback ?? ""));
  if (typeof ask !== "function") throw new Error("Give the script a data-token-url, or a callback that exists.");
  const late = new Promise((_, reject) => setTimeout(reject, TOKEN_TIMEOUT_MS, new Error("No token came in time.")));
  const given: Given = await Promise.race([ask(), late]);
  if (!given) return "nobody";
  const found = typeof given === "string" ? { token: given } : { token: given.token, expiresIn: given.expiresIn };
  if (!/^[!-~]+$/.test(found.token ?? "")) throw new Error("Expected a token, or the reply of /api/embed-tokens.");
  return found;
}

/** Resolves any CSS colour, the page's variables included. A transparent or invalid one gives nothing. */
function rgbOf(probe: HTMLElement, color: string): Rgb | undefined {
  probe.style.backgroundColor = "";
  probe.style.backgroundColor = `color-mix(in srgb, ${color}, ${color})`;
  const parts = /^color\(srgb (\S+) (\S+) (\S+)\)$/.exec(getComputedStyle(probe).backgroundColor);
  return parts?.slice(1).map((part) => Math.min(1, Math.max(0, Number(part)))) as Rgb | undefined;
}

function lookOf(probe: HTMLElement, { theme, accent }: Options): Look {
  const [body, page] = [getComputedStyle(document.body), getComputedStyle(document.documentElement)];
  const isLight = ([red, green, blue]: Rgb): boolean => 0.3 * red + 0.59 * green + 0.11 * blue > 0.5;
  const background = rgbOf(probe, body.backgroundColor) ?? rgbOf(probe, page.backgroundColor);
  const seemsDark = background ? !isLight(background) : isLight(rgbOf(probe, body.color) ?? [0, 0, 0]);
  return {
    dark: theme === "dark" || (theme !== "light" && seemsDark),
    accent: rgbOf(probe, accent ?? body.accentColor),
  };
}

class Overlay {
  private readonly host = document.createElement("antiphon-chat");
  private readonly launcher = document.createElement("button");
  private readonly badge = document.createElement("b");
  private readonly icon = document.createElementNS("http://www.w3.org/2000/svg", "path");
  private readonly panel = document.createElement("dialog");
  private readonly frame = document.createElement("iframe");
  private readonly probe = document.createElement("i");
  private readonly phone = matchMedia("(width < 480px), (height < 480px)");
  private readonly listening = new AbortController();
  private readonly watcher = new MutationObserver(() => this.sendLook());
  private state = { ready: false, unread: 0 };
  private greeted = false;
  /** It stays open from one of the site's pages to the next, but on a phone that would hide the page. */
  wantsOpen = stored("sessionStorage")[OPEN_KEY] !== undefined && !this.phone.matches;
  private wantsFocus = false;

  constructor(readonly options: Options) {
    if (document.body) this.mount();
    else addEventListener("DOMContentLoaded", () => this.mount(), { signal: this.listening.signal });
  }

  show(open: boolean): void {
    const hadFocus = this.host.shadowRoot?.activeElement === this.frame;
    this.wantsOpen = this.wantsFocus = open;
    store("sessionStorage", OPEN_KEY, open ? "1" : null);
    this.draw();
    if (!open && hadFocus) this.launcher.focus();
  }

  sendLook(): void {
    if (this.greeted) this.post({ kind: "look", look: lookOf(this.probe, this.options) });
  }

  post(message: ToFrame): void {
    if (this.greeted) this.frame.contentWindow?.postMessage(message, server);
  }

  destroy(): void {
    this.listening.abort();
    this.watcher.disconnect();
    this.host.remove();
  }

  private get title(): string {
    return this.options.title || "Chat";
  }

  private mount(): void {
    const { host, launcher, panel, frame } = this;
    // A constructed sheet and no markup, so that a site's content security policy has nothing to refuse.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    const root = host.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    const drawing = document.createElementNS(this.icon.namespaceURI, "svg");
    drawing.setAttribute("viewBox", "0 0 20 20");
    drawing.append(this.icon);
    // The top layer is above every z-index, and no ancestor's transform or overflow reaches it.
    for (const part of [launcher, panel]) {
      part.popover = "manual";
      part.classList.toggle("left", this.options.position === "left");
    }
    launcher.append(drawing, this.badge);
    launcher.setAttribute("aria-haspopup", "dialog");
    panel.setAttribute("aria-label", (frame.title = this.title));
    frame.allow = "clipboard-write";
    frame.src = `${server}/overlay?site=${encodeURIComponent(location.origin)}`;
    panel.append(frame);
    root.append(launcher, panel, this.probe);
    this.listen();
    // Outside the body, it outlasts frameworks that replace the body's content.
    document.documentElement.append(host);
  }

  private listen(): void {
    const on = <E>(target: EventTarget, type: string, listener: (event: E) => void): void =>
      target.addEventListener(type, listener as EventListener, { signal: this.listening.signal });
    on(this.launcher, "click", () => this.show(!this.wantsOpen));
    on<KeyboardEvent>(this.launcher, "keydown", ({ key }) => key === "Escape" && this.show(false));
    on(this.panel, "cancel", () => this.show(false));
    on(this.phone, "change", () => this.draw());
    on<MessageEvent<ToHost>>(window, "message", ({ source, origin, data }) => {
      if (source === this.frame.contentWindow && origin === server) this.receive(data);
    });
    on<StorageEvent>(window, "storage", ({ key, newValue: value, storageArea }) => {
      if (!key?.startsWith(storagePrefix) || storageArea !== localStorage) return;
      this.post({ kind: "stored", key: key.slice(storagePrefix.length), value });
    });
    on(matchMedia("(prefers-color-scheme: dark)"), "change", () => this.sendLook());
    for (const element of [document.documentElement, document.body]) {
      this.watcher.observe(element, { attributes: true });
      on<Event>(element, "transitionend", ({ target }) => target === element && this.sendLook());
    }
    const refused = `The chat did not load. If ${location.origin} is not an allowed site, add it with /config embed.`;
    on(this.frame, "load", () => setTimeout(() => this.greeted || complain(refused), 3000));
  }

  private receive(message: ToHost): void {
    switch (message.kind) {
      case "hello":
        this.greeted = true;
        return this.post({
          kind: "start",
          title: this.title,
          look: lookOf(this.probe, this.options),
          stored: { localStorage: stored("localStorage"), sessionStorage: stored("sessionStorage") },
        });
      case "token-wanted":
        return void grant(this.options)
          .catch((problem: unknown) => (complain(problem), "failed" as const))
          .then((given) => this.post({ kind: "token", grant: given }));
      case "state":
        this.state = message;
        return this.draw();
      case "colors":
        return void Object.assign(this.launcher.style, { background: message.accent, color: message.onAccent });
      case "close":
        return this.show(false);
      case "store":
        return store(message.area, message.key, message.value);
    }
  }

  /** Nothing shows until there is someone to chat as. */
  private draw(): void {
    const { launcher, panel } = this;
    if (!this.host.isConnected) return;
    const { ready, unread } = this.state;
    const open = ready && this.wantsOpen;
    const modal = open && this.phone.matches;
    launcher.togglePopover(ready);
    if (!modal) panel.close();
    if (!panel.open) panel.togglePopover(open && !modal);
    if (modal && !panel.open) panel.showModal();
    launcher.setAttribute("aria-label", unread > 0 ? `${this.title}, ${unread} unread` : this.title);
    launcher.setAttribute("aria-expanded", String(open));
    this.badge.textContent = unread > 0 ? String(unread) : "";
    this.icon.setAttribute("d", open ? ICONS.open : ICONS.closed);
    const focus = open && this.wantsFocus;
    if (focus) this.frame.focus();
    if (open) this.wantsFocus = false;
    this.post({ kind: "shown", open, focus });
  }
}

let overlay: Overlay | undefined;

const controls = {
  start(options: Options = {}): void {
    overlay?.destroy();
    overlay = new Overlay({ ...script.dataset, ...options });
  },
  open: (): void => overlay?.show(true),
  close: (): void => overlay?.show(false),
  toggle: (): void => overlay?.show(!overlay.wantsOpen),
  /** Asks for a token again, as when someone has signed in or out without leaving the page. */
  refresh: (): void => overlay?.post({ kind: "refresh" }),
  setTheme(look: Pick<Options, "theme" | "accent">): void {
    Object.assign(overlay?.options ?? {}, look);
    overlay?.sendLook();
  },
  destroy(): void {
    overlay?.destroy();
    overlay = undefined;
  },
};

// A site that swaps its pages in place may run the tag again.
if (!("Antiphon" in window)) {
  Object.assign(window, { Antiphon: controls });
  if (script.dataset.tokenUrl || script.dataset.tokenCallback) controls.start();
}
