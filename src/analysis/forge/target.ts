import { readFile } from "node:fs/promises";
import { z } from "zod";
import { readJson } from "../../contracts/data.js";
import { TroupeError } from "../../contracts/errors.js";
import { withhold } from "../../process/environment.js";

const TOKEN_NAMES = ["GITHUB_TOKEN", "GH_TOKEN"] as const;

/** A pull request, and what it takes to write to it. */
export interface PullRequestTarget {
  apiUrl: string;
  token: string;
  owner: string;
  repo: string;
  number: number;
}

const numbered = z.object({ number: z.number().int().positive() });
const eventSchema = z.object({ pull_request: numbered.optional(), issue: numbered.optional() });

function refuse(message: string): never {
  throw new TroupeError("config", `--comment ${message}`);
}

/**
 * Reads the variables that GitHub Actions sets, and sends nothing. It takes the token out of `env`, so call it before
 * any thread or child starts.
 */
export async function takePullRequestTarget(env: NodeJS.ProcessEnv, pull?: number): Promise<PullRequestTarget> {
  const [token] = TOKEN_NAMES.map((name) => env[name]?.trim()).filter(Boolean);
  if (!token) refuse("needs GITHUB_TOKEN. In a workflow, set it in the step's env to the job's token.");
  withhold(token);
  for (const name of TOKEN_NAMES) delete env[name];
  if (!/^[\x21-\x7e]+$/.test(token)) refuse("cannot use GITHUB_TOKEN: it holds a space or another odd character.");

  const [, owner, repo] = /^([\w.-]+)\/([\w.-]+)$/.exec(env.GITHUB_REPOSITORY?.trim() ?? "") ?? [];
  if (!owner || !repo) refuse("needs GITHUB_REPOSITORY, as OWNER/NAME.");
  const apiUrl = (env.GITHUB_API_URL?.trim() || "https://api.github.com").replace(/\/+$/, "");
  if (!/^https?:\/\//.test(apiUrl) || !URL.canParse(apiUrl))
    refuse("cannot use GITHUB_API_URL: it is no http address.");
  const number = pull ?? (await numberOfEvent(env));
  if (number === undefined || !Number.isInteger(number) || number < 1)
    refuse("found no pull request. Run it on a pull_request event, or give --pull NUMBER.");
  return { apiUrl, token, owner, repo, number };
}

async function numberOfEvent({ GITHUB_EVENT_PATH, GITHUB_REF = "" }: NodeJS.ProcessEnv): Promise<number | undefined> {
  const text = GITHUB_EVENT_PATH ? await readFile(GITHUB_EVENT_PATH, "utf8").catch(() => "") : "";
  const event = readJson(eventSchema, text);
  const fromRef = /^refs\/pull\/(\d+)\//.exec(GITHUB_REF)?.[1];
  return (event?.pull_request ?? event?.issue)?.number ?? (fromRef === undefined ? undefined : Number(fromRef));
}
