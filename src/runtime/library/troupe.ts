import type { Observable } from "rxjs";
import { z } from "zod";
import type { TroupeEvent } from "../../bus/events.js";
import { budgetSchema, type SettingsInput, settingsSchema, validated } from "../../config/settings.js";
import { closeAll, ignore } from "../../contracts/async.js";
import type { Codec, TokenEstimator } from "../../contracts/codec.js";
import type { ModuleRef, Provider, ServiceFacts } from "../../contracts/provider.js";
import type { AskHandler } from "../../contracts/tool.js";
import type { Budget, Usage } from "../../contracts/usage.js";
import { type SkillSummary, summaryOf } from "../../skills/skill.js";
import { startStoreThread } from "../../store/thread.js";
import type { Estimate } from "../../swarm/types.js";
import { openJob } from "../job.js";
import type { SkillSources } from "../skills/skills.js";
import { startSupervisor } from "../start.js";
import type { ToolChoice } from "../tools.js";
import { type Diagnostics, diagnosticsOf } from "./diagnostics.js";
import { type Agent, AgentHandle, type ForkOptions, identitySchema } from "./handle.js";
import { type HistoryEntry, historySchema, messageFrom } from "./history.js";
import { type PlanOptions, type PlanRun, type PlanSource, Plans } from "./plan-api.js";

export interface TroupeOptions extends Omit<SettingsInput, "provider" | "codec"> {
  provider?: SettingsInput["provider"] | Provider | ModuleRef;
  codec?: SettingsInput["codec"] | Codec | ModuleRef;
  /** Counts tokens exactly, so that a conversation is compacted neither early nor late. */
  tokenEstimator?: TokenEstimator | ModuleRef;
  /** A settings file to read, which is trusted. The other options override it. */
  config?: string;
  /** The folder that tools work in. Defaults to the current one. */
  workdir?: string;
  budget?: Budget;
  /** Journals to disk under this name, so that work can be resumed. Without it nothing is written. */
  session?: string;
  /** Answers approvals and questions. Without it they are denied at once. */
  onAsk?: AskHandler;
  /** `true` finds the skills that chat would. Paths name skills, or folders of them, and trust them. */
  skills?: boolean | string | readonly string[];
}

export interface SpawnOptions extends Omit<ForkOptions, "tools"> {
  system?: string;
  /** Without it the agent has none. */
  tools?: readonly ToolChoice[];
  history?: readonly HistoryEntry[];
}

export interface Troupe extends AsyncDisposable {
  readonly events$: Observable<TroupeEvent>;
  /** All that has been used, in a session over all its runs. */
  readonly usage: Usage;
  /** The model service in use, and where its credential came from. */
  readonly provider: ServiceFacts & { name: string; model: string };
  /** The skills that were found, and what was wrong or ignored. */
  readonly skills: { list: readonly SkillSummary[]; warnings: readonly string[] };
  spawn(options?: SpawnOptions): Agent;
  /** Prices a plan, and calls no model. */
  estimate(plan: PlanSource, options?: PlanOptions): Promise<Estimate>;
  /** Runs a plan in a session of its own, under this Troupe's budget as well as its own. */
  run(plan: PlanSource, options?: PlanOptions): PlanRun;
  /** The provider, the sandbox and the state of the permission rules. */
  diagnostics(): Diagnostics;
  /** Stops every agent, and closes the threads and the session. */
  close(): Promise<void>;
}

/** The options that are about the job, and are not settings. */
export const jobShape = {
  workdir: z.string().default("."),
  budget: budgetSchema.optional(),
  session: z.string().optional(),
  skills: z
    .union([z.boolean(), z.string().min(1), z.array(z.string().min(1))])
    .default(false)
    .transform((given): SkillSources | undefined => (given === true ? "project" : given ? [given].flat() : undefined)),
  onAsk: z.custom<AskHandler>((value) => typeof value === "function", "Expected a function").optional(),
};

const optionsSchema = settingsSchema.extend(jobShape);

const spawnSchema = identitySchema.extend({
  system: z.string().optional(),
  tools: z.array(z.custom<ToolChoice>()).optional(),
  history: historySchema.default([]),
});

/** The options laid over the settings file that they name. As in a file, an empty setting is unset. */
async function withConfig({ config, ...options }: TroupeOptions): Promise<TroupeOptions> {
  const given = Object.fromEntries(
    Object.entries(options).filter(([key, value]) => value !== undefined && (value !== "" || key in jobShape)),
  );
  if (config === undefined) return given;
  const { settingsIn } = await import("../../config/load.js");
  return { ...(await settingsIn(validated(z.string(), config, "config"))), ...given };
}

export async function createTroupe(given: TroupeOptions = {}): Promise<Troupe> {
  const { tokenEstimator, ...options } = await withConfig(given);
  const provider = typeof options.provider === "object" ? options.provider : undefined;
  const codec = typeof options.codec === "object" ? options.codec : undefined;
  const { workdir, budget, session, onAsk, skills, ...settings } = validated(
    optionsSchema,
    { ...options, ...(provider && { provider: undefined }), ...(codec && { codec: undefined }) },
    "options",
  );
  if (session !== undefined) startStoreThread();
  const supervisor = await startSupervisor(settings, { provider, codec, tokenEstimator });
  const { name, defaultModel: model, facts } = supervisor.defaultLane.service;
  // The price table loads while the threads boot.
  supervisor.describe().catch(ignore);
  const job = await openJob(supervisor, { workdir, budget, session, onAsk, skills }).catch(async (error: unknown) => {
    await supervisor.close();
    throw error;
  });
  const plans = new Plans(supervisor, job);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= closeAll([() => plans.close(), job.close, () => supervisor.close()]);
    return closing;
  };
  const equip = await job.skills.prepare().catch(async (error: unknown) => {
    await close().catch(ignore);
    throw error;
  });
  return {
    events$: supervisor.bus.events$,
    provider: { name, model, ...facts },
    skills: { list: job.skills.list.map(summaryOf), warnings: job.skills.warnings },
    get usage(): Usage {
      return job.scope.account.spent.usage;
    },
    spawn(spawnOptions = {}) {
      const { history, ...rest } = validated(spawnSchema, spawnOptions, "options for spawn");
      return new AgentHandle(job.spawn({ ...rest, ...equip(rest), history: history.map(messageFrom) }), job.skills);
    },
    estimate: (plan, planOptions) => plans.estimate(plan, planOptions),
    run: (plan, planOptions) => plans.run(plan, planOptions),
    diagnostics: () => diagnosticsOf(supervisor, job),
    close,
    [Symbol.asyncDispose]: close,
  };
}
