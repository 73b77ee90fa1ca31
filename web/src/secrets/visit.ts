// The entry page's calls. Its link's token moves from the address bar to the tab's own storage, where it outlasts a
// reload and the trip to an OAuth provider, and where no other browser can have it.

import { Api } from "../client/api";
import { tabStorage } from "../client/storage";
import type { EntryPage, SignInReturn, SignInStart } from "../generated/protocol";

const TOKEN_KEY = "entry-token";
const ENTRY_PATH = "/secret";

const api = new Api();

class Visit {
  constructor(private readonly token: string) {}

  open(): Promise<EntryPage> {
    return api.call("POST", "/secret-entry/open", { token: this.token });
  }

  async enter(values: Record<string, string>): Promise<void> {
    await api.call("POST", "/secret-entry", { token: this.token, values });
  }

  async goToProvider(): Promise<void> {
    const { url } = await api.call<SignInStart>("POST", "/secret-entry/oauth", { token: this.token });
    location.assign(url);
  }

  async finishSignIn(returned: URLSearchParams): Promise<void> {
    const [state, code, iss] = ["state", "code", "iss"].map((name) => returned.get(name) ?? undefined);
    // The provider's own words are not shown, since anyone can put words in a URL.
    if (!state || !code) {
      throw new Error(`The sign-in ${returned.get("error") === "access_denied" ? "was declined" : "failed"}.`);
    }
    await api.call("POST", "/secret-entry/oauth/finish", { token: this.token, state, code, iss } satisfies SignInReturn);
  }
}

export interface Arrival {
  visit: Visit;
  page: EntryPage;
  /** Whether the provider sent the browser back, and the sign-in is complete. */
  connected?: boolean;
  /** Why it is not. */
  problem?: unknown;
}

/** Reads the address, and does what it asks for. */
export async function arrive(): Promise<Arrival> {
  const given = location.pathname === ENTRY_PATH ? location.hash.slice(1) : "";
  const returned = location.pathname === ENTRY_PATH ? undefined : new URLSearchParams(location.search);
  if (given) tabStorage.set(TOKEN_KEY, given);
  const token = given || tabStorage.get<string>(TOKEN_KEY);
  if (!token) throw new Error("This page works only in the tab where its link was opened. Use the link in the chat.");

  const visit = new Visit(token);
  // The address keeps a link that does not work yet, so that it can be opened again after signing in.
  const page = await visit.open();
  history.replaceState(null, "", ENTRY_PATH);
  try {
    if (returned) await visit.finishSignIn(returned);
    // Someone who is signed in as the person asked has just seen the request. Anyone else must read whose it is.
    else if (given && page.signedIn && page.request.oauth) await visit.goToProvider();
    return { visit, page, connected: returned !== undefined };
  } catch (problem) {
    return { visit, page, problem };
  }
}
