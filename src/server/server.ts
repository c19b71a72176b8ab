import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { z } from "zod";
import { existingFolder } from "../config/folder.js";
import { budgetSchema, type Settings, validated } from "../config/settings.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { assertLoopback } from "../runtime/strict/endpoint.js";
import { isWildcard, ownHosts, Roots, urlHost } from "./access.js";
import { buildApp } from "./app.js";
import { Metrics } from "./metrics.js";
import { Runs } from "./runs.js";
import { SharedSupervisor } from "./setup.js";

/** When the server stops, readers have this long to take a run's last events. */
const DRAIN_MS = 250;

const optionsSchema = z.strictObject({
  port: z.number().int().min(0).max(65_535),
  host: z.string().min(1),
  allowedHosts: z.array(z.string().min(1)).default([]),
  roots: z.array(z.string().min(1)).min(1),
  token: z
    .string()
    .regex(/^[!-~]+$/, "A token must be ASCII with no spaces")
    .default(() => randomBytes(24).toString("base64url")),
  /** Over all runs, for as long as the server is up. */
  budget: budgetSchema.default({}),
  maxRuns: z.number().int().positive(),
  allowChecks: z.boolean().optional(),
});

export type ServerOptions = z.input<typeof optionsSchema>;

export interface Server {
  url: string;
  token: string;
  runs: Runs;
  /** Stops the runs, which can be resumed, and then the server. */
  close(): Promise<void>;
}

/** `log` gets a line for each run that starts or ends. */
export async function startServer(
  settings: Settings,
  options: ServerOptions,
  log: (line: string) => void,
): Promise<Server> {
  const { port, host, allowedHosts, token, budget, maxRuns, allowChecks, ...rest } = validated(
    optionsSchema,
    options,
    "server options",
  );
  if (settings.strict) await assertLoopback(`http://${urlHost(host)}`);
  const roots = new Roots(await Promise.all(rest.roots.map(existingFolder)));
  const metrics = new Metrics();
  const runs = new Runs(await SharedSupervisor.open(settings, budget), {
    roots,
    budget,
    maxRuns,
    allowChecks,
    metrics,
    log,
  });
  const app = buildApp(runs, metrics, { token, hosts: ownHosts(host, allowedHosts), roots });
  // Replacing the global Request and Response would change them for the providers too.
  const http = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  try {
    await once(http.listen(port, host), "listening");
  } catch (error) {
    await runs.close();
    throw new TroupeError(
      "config",
      `Cannot listen on ${host}, port ${port}: ${messageOf(error)}. Try another --port or --host.`,
    );
  }
  return {
    url: `http://${isWildcard(host) ? "localhost" : urlHost(host)}:${(http.address() as AddressInfo).port}`,
    token,
    runs,
    async close() {
      const closed = new Promise((resolve) => http.close(resolve));
      await runs.close();
      const timer = setTimeout(() => http.closeAllConnections(), DRAIN_MS);
      await closed;
      clearTimeout(timer);
    },
  };
}
