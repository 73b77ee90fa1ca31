import { browserStorage, tabStorage } from "../../src/client/storage";
import { forgetDrafts } from "../../src/composer/drafts";

/** Erases the drafts and unsent messages that this browser keeps. Call it on signing out, after destroying the views. */
export function forgetUnsent(): void {
  forgetDrafts();
  for (const storage of [browserStorage, tabStorage]) for (const key of storage.keys()) storage.remove(key);
}
