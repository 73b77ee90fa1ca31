import { KEY_PATTERN } from "../generated/protocol.ts";

const KEY = new RegExp(KEY_PATTERN);

/** The codes with which the server refuses text that holds a secret. Only `pasted_key` can be overruled. */
const REFUSALS = ["pasted_key", "pasted_secret", "secret_argument"] as const;

export type SecretRefusal = (typeof REFUSALS)[number];

export function secretRefusalOf(error: unknown): SecretRefusal | undefined {
  return error instanceof Error && "code" in error ? REFUSALS.find((code) => code === error.code) : undefined;
}

/** The first thing in `text` that is shaped like a well-known key. */
export function findKey(text: string): string | undefined {
  return KEY.exec(text)?.[0];
}

/** Whether any text in a JSON value holds a key. The browser keeps such a value in memory alone. */
export function holdsKey(value: unknown): boolean {
  if (typeof value === "string") return KEY.test(value);
  return typeof value === "object" && value !== null && Object.values(value).some(holdsKey);
}
