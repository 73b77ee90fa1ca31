// What the overlay is shown in: a site's page, or a window of its own.

import { Emitter, Store } from "../client/store";
import { applyLook } from "./look";
import type { Area, Grant, ToFrame, ToHost } from "./messages";

export interface Host {
  title: string;
  open: Store<boolean>;
  /** The person has just opened it. */
  focusWanted: Store<boolean>;
  /** Who is signed in may have changed. */
  refreshWanted: Emitter<void>;
  /** Absent where the session cookie is used. */
  askForToken?(): Promise<Extract<ToFrame, { kind: "token" }>["grant"]>;
  /** Absent where the window has its own way to close. */
  close?(): void;
  /** Which conversation is in view. Absent where nothing needs to know. */
  show?(address: string | undefined): void;
  report(state: { ready: boolean; unread: number }): void;
  /** Erases what the browser keeps, unless it is this person's. */
  keepStorageFor(person: string | undefined): void;
}

/** A window such as the desktop app's quick prompt. It has `#token=TOKEN`, or else the app's session. */
export async function ownWindow(): Promise<Host> {
  await import("../app/theme");
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", location.pathname);
  return {
    title: "Antiphon",
    open: new Store(true),
    focusWanted: new Store(true),
    refreshWanted: new Emitter(),
    askForToken: token ? async (): Promise<Grant> => ({ token }) : undefined,
    // The desktop app reads this, and doesn't announce what is in view.
    show: (address) => history.replaceState(null, "", address ? `#${address}` : location.pathname),
    report() {},
    keepStorageFor() {},
  };
}

const PERSON_KEY = "antiphon:person";

async function isRefused(): Promise<boolean> {
  const answer = await fetch(location.href, { method: "HEAD", cache: "no-store" }).catch(() => undefined);
  return answer?.status === 403;
}

/** The page of `site`, which the server lets frame this one and no other. */
export async function framedBy(site: string): Promise<Host> {
  const post = (message: ToHost): void => parent.postMessage(message, site);
  const messages = new Emitter<ToFrame>();
  addEventListener("message", ({ source, origin, data }) => {
    if (source === parent && origin === site) messages.emit(data);
  });
  const ask = <Kind extends ToFrame["kind"]>(question: ToHost, kind: Kind): Promise<Extract<ToFrame, { kind: Kind }>> =>
    new Promise((resolve) => {
      const stop = messages.subscribe((message) => {
        if (message.kind !== kind) return;
        stop();
        resolve(message as Extract<ToFrame, { kind: Kind }>);
      });
      post(question);
    });

  const { title, look, stored } = await ask({ kind: "hello" }, "start");
  const local = lendStorage("localStorage", stored.localStorage, post);
  lendStorage("sessionStorage", stored.sessionStorage, post);
  post({ kind: "colors", ...applyLook(look) });
  let asked = 0;
  const host: Host = {
    title,
    open: new Store(false),
    focusWanted: new Store(false),
    refreshWanted: new Emitter(),
    async askForToken() {
      // The server checked the site when it gave this page, but may have stopped allowing it since.
      if (asked++ > 0 && (await isRefused())) return "nobody";
      return (await ask({ kind: "token-wanted" }, "token")).grant;
    },
    close: () => post({ kind: "close" }),
    report: (state) => post({ kind: "state", ...state }),
    keepStorageFor(person) {
      // A tab's own storage may be from before another tab changed person.
      for (const storage of [localStorage, sessionStorage]) {
        if (storage.getItem(PERSON_KEY) === person) continue;
        for (const key of Object.keys(storage)) storage.removeItem(key);
        if (person) storage.setItem(PERSON_KEY, person);
      }
    },
  };
  messages.subscribe((message) => {
    if (message.kind === "look") post({ kind: "colors", ...applyLook(message.look) });
    if (message.kind === "refresh") host.refreshWanted.emit();
    if (message.kind === "shown") {
      host.open.set(message.open);
      if (message.focus) host.focusWanted.set(true);
    }
    if (message.kind === "stored") {
      if (message.value === null) delete local[message.key];
      else local[message.key] = message.value;
      dispatchEvent(new StorageEvent("storage"));
      // Someone signed in or out in another tab.
      if (message.key === PERSON_KEY) host.refreshWanted.emit();
    }
  });
  return host;
}

/**
 * Browsers deny a frame from another site its own storage, or soon empty it. So the site's storage takes its place,
 * and drafts, unsent messages and what has been seen are kept as they are in the app. Gives the items.
 */
function lendStorage(
  area: Area,
  saved: Record<string, string>,
  post: (message: ToHost) => void,
): Record<string, string> {
  const methods = {
    getItem: (key: string): string | null => (Object.hasOwn(items, key) ? items[key]! : null),
    setItem(key: string, value: string): void {
      items[key] = value;
      post({ kind: "store", area, key, value });
    },
    removeItem(key: string): void {
      if (Object.hasOwn(items, key)) post({ kind: "store", area, key, value: null });
      delete items[key];
    },
  };
  const items: Record<string, string> = Object.assign(Object.create(methods), saved);
  Object.defineProperty(window, area, { value: items });
  return items;
}
