import { holdsKey } from "./secrets";

const PREFIX = "antiphon:";

/** JSON values in the browser's storage. A browser may refuse it or be full, which only costs the convenience. */
class JsonStorage {
  constructor(private readonly area: "localStorage" | "sessionStorage") {}

  get<T>(key: string): T | undefined {
    return this.attempt((storage) => JSON.parse(storage.getItem(PREFIX + key) ?? "null") ?? undefined);
  }

  /** A value that holds a pasted key is not kept. */
  set(key: string, value: unknown): void {
    if (holdsKey(value)) return this.remove(key);
    this.attempt((storage) => storage.setItem(PREFIX + key, JSON.stringify(value)));
  }

  remove(key: string): void {
    this.attempt((storage) => storage.removeItem(PREFIX + key));
  }

  keys(start = ""): string[] {
    const all = this.attempt((storage) => Object.keys(storage)) ?? [];
    return all.filter((key) => key.startsWith(PREFIX + start)).map((key) => key.slice(PREFIX.length));
  }

  private attempt<T>(use: (storage: Storage) => T): T | undefined {
    try {
      return use(globalThis[this.area]);
    } catch {
      return undefined;
    }
  }
}

/** Shared by a browser's tabs, and kept when it closes. */
export const browserStorage = new JsonStorage("localStorage");

/** One tab's own, kept across reloads. */
export const tabStorage = new JsonStorage("sessionStorage");
