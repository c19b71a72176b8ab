import type { Observable } from "rxjs";
import { z } from "zod";
import type { TroupeEvent } from "../../bus/events.js";
import { settingsSchema, validated } from "../../config/settings.js";
import { closeAll, ignore } from "../../contracts/async.js";
import { REASONING_EFFORTS, type ReasoningEffort } from "../../contracts/message.js";
import type { ServiceFacts } from "../../contracts/provider.js";
import type { Usage } from "../../contracts/usage.js";
import { type SkillSummary, summaryOf } from "../../skills/skill.js";
import type { Approval } from "../../supervisor/approvals.js";
import type { AgentOptions } from "../../supervisor/scope.js";
import type { Supervisor } from "../../supervisor/supervisor.js";
import type { Estimate } from "../../swarm/types.js";
import { Isolation } from "../edits/isolation.js";
import { type JobOptions, openJob } from "../job.js";
import { otherFolders } from "../other-folder.js";
import type { BuiltInName, ToolChoice } from "../tools.js";
import { type Diagnostics, diagnosticsOf } from "./diagnostics.js";
import { type Agent, AgentHandle, type ForkOptions, identitySchema } from "./handle.js";
import { type HistoryEntry, historySchema, messageFrom } from "./history.js";
import { type PlanOptions, type PlanRun, type PlanSource, Plans } from "./plan-api.js";

/** A name that is written out must be a built-in's. A `string`, which only the running program knows, may be any. */
type Spelled<Choice> = Choice extends string
  ? string extends Choice
    ? Choice
    : Choice extends BuiltInName
      ? Choice
      : BuiltInName
  : Choice;

export interface SpawnOptions<Choice extends ToolChoice = ToolChoice> extends Omit<ForkOptions, "tools" | "isolate"> {
  system?: string;
  /** Without it the agent has none. */
  tools?: readonly Spelled<Choice>[];
  history?: readonly HistoryEntry[];
  /** The folder that its tools work in. A relative path starts in the Troupe's. */
  workdir?: string;
  /** The most model calls for one message. */
  maxTurns?: number;
  /** The cap on one reply. */
  maxTokens?: number;
  temperature?: number;
  reasoningEffort?: ReasoningEffort;
  /** Agents with ids, to whom its model may pass the conversation. A function may name ones that are spawned later. */
  handoffs?: readonly Agent[] | (() => readonly Agent[]);
  /** What it is for. The models that may pass a conversation to it read this. */
  description?: string;
}

export interface Troupe extends AsyncDisposable {
  readonly events$: Observable<TroupeEvent>;
  /** All that has been used, in a session over all its runs. */
  readonly usage: Usage;
  /** The model service in use, and where its credential came from. */
  readonly provider: ServiceFacts & { name: string; model: string };
  /** The skills that were found, and what was wrong or ignored. */
  readonly skills: { list: readonly SkillSummary[]; warnings: readonly string[] };
  spawn<const Choice extends ToolChoice = ToolChoice>(options?: SpawnOptions<Choice>): Agent;
  /** The session's tool calls that wait for `agent.answer`, oldest first. */
  approvals(): Promise<Approval[]>;
  /** Prices a plan, and calls no model. */
  estimate(plan: PlanSource, options?: PlanOptions): Promise<Estimate>;
  /** Runs a plan in a session of its own, under this Troupe's budget as well as its own. */
  run(plan: PlanSource, options?: PlanOptions): PlanRun;
  /** The provider, the sandbox and the state of the permission rules. */
  diagnostics(): Diagnostics;
  /** Stops every agent, and closes the threads and the session. */
  close(): Promise<void>;
}

const spawnSchema = identitySchema.extend({
  system: z.string().optional(),
  tools: z.array(z.custom<ToolChoice>()).optional(),
  history: historySchema.default([]),
  workdir: z.string().min(1).optional(),
  maxTurns: z.int().positive().optional(),
  maxTokens: z.int().positive().optional(),
  temperature: settingsSchema.shape.temperature,
  reasoningEffort: z.enum(REASONING_EFFORTS).optional(),
  handoffs: z.unknown().optional(),
  description: z.string().optional(),
});

/** A list is checked at once, and what a function gives when the agent first works. */
function targetsIn(handoffs: unknown): AgentOptions["handoffs"] {
  if (handoffs === undefined) return undefined;
  if (typeof handoffs === "function") return () => AgentHandle.targetsOf(handoffs());
  const targets = AgentHandle.targetsOf(handoffs);
  return () => targets;
}

/** Opens the Troupe's job. The supervisor is closed with the Troupe, or at once if that fails. */
export async function openTroupe(supervisor: Supervisor, options: JobOptions): Promise<Troupe> {
  const { name, defaultModel: model, facts } = supervisor.defaultLane.service;
  // The price table loads while the threads boot.
  supervisor.describe().catch(ignore);
  const job = await openJob(supervisor, options).catch(async (error: unknown) => {
    await supervisor.close();
    throw error;
  });
  const plans = new Plans(supervisor, job);
  const isolation = new Isolation(job);
  const scopeIn = otherFolders(job.scope);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= closeAll([() => plans.close(), job.close, () => isolation.close(), () => supervisor.close()]);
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
      const { history, handoffs, workdir: folder, ...rest } = validated(spawnSchema, spawnOptions, "options for spawn");
      const converted = {
        history: history.map(messageFrom),
        handoffs: targetsIn(handoffs),
        scope: folder === undefined ? undefined : scopeIn(folder),
      };
      return new AgentHandle(job.spawn({ ...rest, ...equip(rest), ...converted }), job.skills, isolation);
    },
    approvals: async () => (await job.scope.journal?.approvals.waiting()) ?? [],
    estimate: (plan, planOptions) => plans.estimate(plan, planOptions),
    run: (plan, planOptions) => plans.run(plan, planOptions),
    diagnostics: () => diagnosticsOf(supervisor, job),
    close,
    [Symbol.asyncDispose]: close,
  };
}
