// Who the overlay is signed in as. Tokens live only here, in memory.
//
// A renewed token may be someone else's, because people sign out of a site and in again. So each client's requests
// wait for a token of the person that it was made for, and nothing that one person wrote is sent as the next.

import { Unread } from "../app/unread";
import { Api, ApiError, hasStatus, isTransient } from "../client/api";
import { Client } from "../client/client";
import { ConversationList } from "../client/conversation-list";
import { identityOf, RENEW_AFTER, RenewingApi } from "../client/renewing";
import { Store } from "../client/store";
import { backoff, coalesced, sleep } from "../client/tasks";
import type { Principal } from "../generated/protocol";
import type { Host } from "./host";

export interface SignedIn {
  client: Client;
  list: ConversationList;
  unread: Unread;
}

interface Pass {
  /** Absent where the session cookie is used. */
  token?: string;
  person: Principal;
  renewAt: number;
}

const LONGEST_RETRY_MS = 30_000;

export class OverlaySession {
  readonly state = new Store<SignedIn | "starting" | "signed-out">("starting");

  private pass?: Pass;
  private renewing?: Promise<void>;
  /** Whom the state is for. */
  private identity?: string;
  private readonly settle = coalesced(() => this.untilAnswered(() => this.followPass()));
  private readonly refresh = coalesced(() => this.untilAnswered(() => this.renew()));

  constructor(private readonly host: Host) {
    host.refreshWanted.subscribe(this.refresh);
    void this.refresh();
  }

  private async untilAnswered(attempt: () => Promise<void>): Promise<void> {
    for (let failures = 0; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (!isTransient(error)) console.error("Antiphon:", error);
        // Every visitor's page does this, so a server that is down is soon asked only now and then.
        await sleep(Math.min(backoff(failures) * (failures + 1), LONGEST_RETRY_MS));
      }
    }
  }

  private renew(): Promise<void> {
    this.renewing ??= this.newPass()
      .then((pass) => {
        this.pass = pass;
        void this.settle();
      })
      .finally(() => (this.renewing = undefined));
    return this.renewing;
  }

  private async newPass(): Promise<Pass | undefined> {
    const grant = await this.host.askForToken?.();
    if (grant === "nobody") return undefined;
    if (grant === "failed") throw unavailable();
    const renewAt = Date.now() + (grant?.expiresIn ?? Infinity) * 1000 * RENEW_AFTER;
    try {
      return { token: grant?.token, person: await new Api({ token: () => grant?.token ?? "" }).me(), renewAt };
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      if (grant) console.warn("Antiphon: the token was refused.", error.message);
      return undefined;
    }
  }

  /** Makes the state that of whoever holds the pass. */
  private async followPass(): Promise<void> {
    const person = this.pass?.person;
    const identity = identityOf(person);
    if (identity === this.identity) return;
    const old = this.state.value;
    if (typeof old === "object") for (const part of Object.values(old)) part.close();
    this.identity = undefined;
    this.state.set(person ? "starting" : "signed-out");
    // Views save their drafts as they go, which must come before the storage is emptied.
    await sleep(0);
    this.host.keepStorageFor(person?.id);
    if (person) {
      const client = await Client.connect(new RenewingApi((refused) => this.tokenFor(identity, refused)));
      const list = new ConversationList(client);
      this.state.set({ client, list, unread: new Unread(client, list) });
    }
    this.identity = identity;
  }

  private async tokenFor(identity: string, refused?: string): Promise<string> {
    const { pass } = this;
    if (pass && refused === (pass.token ?? "")) await this.renew();
    // The token may still work if the site can't be reached.
    else if (pass && Date.now() >= pass.renewAt) await this.renew().catch(() => {});
    if (identityOf(this.pass?.person) !== identity) throw unavailable();
    return this.pass?.token ?? "";
  }
}

function unavailable(): ApiError {
  return new ApiError(0, "unreachable", "The site can’t sign you in to the chat just now.");
}
