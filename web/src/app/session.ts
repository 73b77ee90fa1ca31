import { Api, hasStatus, isTransient, messageOf } from "../client/api";
import { Client } from "../client/client";
import { browserStorage, tabStorage } from "../client/storage";
import { Store } from "../client/store";
import { backoff, coalesced, sleep } from "../client/tasks";
import { forgetDrafts } from "../composer";
import { THEME_KEY } from "./theme";

export type SessionState =
  | { status: "starting" | "unreachable" }
  | { status: "signed-out"; problem?: string }
  | { status: "signed-in"; client: Client };

/** Who this browser is signed in as. */
export class Session {
  readonly state = new Store<SessionState>({ status: "starting" });

  /** An invite that waits for the new person's name. */
  readonly invite = new Store<{ token: string; welcome: string } | undefined>(undefined);

  private readonly api = new Api({ onUnauthorized: () => this.end() });
  /** Tells the other tabs that the cookie has changed. */
  private readonly tabs = new BroadcastChannel("antiphon:session");
  private readonly check = coalesced(() => this.checkUntilAnswered());
  private token?: string;

  constructor() {
    this.tabs.addEventListener("message", () => void this.check());
    addEventListener("hashchange", () => this.takeToken() && this.check());
    this.takeToken();
    void this.check();
  }

  /** Takes a whole sign-in link, or just its token. */
  signIn(pasted: string): Promise<void> {
    this.token = tokenIn(pasted) ?? pasted.trim();
    return this.check();
  }

  /** Spends the invite. */
  async join(name: string): Promise<void> {
    await new Api().signIn(this.invite.value!.token, name);
    this.tabs.postMessage("changed");
    await this.check();
    this.invite.set(undefined);
  }

  async signOut(): Promise<void> {
    await this.api.signOut();
    this.end();
    forgetDrafts();
    for (const storage of [browserStorage, tabStorage]) {
      for (const key of storage.keys()) if (key !== THEME_KEY) storage.remove(key);
    }
    this.tabs.postMessage("changed");
  }

  /** Moves a token out of the address bar, so that it is in no bookmark, screenshot or step back. */
  private takeToken(): boolean {
    const token = tokenIn(location.hash);
    if (token === undefined) return false;
    this.token = token;
    history.replaceState(null, "", location.pathname + location.search);
    return true;
  }

  private async checkUntilAnswered(): Promise<void> {
    let problem: string | undefined;
    for (let failures = 0; ; failures++) {
      try {
        problem ??= await this.spendToken();
        return this.begin(await Client.connect(this.api));
      } catch (error) {
        if (!isTransient(error)) return this.end(hasStatus(error, 401) ? problem : messageOf(error));
        if (this.state.value.status !== "signed-in") this.state.set({ status: "unreachable" });
        await sleep(backoff(failures));
      }
    }
  }

  /** Gives the reason if the token is refused. That leaves a session that the browser already has as it is. */
  private async spendToken(): Promise<string | undefined> {
    if (this.token === undefined) return undefined;
    let problem: string | undefined;
    try {
      await new Api().signIn(this.token);
      this.tabs.postMessage("changed");
    } catch (error) {
      if (isTransient(error)) throw error;
      if (hasStatus(error, 422)) this.invite.set({ token: this.token, welcome: error.message });
      else problem = messageOf(error);
    }
    this.token = undefined;
    return problem;
  }

  private begin(client: Client): void {
    const current = this.state.value;
    if (current.status === "signed-in") {
      if (current.client.me.value.id === client.me.value.id) return client.close();
      current.client.close();
    }
    client.live.status.subscribe((status) => status === "unauthorized" && this.end());
    this.state.set({ status: "signed-in", client });
  }

  private end(problem?: string): void {
    const current = this.state.value;
    if (current.status === "signed-in") current.client.close();
    this.state.set({ status: "signed-out", problem });
  }
}

function tokenIn(link: string): string | undefined {
  // Read as a query, a `+` in the token would become a space.
  const fragment = link.split("#")[1]?.trim().replaceAll("+", "%2B");
  return new URLSearchParams(fragment).get("token") ?? undefined;
}
