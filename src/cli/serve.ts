import { once } from "node:events";
import type { Command } from "commander";
import { messageOf } from "../contracts/errors.js";
import { isLoopback } from "../server/access.js";
import { type Server, startServer } from "../server/server.js";
import { NO_MODEL } from "../server/setup.js";
import { interruption, note } from "./exit.js";
import { type ServerBudgetFlags, serverBudgetOf } from "./run-flags.js";
import { settingsFor } from "./settings.js";

export interface ServeOptions extends ServerBudgetFlags {
  port: number;
  host: string;
  root?: string[];
  allowHost?: string[];
  maxRuns: number;
  allowChecks?: boolean;
}

function modelOf({ runs }: Server): string {
  const { provider, model } = runs.status();
  return provider ? `Runs use ${provider}, ${model}.` : NO_MODEL;
}

async function reload(command: Command, server: Server): Promise<void> {
  try {
    await server.runs.reload((await settingsFor(command)).settings);
    note(`Reloaded the settings. ${modelOf(server)}`);
  } catch (error) {
    note(`troupe: The old settings stay. ${messageOf(error)}`);
  }
}

export async function serve(command: Command, options: ServeOptions): Promise<void> {
  const { port, host, maxRuns, allowChecks, root: roots = ["."], allowHost: allowedHosts } = options;
  const token = process.env.TROUPE_SERVER_TOKEN?.trim() || undefined;
  const budget = serverBudgetOf(options);
  const signal = interruption();
  const { settings } = await settingsFor(command);
  const server = await startServer(
    settings,
    { port, host, roots, allowedHosts, token, budget, maxRuns, allowChecks },
    note,
  );

  let reloading = Promise.resolve();
  process.on("SIGHUP", () => {
    reloading = reloading.then(() => reload(command, server));
  });
  note(modelOf(server));
  if (!isLoopback(host))
    note("Other machines can reach this address, and HTTP is not encrypted: put a TLS proxy in front.");
  const made = token ? "" : `Token: ${server.token}\nLive page: ${server.url}/#token=${server.token}\n`;
  process.stdout.write(`Listening on ${server.url}\n${made}`);

  if (!signal.aborted) await once(signal, "abort");
  await reloading;
  await server.close();
}
