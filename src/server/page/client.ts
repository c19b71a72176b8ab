import { createParser } from "eventsource-parser";
import type { LoggedEvent } from "../../runtime/runs/event-log.js";

const TOKEN_KEY = "troupe-token";

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The token lasts as long as the tab. It is never in a cookie or a URL that is sent, so no other site can use it. */
export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token.replace(/[^!-~]/g, ""));
}

export function hasToken(): boolean {
  return Boolean(sessionStorage.getItem(TOKEN_KEY));
}

export async function call(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { ...init.headers, Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` };
  const response = await fetch(`api/${path}`, { ...init, headers });
  if (response.ok) return response;
  const { error } = (await response.json()) as { error: { message: string } };
  throw new ApiError(response.status, error.message);
}

export async function get<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  return (await call(path, { signal })).json();
}

export async function post<Answer>(path: string, body: object = {}): Promise<Answer> {
  return (await call(path, { method: "POST", body: JSON.stringify(body) })).json();
}

export function runPath(id: string, ...rest: string[]): string {
  return ["runs", id, ...rest].map(encodeURIComponent).join("/");
}

/** Reads a run's events after an id until the stream ends. `EventSource` cannot send the token. */
export async function followEvents(
  id: string,
  afterId: string,
  signal: AbortSignal,
  onEvent: (event: LoggedEvent, eventId: string) => void,
): Promise<void> {
  const { body } = await call(runPath(id, "events"), { signal, headers: { "Last-Event-ID": afterId } });
  const parser = createParser({ onEvent: (message) => onEvent(JSON.parse(message.data), message.id ?? afterId) });
  await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: (text) => parser.feed(text) }));
}
