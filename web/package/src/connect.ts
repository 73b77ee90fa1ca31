import { Api, ApiError, hasStatus, messageOf } from "../../src/client/api";
import { Client } from "../../src/client/client";
import { identityOf, RENEW_AFTER, RenewingApi } from "../../src/client/renewing";

/** A bearer token, or what `POST /api/embed-tokens` answers. */
export type Token = string | { token: string; expiresIn?: number };

type TokenSource = () => Token | Promise<Token>;

export interface ConnectOptions {
  /** Where the server is, such as `https://chat.example.com`. The default is the page's own origin. */
  url?: string;
  /** A function is called again before its token expires, and if that is refused. The default is the session cookie. */
  token?: Token | TokenSource;
}

interface Pass {
  token: string;
  identity: string;
  renewAt: number;
}

/** Signs in, and follows the person's conversations until the client is closed. */
export async function connect({ url = "", token }: ConnectOptions = {}): Promise<Client> {
  if (url ? !/^https?:\/\//i.test(url) : !globalThis.document) {
    throw new TypeError("`url` must be the server’s address, such as https://chat.example.com.");
  }
  const api =
    typeof token === "function"
      ? new RenewingApi(await renewing(url, token), url)
      : new Api({ baseUrl: url, token: () => (token ? textOf(token) : "") });
  return Client.connect(api).catch((error: unknown) => Promise.reject(explained(url, error)));
}

/** Keeps a token current. People sign out of a site and in again, so a new one is used only if it is the same person's. */
async function renewing(baseUrl: string, source: TokenSource): Promise<(refused?: string) => Promise<string>> {
  const newPass = async (): Promise<Pass> => {
    const given = await source();
    const token = textOf(given);
    const life = (typeof given === "string" ? undefined : given.expiresIn) ?? Infinity;
    const renewAt = Date.now() + life * 1000 * RENEW_AFTER;
    return { token, renewAt, identity: identityOf(await new Api({ baseUrl, token: () => token }).me()) };
  };
  let pass = await newPass().catch((error: unknown) => Promise.reject(explained(baseUrl, error)));
  let renewal: Promise<void> | undefined;

  const renew = async (): Promise<void> => {
    // As a lost connection, so that messages wait for the site to come back.
    const next = await newPass().catch((error: unknown) => {
      throw error instanceof ApiError ? error : new ApiError(0, "unreachable", `No new token: ${messageOf(error)}`);
    });
    if (next.identity !== pass.identity) {
      throw new ApiError(401, "other_person", "The new token is for someone else, or other agents. Connect again.");
    }
    pass = next;
  };
  const renewOnce = (): Promise<void> => (renewal ??= renew().finally(() => (renewal = undefined)));

  return async (refused) => {
    if (refused === pass.token) await renewOnce();
    // The token may still work if the site can't be reached.
    else if (Date.now() >= pass.renewAt) await renewOnce().catch((error) => hasStatus(error, 0) || Promise.reject(error));
    return pass.token;
  };
}

function textOf(given: Token): string {
  const token: unknown = typeof given === "string" ? given : given?.token;
  if (typeof token !== "string" || !token.trim()) throw new TypeError("`token` must give text, or `{ token }`.");
  return token.trim();
}

/** A browser hides from a page that its site was refused. */
function explained(url: string, error: unknown): unknown {
  if (!hasStatus(error, 0) || !url) return error;
  const site = globalThis.document && `, or it doesn’t allow ${location.origin}. The owner allows a site with /config embed`;
  return new ApiError(0, error.code, `${url} can’t be reached${site ?? ""}.`);
}
