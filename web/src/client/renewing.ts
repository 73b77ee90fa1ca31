import type { Principal } from "../generated/protocol";
import { Api, hasStatus } from "./api";

/** The share of a token's life after which a new one is asked for. */
export const RENEW_AFTER = 0.8;

/** Makes a request again, once, when the server refuses its token. */
export class RenewingApi extends Api {
  constructor(
    private readonly tokenFor: (refused?: string) => Promise<string>,
    baseUrl?: string,
  ) {
    super({ baseUrl });
  }

  override async fetch(path: string, init?: RequestInit): Promise<Response> {
    const fetchWith = (token: string): Promise<Response> =>
      new Api({ baseUrl: this.baseUrl, token: () => token }).fetch(path, init);
    const token = await this.tokenFor();
    return fetchWith(token).catch(async (error: unknown) => {
      if (!hasStatus(error, 401)) throw error;
      return fetchWith(await this.tokenFor(token));
    });
  }
}

/** The same for two tokens if they reach the same conversations. */
export function identityOf(person: Principal | undefined): string {
  return JSON.stringify([person?.id, person?.customer?.agents]);
}
