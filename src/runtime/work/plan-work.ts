import { withNotes } from "../../analysis/autopilot/preparation.js";
import { droppedAtOrAbove, droppedNotice, droppedStop } from "../../analysis/checked.js";
import { verifiesClaims } from "../../analysis/claims.js";
import { RepositoryCorpus } from "../../analysis/corpus.js";
import { costShares, spentShares } from "../../analysis/cost-shares.js";
import { accountFor, unreadCode } from "../../analysis/file-states.js";
import { withDiffs } from "../../analysis/finding-diffs.js";
import { withFixTargets } from "../../analysis/fix/items.js";
import { KeptMap } from "../../analysis/kept-map.js";
import { KeptShards } from "../../analysis/kept-shards.js";
import { isQuestion, KINDS } from "../../analysis/kinds.js";
import { SecretMask } from "../../analysis/masking.js";
import type { RunOutcome } from "../../analysis/outcome.js";
import { overviewOf } from "../../analysis/overview.js";
import { PlanFindings } from "../../analysis/plan-findings.js";
import { ANALYST_SYSTEM_PROMPT, planOf, vocabularyOf } from "../../analysis/plans.js";
import { rowCountOf } from "../../analysis/report/sections/inputs.js";
import { type Repository, snapshotOf } from "../../analysis/repository.js";
import type { RunRequest } from "../../analysis/request.js";
import type { Pricing } from "../../analysis/result.js";
import type { FolderSnapshot } from "../../analysis/snapshot.js";
import { saveEdits } from "../../analysis/stored.js";
import { contextText, dismissalReasons, withContext } from "../../analysis/threat-model.js";
import { triageMethod, withMethod } from "../../analysis/verdict.js";
import type { ModelChoice } from "../../config/services.js";
import { ignore } from "../../contracts/async.js";
import { messageOf, TroupeError } from "../../contracts/errors.js";
import type { ModelInfo } from "../../contracts/provider.js";
import { APPLICATION_ROLES, type Role, rolesOf } from "../../contracts/role.js";
import type { InputCopies } from "../../rows/copies.js";
import { isReadable } from "../../source/index.js";
import type { SharedResources } from "../../supervisor/scope.js";
import type { Task } from "../../swarm/board.js";
import { coverageOf } from "../../swarm/coverage.js";
import { estimatePlan } from "../../swarm/estimate.js";
import { Experience } from "../../swarm/experience.js";
import type { MemoryOptions } from "../../swarm/memory.js";
import { movePhases, placePhases } from "../../swarm/placement.js";
import { type Plan, readPlan } from "../../swarm/plan.js";
import { ReuseStore } from "../../swarm/reuse.js";
import { Swarm, type SwarmResult } from "../../swarm/run.js";
import { withoutSkipped } from "../../swarm/skipping.js";
import type { TaskError } from "../../swarm/types.js";
import { editingFor } from "../edits/plan-editing.js";
import { assertFallbacksExist } from "./fallback.js";
import { withSharedOpenings } from "./openings.js";
import { planExecutor } from "./plan-executor.js";
import { defaultToolsOf } from "./profiles.js";
import { DATA_SYSTEM_PROMPT, inputReportsOf, rowShapesOf, saveRowOf, withRows } from "./row-inputs.js";
import { lookAtFor, NOTHING_TO_PAY } from "./static-work.js";
import { withTiers } from "./tiers.js";
import type { RunContext, Work, WorkContext } from "./work.js";

const NOTHING_AUDITED: TaskError = {
  kind: "storage",
  message: "Nothing was audited: no file could be read. Check the folder, --include, --exclude and --read.",
  needsNewRun: true,
};
/** How long a run that was interrupted may take to price its rest. */
const HURRIED_PRICING_MS = 1000;

type PlanParts = MemoryOptions & { plan: Plan; experience: Experience; findings: PlanFindings };

/** The work of every kind of run that is a plan. `stored` is the YAML that a resumed session began with. */
export async function planWork(request: RunRequest, stored?: string, copies?: InputCopies): Promise<Work> {
  const { text, name } = await planOf(request);
  try {
    return new PlanWork(request, stored ?? text, name, copies);
  } catch (error) {
    if (!isQuestion(request.kind) || !(error instanceof TroupeError)) throw error;
    // The user never saw the plan that a query becomes, so its lines would mean nothing.
    throw new TroupeError(error.kind, error.message.replace(/^query:\d+:/gm, "In the query:"));
  }
}

/** For the command that continues a run. Nothing if the rest cannot be priced, as when a file has gone. */
function priceRest(parts: PlanParts, context: RunContext): Promise<Pricing | undefined> {
  const { shared, account, session } = context.job.scope;
  const signal = context.signal.aborted ? AbortSignal.timeout(HURRIED_PRICING_MS) : context.signal;
  const options = { session: session?.store, settings: shared.settings, notice: ignore, signal, account };
  return estimatePlan({ ...parts, ...options }).catch(() => undefined);
}

class PlanWork implements Work {
  readonly name: string;
  readonly models: ModelChoice[];
  readonly budget: Work["budget"];
  readonly runsCommands: boolean;
  readonly inputs: Work["inputs"];
  /** False for a question or a plan over rows that takes nothing from the folder, and so need not wait for a survey. */
  readonly #needsSurvey: boolean;
  /** For a plan that is about rows alone: the tools that its phases ask for, since it has none by default. */
  readonly #toolsForRows?: readonly string[];
  readonly job: Work["job"] = { skills: "all" };
  /** What its phases name after `repo.`. */
  readonly #repoNames: ReadonlySet<string>;
  readonly #roles?: Role[];
  /** Whether the static pass's leads are among its findings. */
  readonly #takesLeads: boolean;

  constructor(
    private readonly request: RunRequest,
    readonly plan: string,
    private readonly planName: string,
    private readonly copies: InputCopies | undefined,
  ) {
    const { name, budget, phases, written, check } = this.#read(new Map());
    this.#roles = written.read && rolesOf([...APPLICATION_ROLES, ...[written.read].flat()]);
    this.name = name;
    this.budget = budget;
    this.runsCommands = check !== undefined || phases.some((phase) => phase.check);
    this.models = phases.flatMap(({ service, model }) => ((service ?? model) === undefined ? [] : { service, model }));
    this.#takesLeads = verifiesClaims(phases) || this.#mapsSource;
    const parts = phases.flatMap(({ prompt, each }) => [...prompt, each ?? ""]);
    this.#repoNames = new Set(
      parts.flatMap((part) => (typeof part !== "string" && part.root === "repo" ? part.name : [])),
    );
    this.inputs = copies && inputReportsOf(copies, phases);
    const citesFiles = phases.some(({ written }) => written.edits || typeof written.output === "string");
    this.#needsSurvey = this.#repoNames.size > 0 || (copies ? citesFiles : !isQuestion(request.kind));
    if (copies && !this.#needsSurvey) this.#toolsForRows = phases.flatMap(({ written }) => written.tools ?? []);
  }

  get #mapsSource(): boolean {
    return KINDS[this.request.kind].mapsSource === true;
  }

  async check(shared: SharedResources): Promise<void> {
    assertFallbacksExist(shared.settings);
    await withTiers(this.#read(new Map()), this.request.batch, shared);
  }

  async estimate(context: WorkContext): Promise<Pricing> {
    const { shared, account, session } = context.job.scope;
    const { settings } = shared;
    const repository = await this.#look(context);
    if (this.#idle(repository, context)) return NOTHING_TO_PAY;
    const parts = await this.#assemble(context, repository, "look");
    const opening = ReuseStore.exists(settings.reuseDir) ? ReuseStore.open(settings.reuseDir, "look") : undefined;
    // A fresh run takes no answer from the store, and so does not need it to be readable.
    const reuse = await (parts.fresh ? opening?.catch(() => undefined) : opening);
    const { notice, signal } = context;
    try {
      await parts.experience.recall(parts, reuse);
      const { taskCosts, ...pricing } = await estimatePlan({
        ...parts,
        reuse,
        session: session?.store,
        settings,
        notice,
        signal,
        account,
      });
      const { survey, change } = repository;
      const files = change?.files.size ?? survey.files.filter(isReadable).length;
      return { ...pricing, files, ...costShares(taskCosts, survey.files, pricing.expected.usd !== null) };
    } finally {
      await reuse?.close();
    }
  }

  async perform(context: RunContext): Promise<RunOutcome> {
    const { id, job, signal, notice } = context;
    const { shared, account, bus, session } = job.scope;
    const repository = await this.#look(context);
    const files = repository.survey.files.length;
    if (this.#idle(repository, context)) {
      context.begin({ files, phases: [] });
      return this.#idleOutcome(repository);
    }
    const parts = await this.#assemble(context, repository, "use");
    const { plan } = parts;
    const editing = await editingFor(parts, this.request, repository.survey, context);
    let halt: TaskError | undefined;
    const reuse = await ReuseStore.open(shared.settings.reuseDir, "use").catch((error: unknown): undefined => {
      // To go on without it could mean paying twice, which only the user may decide.
      if (parts.fresh) notice(messageOf(error));
      else halt = { kind: "storage", message: messageOf(error) };
    });
    const live = parts.findings.newList();
    const briefings: string[] = [];
    const mask = new SecretMask(repository.survey.secrets);
    const saveRow = (task: Task): unknown => session && saveRowOf(task, session.store, (value) => mask.data(value));
    try {
      await parts.experience.recall(parts, reuse);
      const swarm = new Swarm({
        ...parts,
        ...editing?.equip(parts.executor),
        id,
        account,
        bus,
        signal,
        notice,
        halt,
        reuse,
        session: session?.store,
        onTask(task) {
          saveRow(task);
          for (const finding of live.take(task)) if (parts.findings.tracker.isNew(finding)) context.found(finding);
          if (!task.phase.briefs || task.ending?.text === undefined) return;
          briefings.push(`# ${task.phase.id}\n\n${task.ending.text}\n`);
          context.view("master-output.md", briefings.join("\n"));
        },
      });
      context.view("swarm-plan.json", JSON.stringify(plan.written, null, 2));
      context.begin({ files, rows: this.inputs && rowCountOf(this), phases: swarm.outline() });
      for (const lead of live.findings)
        if (lead.source === "static" && parts.findings.tracker.isNew(lead)) context.found(lead);
      const result = await swarm.run();
      // Merging the patches may have changed how their tasks ended.
      if (editing) result.tasks.forEach(saveRow);
      parts.experience.store(reuse);
      const dropped = droppedNotice(result.tasks);
      if (dropped) notice(dropped);
      if (!result.stop) await reuse?.prune().catch(ignore);
      const outcome = { ...this.#outcomeOf(result, plan, repository), ...parts.findings.outcomeOf(result.tasks) };
      outcome.findings &&= await withDiffs(outcome.findings, repository);
      if (outcome.summary !== undefined) briefings.push(`# ${plan.written.phases.at(-1)?.id}\n\n${outcome.summary}\n`);
      context.view("master-output.md", briefings.join("\n"));
      if (editing?.edits && session) saveEdits(session.store, editing.edits);
      return { ...outcome, edits: editing?.edits, rest: result.stop && (await priceRest(parts, context)) };
    } finally {
      await editing?.close();
      await reuse?.close().catch(ignore);
      if (reuse?.failure) notice(`Later runs cannot reuse all of this one. ${reuse.failure.message}`);
    }
  }

  #read(
    digests: ReadonlyMap<string, string>,
    snapshot?: FolderSnapshot,
    findings?: PlanFindings,
    defaultTools?: readonly string[],
  ): Plan {
    const vocabulary = vocabularyOf(this.request, digests, snapshot, findings);
    const plan = readPlan(this.plan, this.planName, { ...vocabulary, inputs: rowShapesOf(this.copies), defaultTools });
    return movePhases(plan, this.request.phases);
  }

  async #look(context: WorkContext): Promise<Repository> {
    const { request } = this;
    if (!this.#needsSurvey)
      return {
        survey: {
          dir: request.dir,
          files: [],
          routes: [],
          functions: [],
          leads: [],
          secrets: [],
          notices: [],
          parses: { fresh: 0, cached: 0 },
        },
      };
    const withFileDiffs = ["diff", "shards", "files"].some((name) => this.#repoNames.has(name));
    const withReach = ["changes", "hunks"].some((name) => this.#repoNames.has(name));
    const repository = await lookAtFor(request, context, { read: this.#roles, withFileDiffs, withReach });
    context.job.program.pin(repository.survey);
    return repository;
  }

  /** Whether there is nothing to examine, which the user is then told. */
  #idle({ survey, change, fileDiffs }: Repository, { notice }: WorkContext): boolean {
    const needsFiles = KINDS[this.request.kind].withoutFiles !== undefined;
    const changed = this.#repoNames.has("changes") ? change?.files : (fileDiffs ?? change?.files);
    const idle = changed ? changed.size === 0 : needsFiles && !survey.files.some(isReadable);
    if (idle) notice(`There is no ${changed ? "changed " : ""}file that can be read, so no model is called.`);
    return idle;
  }

  /** Whether some task is meant to read each file. */
  #sweeps(): boolean {
    const { phases } = this.#read(new Map());
    return (
      this.#mapsSource ||
      phases.some(({ each }) => each?.root === "repo" && !["routes", "alerts", "findings"].includes(each.name))
    );
  }

  #idleOutcome(repository: Repository): RunOutcome {
    const files = accountFor(repository, new Map(), this.#sweeps());
    const isEmptyAudit = KINDS[this.request.kind].withoutFiles === "incomplete" && !repository.change;
    const stop = isEmptyAudit ? NOTHING_AUDITED : unreadCode(files, repository.change);
    return { files, routes: repository.survey.routes, surveyed: repository.survey.files, stop };
  }

  async #assemble(
    { job, model, signal, preparation, notice }: WorkContext,
    repository: Repository,
    purpose: "use" | "look",
  ): Promise<PlanParts> {
    const { shared } = job.scope;
    const describe = (choice: ModelChoice): Promise<ModelInfo> =>
      shared.describe(choice.service === undefined ? { model: choice.model ?? model } : choice);
    const models = await Promise.all([{}, ...this.models].map(describe));
    const window = Math.min(...models.map(({ contextWindow = Number.POSITIVE_INFINITY }) => contextWindow));
    const store = job.scope.session?.store;
    const kept = { shards: await KeptShards.open(store, purpose), map: await KeptMap.open(store, purpose) };
    const corpus = new RepositoryCorpus(repository, window, kept);
    const snapshot = snapshotOf(repository, (paths) => job.guard.visible(paths, "read_file"));
    const findings = new PlanFindings(this.request, {
      repository,
      snapshot,
      digests: corpus.digests,
      withLeads: this.#takesLeads,
    });
    const takesContext = this.#repoNames.has("context");
    const context = takesContext ? await contextText(this.request, repository.survey, notice) : "";
    const reasons = takesContext ? dismissalReasons(this.request, repository.survey) : undefined;
    const method = this.#repoNames.has("triage") ? await triageMethod(store, purpose) : "";
    const read = this.#read(corpus.digests, snapshot, findings, this.#toolsForRows ?? (await defaultToolsOf(store)));
    const needed = withMethod(withoutSkipped(read, corpus), method);
    const placed = await placePhases(withContext(needed, context), describe, notice);
    const plan = await withTiers(placed, this.request.batch, shared);
    const usualSystem = this.#toolsForRows ? DATA_SYSTEM_PROMPT : ANALYST_SYSTEM_PROMPT;
    const system = shared.settings.systemPrompt ?? plan.written.system ?? usualSystem;
    const prepared = withNotes(withSharedOpenings(planExecutor(job, system, signal, notice)), preparation?.notes);
    const executor = withNotes(prepared, reasons, { advise: true });
    const { fresh, failOn } = this.request;
    const mustAskAgain = (dropped: unknown): boolean => droppedAtOrAbove(dropped, failOn).length > 0;
    return {
      plan,
      experience: new Experience(plan),
      findings,
      corpus: withRows(
        withFixTargets(findings.withAlerts(corpus), this.request.findings ?? [], snapshot, notice),
        this.copies,
      ),
      snapshot,
      model,
      executor,
      fresh,
      mustAskAgain,
    };
  }

  #outcomeOf({ tasks, ...result }: SwarmResult, plan: Plan, repository: Repository): RunOutcome {
    const { survey } = repository;
    // The tasks of `analyze` speak of the whole repository, so each of them answers for every file.
    const everything = this.#mapsSource ? survey.files.filter(isReadable).map(({ path }) => path) : undefined;
    const files = accountFor(repository, coverageOf(tasks, everything), this.#sweeps());
    const unread = unreadCode(files, repository.change);
    const stop = result.stop ?? droppedStop(tasks, this.request.failOn);
    const last = plan.written.phases.at(-1);
    const summary = last && !last.each && !last.output ? result.outputs[last.id] : undefined;
    return {
      ...result,
      // Both are told, since going on mends only the first.
      stop: stop && unread ? { ...stop, message: `${stop.message} ${unread.message}` } : (stop ?? unread),
      files,
      ...spentShares(tasks, survey.files),
      routes: survey.routes,
      source: survey.files.length > 0 ? overviewOf(survey) : undefined,
      summary: typeof summary === "string" ? summary : undefined,
    };
  }
}
