// What the loader, in the site's page, and the overlay, in its frame, say to each other.

export type Area = "localStorage" | "sessionStorage";

/** Red, green and blue, each from 0 to 1. */
export type Rgb = [number, number, number];

export interface Look {
  dark: boolean;
  accent?: Rgb;
}

export interface Grant {
  token: string;
  /** In seconds. Without it, the token is renewed once the server refuses it. */
  expiresIn?: number;
}

export type ToFrame =
  | { kind: "start"; title: string; look: Look; stored: Record<Area, Record<string, string>> }
  | { kind: "look"; look: Look }
  | { kind: "shown"; open: boolean; focus: boolean }
  /** `nobody` means that nobody is signed in to the site, and `failed` that it could not be asked. */
  | { kind: "token"; grant: Grant | "nobody" | "failed" }
  | { kind: "refresh" }
  /** Another of the site's tabs changed its `localStorage`. */
  | { kind: "stored"; key: string; value: string | null };

export type ToHost =
  | { kind: "hello" }
  | { kind: "token-wanted" }
  | { kind: "state"; ready: boolean; unread: number }
  | { kind: "colors"; accent: string; onAccent: string }
  | { kind: "close" }
  | { kind: "store"; area: Area; key: string; value: string | null };
