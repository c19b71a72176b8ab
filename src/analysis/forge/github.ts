// The few calls to GitHub that a review needs. Every failure is a `TroupeError` with its cause and its cure.

import { setTimeout as sleep } from "node:timers/promises";
import { request as octokitRequest } from "@octokit/request";
import { z } from "zod";
import { type ErrorKind, messageOf, TroupeError } from "../../contracts/errors.js";
import { packageVersion } from "../../contracts/package.js";
import { oneLine } from "../../contracts/text.js";
import { withoutSecrets } from "../../process/environment.js";
import { fetchVia, proxiesFromEnvironment } from "../../providers/network.js";
import type { PullRequestTarget } from "./target.js";

/** A rate limit that lasts longer is reported and not waited for. */
export const MAX_RATE_LIMIT_WAIT_MS = 120_000;
export const MAX_GITHUB_ATTEMPTS = 4;
/** What GitHub advises when a rate limit does not say how long it lasts. */
const DEFAULT_RATE_LIMIT_WAIT_MS = 60_000;
const RETRY_WAIT_MS = 500;
const REQUEST_TIMEOUT_MS = 30_000;
const PAGE_SIZE = 100;
const MAX_PAGES = 100;

const PULL = "/repos/{owner}/{repo}/pulls/{pull_number}";

const author = z.object({ login: z.string().optional(), type: z.string().optional() });
const postSchema = z.object({ id: z.number(), body: z.string().nullish(), user: author.nullish() });
const pullSchema = z.object({ state: z.string(), head: z.object({ sha: z.string() }) });
const fileSchema = z.object({ filename: z.string(), patch: z.string().optional() });

/** A review, or a comment on a line. */
export type Post = z.output<typeof postSchema>;

export interface LineComment {
  path: string;
  /** Only for a range, whose last line is `line`. */
  start_line?: number;
  start_side?: "RIGHT";
  line: number;
  side: "RIGHT";
  body: string;
}

export interface GitHubOptions {
  signal?: AbortSignal;
  /** Waits out a rate limit or a failure. */
  wait?(delayMs: number): Promise<void>;
}

/** What Octokit throws. One with no `response` never reached GitHub. */
const failureSchema = z.object({
  status: z.number(),
  response: z.object({ headers: z.record(z.string(), z.unknown()) }),
});

/** GitHub understood the request and would not take what it held. */
export class RejectedContent extends TroupeError {}

export class PullRequest {
  readonly name: string;
  readonly #request: typeof octokitRequest;

  constructor(
    private readonly target: PullRequestTarget,
    private readonly options: GitHubOptions = {},
  ) {
    const { apiUrl, token, owner, repo, number } = target;
    this.name = `${owner}/${repo}#${number}`;
    const headers = {
      accept: "application/vnd.github+json",
      authorization: `Bearer ${token}`,
      "user-agent": `troupe/${packageVersion()}`,
    };
    this.#request = octokitRequest.defaults({ baseUrl: apiUrl, headers });
  }

  /** The commit at its head. Throws if it is closed. */
  async head(): Promise<string> {
    const { state, head } = this.#read(pullSchema, (await this.#send(`GET ${PULL}`, this.#pull)).data);
    if (state === "open") return head.sha;
    throw new TroupeError("config", `${this.name} is closed. Reopen it, or leave out --comment.`);
  }

  /** Tells the token's own posts from others', whose text proves nothing. A job's token has no user: it is a bot. */
  async ownership(): Promise<(post: Post) => boolean> {
    const self = await this.#send("GET /user", {}).then(
      ({ data }) => this.#read(author, data).login,
      (error: TroupeError) => (error.kind === "auth" || error.kind === "config" ? undefined : Promise.reject(error)),
    );
    return ({ user }) => (self === undefined ? user !== null && user?.type !== "User" : user?.login === self);
  }

  files(): Promise<z.output<typeof fileSchema>[]> {
    return this.#list(`GET ${PULL}/files`, fileSchema);
  }

  reviews(): Promise<Post[]> {
    return this.#list(`GET ${PULL}/reviews`, postSchema);
  }

  comments(): Promise<Post[]> {
    return this.#list(`GET ${PULL}/comments`, postSchema);
  }

  async createReview(commit: string, body: string, comments: readonly LineComment[]): Promise<void> {
    await this.#send(`POST ${PULL}/reviews`, { ...this.#pull, commit_id: commit, event: "COMMENT", body, comments });
  }

  async updateReview(id: number, body: string): Promise<void> {
    await this.#send(`PUT ${PULL}/reviews/{review_id}`, { ...this.#pull, review_id: id, body });
  }

  async updateComment(id: number, body: string): Promise<void> {
    const { owner, repo } = this.target;
    await this.#send("PATCH /repos/{owner}/{repo}/pulls/comments/{comment_id}", { owner, repo, comment_id: id, body });
  }

  get #pull(): object {
    const { owner, repo, number } = this.target;
    return { owner, repo, pull_number: number };
  }

  /** Pages are asked for by number, so that the token goes to no address that a reply names. */
  async #list<Schema extends z.ZodType>(route: string, schema: Schema): Promise<z.output<Schema>[]> {
    const all: z.output<Schema>[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const { data, headers } = await this.#send(route, { ...this.#pull, per_page: PAGE_SIZE, page });
      all.push(...this.#read(z.array(schema), data));
      if (!headers.link?.includes('rel="next"')) return all;
    }
    throw new TroupeError("service", `A list of ${this.name} has more than ${MAX_PAGES} pages.`);
  }

  #read<Schema extends z.ZodType>(schema: Schema, data: unknown): z.output<Schema> {
    const parsed = schema.safeParse(data);
    if (parsed.success) return parsed.data;
    throw new TroupeError(
      "service",
      `${this.#host} does not answer as GitHub's API does. Check GITHUB_API_URL and GITHUB_REPOSITORY.`,
    );
  }

  get #host(): string {
    return new URL(this.target.apiUrl).host;
  }

  async #send(route: string, parameters: object): Promise<{ data: unknown; headers: { link?: string } }> {
    const { signal, wait = (delayMs: number): Promise<void> => sleep(delayMs, undefined, { signal }) } = this.options;
    const fetch = (url: string, init: Parameters<typeof fetchVia>[2]): unknown =>
      fetchVia(proxiesFromEnvironment(), url, init);
    for (let attempt = 1; ; attempt++) {
      const signals = [AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...(signal ? [signal] : [])];
      try {
        return await this.#request(route, { ...parameters, request: { fetch, signal: AbortSignal.any(signals) } });
      } catch (error) {
        signal?.throwIfAborted();
        const failure = failureSchema.safeParse(error).data;
        const limitMs = failure && rateLimitWaitMs(failure);
        // A review that met a server's error may have been posted all the same.
        const mayRepeat = !route.startsWith("POST") && (failure?.status ?? 500) >= 500;
        const delayMs = limitMs ?? (mayRepeat ? RETRY_WAIT_MS * attempt : Number.POSITIVE_INFINITY);
        if (attempt === MAX_GITHUB_ATTEMPTS || delayMs > MAX_RATE_LIMIT_WAIT_MS)
          throw this.#explain(error, failure?.status, limitMs);
        await wait(delayMs);
      }
    }
  }

  #explain(error: unknown, status: number | undefined, limitMs: number | undefined): TroupeError {
    const said = oneLine(withoutSecrets(messageOf(error).replaceAll(this.target.token, "[token]"), "[token]"), 300);
    const failed = (kind: ErrorKind, cause: string, cure: string): TroupeError =>
      new TroupeError(kind, `${cause} (${status ? `${status}: ` : ""}${said}). ${cure}`);
    if (limitMs !== undefined)
      return failed("service", "GitHub's rate limit was reached", `Try again in ${Math.ceil(limitMs / 60_000)} min.`);
    if (status === undefined) return failed("service", `Cannot reach ${this.#host}`, "Check GITHUB_API_URL.");
    if (status === 401) return failed("auth", "GitHub refused the token", "Set GITHUB_TOKEN to one that is valid.");
    if (status === 403) {
      const cure = 'Give the job "pull-requests: write". The token of a pull request from a fork can only read.';
      return failed("auth", `The token may not write to ${this.name}`, cure);
    }
    if (status === 404) {
      const cure = "Check GITHUB_REPOSITORY and the number, and that the token can see the repository.";
      return failed("config", `GitHub has no ${this.name}`, cure);
    }
    if (status === 422) return new RejectedContent("service", `GitHub rejected the review (422: ${said}).`);
    return failed("service", "GitHub failed", "Try again later.");
  }
}

/** Nothing if the failure is no rate limit. */
function rateLimitWaitMs({ status, response: { headers } }: z.output<typeof failureSchema>): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const retryAfter = Number(headers["retry-after"]);
  if (retryAfter >= 0) return retryAfter * 1000;
  const resetAtMs = Number(headers["x-ratelimit-reset"]) * 1000;
  if (headers["x-ratelimit-remaining"] === "0" && resetAtMs > 0) return Math.max(resetAtMs - Date.now(), 1000);
  return status === 429 ? DEFAULT_RATE_LIMIT_WAIT_MS : undefined;
}
