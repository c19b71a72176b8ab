import { join } from "node:path";
import { Bus } from "../bus/bus.js";
import { existingFolder } from "../config/folder.js";
import { closeAll, ignore } from "../contracts/async.js";
import type { AskHandler } from "../contracts/tool.js";
import type { Budget } from "../contracts/usage.js";
import { type GuardOptions, JobGuard } from "../guard/job-guard.js";
import { holdSession } from "../store/session.js";
import { Snapshots } from "../store/snapshots.js";
import { Account } from "../supervisor/account.js";
import { Agent } from "../supervisor/agent.js";
import { AgentRegistry } from "../supervisor/agent-registry.js";
import { JobBatches } from "../supervisor/batches/job-batches.js";
import { assertEnforceable } from "../supervisor/funding.js";
import { Journal } from "../supervisor/journal.js";
import type { AgentOptions, Scope } from "../supervisor/scope.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import { SPILL_FOLDER } from "../supervisor/tool-calls.js";
import { JobProgram } from "./job-program.js";
import { findSkills } from "./skills/find.js";
import type { SkillSources, Skills } from "./skills/skills.js";
import { admitSession } from "./strict/sessions.js";
import { chooseTools, openTools, type ToolChoice } from "./tools.js";
import type { JobTracer } from "./traces/job-tracer.js";
import { openTracer } from "./traces/open.js";

export interface JobOptions extends GuardOptions {
  workdir: string;
  /** Journals to this session, which is made if it is new. */
  session?: string;
  /** Only prices work, so a session in a read-only folder will do. */
  estimates?: boolean;
  budget?: Budget;
  /** What the job's spend also counts against. */
  parentAccount?: Account;
  onAsk?: AskHandler;
  /** For analysis: file tools hide `.env` files and private keys. */
  hideSecrets?: boolean;
  /** Where skills come from. Without it there are none. */
  skills?: SkillSources;
  /** For a review: a repository's skill at a path that the change touches is left out. */
  touched?: (path: string) => boolean;
}

/** The agents that work in one folder, under one budget, one set of rules and at most one session. */
export interface Job {
  scope: Scope;
  guard: JobGuard;
  skills: Skills;
  program: JobProgram;
  tracer: JobTracer | undefined;
  spawn(options?: Omit<AgentOptions, "tools"> & { tools?: readonly ToolChoice[] }): Agent;
  /** Stops the agents, then closes what they used. Throws an `AggregateError` of whatever failed. */
  close(): Promise<void>;
}

export async function openJob(supervisor: Supervisor, options: JobOptions): Promise<Job> {
  const { budget, parentAccount, onAsk, hideSecrets = false } = options;
  const { settings } = supervisor;
  const workdir = await existingFolder(options.workdir);
  const skills = await findSkills(workdir, options.skills, options.touched);
  /** In order of opening. They are closed in reverse. */
  const closers: (() => unknown)[] = [];
  const close = (): Promise<void> => closeAll(closers.splice(0).reverse());
  try {
    const bus = new Bus(supervisor.bus);
    closers.push(() => bus.close());
    const mode = options.estimates ? "look" : "write";
    const session =
      options.session === undefined ? undefined : await holdSession(settings.sessionsDir, options.session, mode);
    closers.push(() => session?.store.close());
    if (session) await admitSession(session, settings.strict);
    const journal = session && (await Journal.open(session.store));
    const batches = session && (await JobBatches.open(session.store, bus, supervisor.clock));
    closers.push(() => batches?.close());
    const account = new Account("job", budget, parentAccount, journal, supervisor.clock);
    if (account.capped) assertEnforceable(account, await supervisor.describe());
    const readable = [...(session ? [join(session.dir, SPILL_FOLDER)] : []), ...skills.readable];
    const workspace = { workdir, readable, hideSecrets, maxResultBytes: settings.maxToolResultBytes };
    const guard = await JobGuard.open({ settings, workspace, bus, sessionId: session?.name }, options);
    closers.push(() => guard.close());
    const tracer = await openTracer(settings, bus);
    const scope: Scope = {
      shared: supervisor,
      workspace,
      guard,
      account,
      bus,
      session,
      journal,
      batches,
      onAsk,
      tracer,
      snapshots: session && new Snapshots(session.store),
    };
    const program = new JobProgram(workdir, settings.workers);
    const { own, close: closeTools } = openTools(scope, program);
    closers.push(closeTools);
    const agents = new AgentRegistry<Agent>(scope);
    closers.push(() => agents.close());
    // Strict mode has no web_fetch, so a list of the usual tools works there too.
    const offered = (choice: ToolChoice): boolean => !settings.strict || choice !== "web_fetch";
    return {
      scope,
      guard,
      program,
      tracer,
      skills: await skills.open(scope, own),
      spawn: ({ tools = [], ...rest } = {}) =>
        Agent.spawn(agents, { ...rest, tools: chooseTools(tools.filter(offered), own) }),
      close,
    };
  } catch (error) {
    await close().catch(ignore);
    throw error;
  }
}
