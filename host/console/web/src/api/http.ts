import { t } from "../i18n";
import { emitter } from "../lib/emitter";
import type { Grant, Problem } from "./types";

export const API_ROOT = "/api/v1";

/** Fires whenever the host answers 401. */
export const unauthorized = emitter();

export class ApiError extends Error {
  readonly grants: Grant[];
  /** Otherwise a proxy in front of it has answered. */
  readonly isFromHost: boolean;

  constructor(
    readonly status: number,
    problem: Partial<Problem>,
  ) {
    super(problem.detail || problem.title || t().common.httpStatus(status));
    this.grants = problem.grants ?? [];
    this.isFromHost = Boolean(problem.detail);
  }
}

interface Options {
  /** A `Blob` goes as it is, and anything else as JSON. */
  body?: unknown;
  query?: Record<string, string | number | boolean | null | undefined>;
  signal?: AbortSignal;
}

/** Builds a path whose interpolated parts cannot add segments or a query. */
export function path(literals: TemplateStringsArray, ...parts: string[]): string {
  return String.raw(literals, ...parts.map(encodeURIComponent));
}

export async function send(method: string, route: string, { body, query, signal }: Options = {}): Promise<Response> {
  const url = new URL(API_ROOT + route, location.origin);
  for (const [name, value] of Object.entries(query ?? {})) {
    if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
  }
  const isRaw = body === undefined || body instanceof Blob;
  const content = {
    body: isRaw ? body : JSON.stringify(body),
    headers: { "accept-language": t().locale, ...(isRaw ? {} : { "content-type": "application/json" }) },
  };
  const response = await fetch(url, { method, signal, cache: "no-store", ...content }).catch((cause: unknown) => {
    throw new Error(t().common.unreachable, { cause });
  });
  if (response.ok) return response;

  if (response.status === 401) unauthorized.emit();
  // A proxy in front of the host may answer with something other than JSON.
  const problem = (await response.json().catch(() => null)) as Partial<Problem> | null;
  throw new ApiError(response.status, problem ?? {});
}

export async function json<T>(method: string, route: string, options?: Options): Promise<T> {
  return (await (await send(method, route, options)).json()) as T;
}
