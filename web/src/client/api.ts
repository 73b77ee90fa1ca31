import type {
  Accepted,
  EntityInfo,
  EntityList,
  EntityTypeList,
  ErrorBody,
  FileRef,
  InboxPatch,
  LogEvent,
  Principal,
  Problem,
  ProfilePatch,
  QuestionList,
  ScheduleList,
  SendRequest,
  Submission,
  TimelinePage,
} from "../generated/protocol";

/** An entity's `type/id`. */
export type Address = string;

export interface ApiOptions {
  /** Where the server is. The default is the page's own origin. */
  baseUrl?: string;
  /** Gives the bearer token for each request. Without it the session cookie is used. */
  token?: () => string | Promise<string>;
  /** Called when the server says that the caller is not signed in. */
  onUnauthorized?: () => void;
}

/** A refusal, or with status 0 a request that got no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly details: Problem[] = [],
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Whether the same request may work if it is simply made again. */
export function isTransient(error: unknown): boolean {
  const limited = error instanceof ApiError && error.code === "rate_limited";
  return limited || hasStatus(error, 0, 408, 502, 503, 504);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** One plain read of an event log. */
export interface EventBatch {
  events: LogEvent[];
  offset: string;
  upToDate: boolean;
}

interface PageQuery {
  limit?: number;
  before?: string;
}

const REQUEST_TIMEOUT_MS = 30_000;

/** The HTTP API. Every method rejects with an {@link ApiError}. */
export class Api {
  readonly baseUrl: string;

  constructor(private readonly options: ApiOptions = {}) {
    this.baseUrl = options.baseUrl?.replace(/\/+$/, "") ?? "";
  }

  /** Fetches a path under `/api` with the caller's credentials. */
  async fetch(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = new Headers(init.headers);
    const token = await this.options.token?.();
    if (token) headers.set("Authorization", `Bearer ${token}`);
    const response = await fetch(`${this.baseUrl}/api${path}`, {
      cache: "no-store",
      credentials: token ? "omit" : "same-origin",
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      ...init,
      headers,
    }).catch(unreachable);
    if (response.ok) return response;
    if (response.status === 401) this.options.onUnauthorized?.();
    // A proxy in front of the server answers in its own format.
    const body: Partial<ErrorBody> | null = await response.json().catch(() => null);
    const message = body?.error?.message ?? `The server answered with status ${response.status}.`;
    throw new ApiError(response.status, body?.error?.code ?? "http", message, body?.error?.details);
  }

  /** Calls a JSON route under `/api`. */
  async call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const content =
      body === undefined ? {} : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
    const response = await this.fetch(path, { method, ...content });
    const text = await response.text().catch(unreachable);
    return (text ? JSON.parse(text) : undefined) as T;
  }

  signIn(token: string, name?: string): Promise<Principal> {
    return this.call("POST", "/session", { token, name });
  }

  signOut(): Promise<void> {
    return this.call("DELETE", "/session");
  }

  me(): Promise<Principal> {
    return this.call("GET", "/me");
  }

  updateMe(patch: ProfilePatch): Promise<Principal> {
    return this.call("PATCH", "/me", patch);
  }

  entityTypes(): Promise<EntityTypeList> {
    return this.call("GET", "/entity-types");
  }

  entities(page: PageQuery = {}): Promise<EntityList> {
    return this.call("GET", `/entities${query(page)}`);
  }

  questions(): Promise<QuestionList> {
    return this.call("GET", "/questions");
  }

  schedules(): Promise<ScheduleList> {
    return this.call("GET", "/schedules");
  }

  entity(address: Address): Promise<EntityInfo> {
    return this.call("GET", entityPath(address));
  }

  create(address: Address): Promise<unknown> {
    return this.call("PUT", entityPath(address), {});
  }

  rename(address: Address, title: string): Promise<unknown> {
    return this.call("PATCH", entityPath(address), { title });
  }

  delete(address: Address): Promise<unknown> {
    return this.call("DELETE", entityPath(address));
  }

  timeline(address: Address, page: PageQuery = {}): Promise<TimelinePage> {
    return this.call("GET", entityPath(address, "timeline") + query(page));
  }

  async events(address: Address, offset: string): Promise<EventBatch> {
    const response = await this.fetch(entityPath(address, "events") + query({ offset }));
    return {
      events: await response.json().catch(unreachable),
      offset: response.headers.get("Stream-Next-Offset") ?? offset,
      upToDate: response.headers.get("Stream-Up-To-Date") === "true",
    };
  }

  send(address: Address, request: SendRequest): Promise<Accepted> {
    return this.call("POST", entityPath(address, "send"), request);
  }

  editQueued(address: Address, key: string, patch: InboxPatch): Promise<unknown> {
    return this.call("PATCH", entityPath(address, "inbox", key), patch);
  }

  removeContext(address: Address, id: string): Promise<unknown> {
    return this.call("DELETE", entityPath(address, "context", id));
  }

  unqueue(address: Address, key: string): Promise<unknown> {
    return this.call("DELETE", entityPath(address, "inbox", key));
  }

  interrupt(address: Address): Promise<unknown> {
    return this.call("POST", entityPath(address, "interrupt"));
  }

  answer(address: Address, key: string, submission: Submission): Promise<Accepted> {
    return this.call("POST", entityPath(address, "interactions", key, "answer"), submission);
  }

  cancelQuestion(address: Address, key: string): Promise<unknown> {
    return this.call("POST", entityPath(address, "interactions", key, "cancel"));
  }

  async upload(file: File): Promise<FileRef> {
    const response = await this.fetch(`/uploads${query({ name: file.name })}`, {
      method: "POST",
      body: file,
      headers: { "Content-Type": file.type || "application/octet-stream" },
      signal: null,
    });
    return response.json().catch(unreachable);
  }
}

export function addressOf(entity: Pick<EntityInfo, "type" | "id">): Address {
  return `${entity.type}/${entity.id}`;
}

/** The path of an entity, or of something under it, relative to `/api`. */
export function entityPath(address: Address, ...rest: string[]): string {
  return `/entities/${[...address.split("/"), ...rest].map(encodeURIComponent).join("/")}`;
}

function query(parameters: object): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

function unreachable(): never {
  throw new ApiError(0, "unreachable", "The server can’t be reached.");
}
