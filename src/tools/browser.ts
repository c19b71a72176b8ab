import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { ignore } from "../contracts/async.js";
import { type ProcessOptions, runProcess } from "../process/start.js";

const CLOSE_TIMEOUT_MS = 5000;

export interface PageRequest {
  url: URL;
  selector?: string;
  waitMs?: number;
  maxBytes: number;
}

/** A page's text once its scripts have run, from a new `agent-browser` session that is kept to the page's host. */
export async function renderPage(
  { url, selector, waitMs, maxBytes }: PageRequest,
  admit: (url: URL) => Promise<unknown>,
  signal: AbortSignal,
): Promise<string> {
  await admit(url);
  // agent-browser takes settings, programs to run among them, from its working directory, so that is an empty one.
  const cwd = await mkdtemp(join(tmpdir(), "troupe-"));
  const session = ["--session", basename(cwd), "--allowed-domains", url.hostname];
  const browse = async (args: string[], options: ProcessOptions = { signal }): Promise<string> => {
    const { code, stdout, stderr } = await runProcess(
      { command: "agent-browser", args: [...session, ...args], cwd },
      options,
    );
    if (code !== 0) throw new Error(`agent-browser could not ${args.join(" ")}: ${(stderr || stdout).trim()}`);
    return stdout.trim();
  };
  try {
    await browse(["open", url.href]);
    if (selector) await browse(["wait", selector]);
    if (waitMs) await browse(["wait", String(waitMs)]);
    const text = await browse(["get", "text", "body"], { signal, maxOutputBytes: maxBytes });
    const reached = new URL(await browse(["get", "url"]));
    if (reached.href !== url.href) await admit(reached);
    return `Rendered ${reached}\n\n${text}`;
  } finally {
    await browse(["close"], { timeoutMs: CLOSE_TIMEOUT_MS }).catch(ignore);
    await rm(cwd, { recursive: true, force: true });
  }
}
