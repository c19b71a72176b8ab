import { Coverage } from "../../analysis/autopilot/coverage.js";
import { estimateAutopilot } from "../../analysis/autopilot/estimate.js";
import { Notebook } from "../../analysis/autopilot/notebook.js";
import { openingOf } from "../../analysis/autopilot/prompt.js";
import type { Scanner } from "../../analysis/autopilot/scan-tools.js";
import { RepositoryCorpus } from "../../analysis/corpus.js";
import { surveyedFiles } from "../../analysis/file-states.js";
import { KINDS } from "../../analysis/kinds.js";
import type { RunOutcome } from "../../analysis/outcome.js";
import { overviewOf } from "../../analysis/overview.js";
import type { RunRequest, RunRequestInput } from "../../analysis/request.js";
import type { Pricing, RunReport } from "../../analysis/result.js";
import type { TroupeEvent } from "../../bus/events.js";
import type { Settings } from "../../config/settings.js";
import { ignore } from "../../contracts/async.js";
import { TroupeError } from "../../contracts/errors.js";
import type { ToolCall } from "../../contracts/message.js";
import { isReadable, type Survey } from "../../source/index.js";
import type { Session } from "../../store/session.js";
import type { Account } from "../../supervisor/account.js";
import type { SharedResources } from "../../supervisor/scope.js";
import { CODE_TOOLS } from "../../tools/names.js";
import { type ChildOptions, ChildRuns, childRequest, type RunStarter } from "../runs/child-runs.js";
import { autopilotPolicy, equipAutopilot, extensionNames } from "./autopilot-tools.js";
import { soloPhase } from "./solo-phase.js";
import { lookAtFor, NOTHING_TO_PAY } from "./static-work.js";
import { assertHasHalfPrice } from "./tiers.js";
import type { RunContext, Work, WorkContext } from "./work.js";

const AUTOPILOT_TURNS = 200;
/** How much of what is left of the budget one scan may spend, so that the agent can still act on its results. */
const SCAN_SHARE = 0.5;
/** The name of the work, its phase, its agent and that agent's one request. */
const NAME = "autopilot";

/** What the run has to show, however it ends. */
interface AutopilotResults {
  survey: Survey;
  notebook: Notebook;
  coverage: Coverage;
  /** The agent's last word. */
  summary?: string;
}

function isIdle({ files }: Survey, { notice }: WorkContext): boolean {
  if (files.some(isReadable)) return false;
  notice("There is no file that can be read, so no model is called.");
  return true;
}

/** One long-running agent, as a kind of run. */
export class AutopilotWork implements Work {
  readonly name: string = NAME;
  readonly models: Work["models"] = [];
  readonly job: Work["job"];
  readonly #maxTurns: number;

  constructor(
    private readonly request: RunRequest,
    private readonly starter: RunStarter,
    settings: Settings,
    allow: readonly string[] = [],
  ) {
    this.job = { skills: "all", policy: autopilotPolicy(allow, settings) };
    this.#maxTurns = request.maxTurns ?? AUTOPILOT_TURNS;
  }

  async check({ defaultLane }: SharedResources): Promise<void> {
    if (this.request.batch) assertHasHalfPrice(defaultLane, "Autopilot's scans");
  }

  async estimate(context: WorkContext): Promise<Pricing> {
    const { job, model } = context;
    const { survey } = await lookAtFor(this.request, context);
    if (isIdle(survey, context)) return NOTHING_TO_PAY;
    const run = (): never => {
      throw new TroupeError("config", "An estimate runs no scan.");
    };
    const equipment = await equipAutopilot(job, "", await Notebook.open(undefined, ignore), {
      ...this.#scannerBasics(context, survey),
      run,
    });
    const { setup, conversation } = await job.spawn({ ...equipment, model }).wake();
    return estimateAutopilot({
      model: setup.model,
      settings: job.scope.shared.settings,
      budgeted: job.scope.account.capped,
      openingBytes: conversation.head.bytes + Buffer.byteLength(await this.#opening(context, survey)),
      files: survey.files.filter(isReadable).length,
      maxTurns: this.#maxTurns,
    });
  }

  async perform(context: RunContext): Promise<RunOutcome> {
    const { session, workspace } = context.job.scope;
    const { store } = session as Session;
    const { survey } = await lookAtFor(this.request, context);
    const notebook = await Notebook.open(store, context.found);
    const coverage = await Coverage.open(store, workspace);
    if (isIdle(survey, context)) {
      context.begin({ files: survey.files.length, phases: [] });
      return { files: surveyedFiles(survey), findings: notebook.findings };
    }
    context.begin({ files: survey.files.length, phases: [{ id: NAME, tasks: 1 }] });
    const log: AutopilotResults = { survey, notebook, coverage };
    const { stop, phases, timeline } = await soloPhase(context, NAME, (account) =>
      this.#runAgentAndScans(context, account, log),
    );
    const { summary } = log;
    if (summary !== undefined) context.view("master-output.md", summary);
    return {
      stop,
      phases,
      timeline,
      files: coverage.account(survey),
      routes: survey.routes,
      source: overviewOf(survey),
      findings: notebook.findings,
      surveyed: survey.files,
      summary,
      outputs: summary === undefined ? {} : { [NAME]: summary },
    };
  }

  /** The agent, and then the scans left unfinished before a resume. It throws unless all of them are finished. */
  async #runAgentAndScans(context: RunContext, account: Account, log: AutopilotResults): Promise<void> {
    const children = new ChildRuns(this.starter, context, NAME, account);
    const scan = async (request: RunRequestInput, options: ChildOptions): Promise<RunReport> => {
      const report = await children.run(request, options);
      // In `analyze` only the static pass reads every file.
      if (!KINDS[request.kind].mapsSource) log.coverage.noteScan(report.files);
      await log.notebook.adopt([...report.findings, ...(report.dismissed ?? [])]);
      return report;
    };
    const run: Scanner["run"] = (own, { signal, progress }) => {
      const onEvent = (event: TroupeEvent): void => {
        if (event.type === "task-done") progress(`${event.phase}: ${event.label} ${event.state}`);
      };
      return scan(childRequest(this.request, own), { signal, share: SCAN_SHARE, onEvent });
    };
    log.summary = await this.#converse(context, account, log, run).finally(() => children.close());
    for (const request of await children.leftOver()) await scan(request, { signal: context.signal, share: 1 });
    const { session, incomplete } = children.incomplete[0] ?? {};
    if (incomplete) throw new TroupeError(incomplete.kind, `The scan ${session} is incomplete. ${incomplete.message}`);
  }

  /** Carries the agent from wherever the session left it to its last word. */
  async #converse(context: RunContext, account: Account, log: AutopilotResults, run: Scanner["run"]): Promise<string> {
    const { id, job, model, signal, preparation } = context;
    const { survey, notebook, coverage } = log;
    const { store } = job.scope.session as Session;
    const { tools: all, system } = await equipAutopilot(job, id, notebook, {
      ...this.#scannerBasics(context, survey),
      run,
    });

    // A conversation can only go on as it began, whatever has happened to the files and skills since.
    let begun = await store.get<{ system?: string; opening: string; hasCodeTools?: boolean }>(NAME, "begun");
    if (!begun) {
      begun = { system, opening: await this.#opening(context, survey), hasCodeTools: true };
      await notebook.adopt(preparation?.findings ?? []);
      store.put(NAME, "begun", begun);
    }
    const lacking: readonly unknown[] = begun.hasCodeTools ? [] : CODE_TOOLS;
    const tools = all?.filter((tool) => !lacking.includes(tool));

    const onToolResult = (call: ToolCall, text: string): void => coverage.noteResult(call, text);
    const onEvent = ({ type }: TroupeEvent): void => {
      if (type === "turn-done") coverage.noteTurn();
    };
    const agent = job.spawn({ id: NAME, system: begun.system, tools, model, account, maxTurns: this.#maxTurns });
    try {
      return (await agent.send(begun.opening, { key: NAME, signal, onEvent, onToolResult })).text;
    } catch (error) {
      if (!(error instanceof TroupeError && error.kind === "max-turns")) throw error;
      throw new TroupeError(error.kind, `The agent used its ${this.#maxTurns} turns. A resume gives it as many again.`);
    }
  }

  #scannerBasics(context: WorkContext, survey: Survey): Pick<Scanner, "request" | "survey" | "look"> {
    const { request } = this;
    return {
      request,
      survey,
      look: async (include, signal) => (await lookAtFor({ ...request, include }, { ...context, signal })).survey,
    };
  }

  async #opening({ job, model, preparation }: WorkContext, survey: Survey): Promise<string> {
    const { prompt } = this.request;
    const { contextWindow = Number.POSITIVE_INFINITY } = await job.scope.shared.describe({ model });
    return openingOf({
      goal: prompt && job.skills.expand(prompt),
      turns: this.#maxTurns,
      map: String(new RepositoryCorpus({ survey }, contextWindow).value("map")),
      extensions: await extensionNames(job),
      notes: preparation?.notes,
    });
  }
}
