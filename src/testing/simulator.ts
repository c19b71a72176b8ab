import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Rates } from "../contracts/price.js";
import { BatchRoutes } from "./batch-routes.js";
import { SimulatedBatches } from "./batches.js";
import { API_KEY, DEFAULTS, formatOf, modelOf, PROVIDERS } from "./defaults.js";
import { CodexLogin } from "./login.js";
import { type Bill, SimulatedModel } from "./model.js";
import { SimulatedService } from "./service.js";
import type {
  LocalRuntime,
  SimulatedBatch,
  SimulatedProvider,
  SimulatedRequest,
  SimulatorOptions,
  WireFormat,
} from "./types.js";

export interface Simulator {
  url: string;
  /** For `createTroupe`. */
  options: {
    provider: (typeof DEFAULTS)[WireFormat]["provider"] | LocalRuntime | SimulatedProvider;
    baseUrl: string;
    model: string;
    llmApiKey: string;
    prices?: Record<string, Rates>;
    /** For `vertex`. */
    project?: string;
    /** In the format `codex`: a login file of its own, and where to refresh it. */
    oauthCredPath?: string;
    oauthTokenUrl?: string;
  };
  requests: SimulatedRequest[];
  batches: readonly SimulatedBatch[];
  /** How often the Codex login was asked to refresh. A refresh token works once. */
  readonly refreshes: number;
  /** The server's own account. A reply that began is billed, whether or not it arrived. */
  bill(): Bill;
  /** Rejects if `respond` ever threw. */
  close(): Promise<void>;
}

/** Starts a model service on a loopback port. */
export async function startSimulator(options: SimulatorOptions): Promise<Simulator> {
  const login = new CodexLogin();
  const simulated = new SimulatedModel(options);
  const batches = new SimulatedBatches(options, simulated);
  const service = new SimulatedService(options, simulated, login, new BatchRoutes(batches));
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    service.handle(request, response).catch(() => response.destroy());
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const format = formatOf(options);
  const model = modelOf(options);
  const { price, runtime, provider, limits } = options;
  const home = format === "codex" ? await mkdtemp(join(tmpdir(), "troupe-login-")) : undefined;
  const oauthCredPath = home && join(home, "auth.json");
  if (oauthCredPath) await writeFile(oauthCredPath, JSON.stringify(login.file(limits?.loginTtlMs)));
  return {
    url,
    options: {
      provider: provider ?? runtime ?? DEFAULTS[format].provider,
      baseUrl: url + (provider ? PROVIDERS[provider] : DEFAULTS[format]).path,
      model,
      llmApiKey: API_KEY,
      // OpenRouter lists its prices itself.
      ...(price && provider !== "openrouter" && { prices: { [model]: price } }),
      ...(provider === "vertex" && { project: "simulated" }),
      ...(oauthCredPath && { oauthCredPath, oauthTokenUrl: `${url}/oauth/token` }),
    },
    requests: simulated.requests,
    batches: batches.all,
    get refreshes(): number {
      return login.refreshes;
    },
    bill: () => ({ ...simulated.bill }),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      batches.close();
      await Promise.all([closed, home && rm(home, { recursive: true, force: true })]);
      if (simulated.scriptErrors.length > 0) throw simulated.scriptErrors[0];
    },
  };
}
