import type { Survey } from "../source/types.js";
import type { Task } from "../swarm/board.js";
import type { Corpus } from "../swarm/inputs.js";
import { FindingList } from "./finding-list.js";
import type { Outcome } from "./outcome.js";
import { findingTraits } from "./outputs.js";
import type { RunRequest } from "./request.js";
import type { FolderSnapshot } from "./snapshot.js";
import { SourceText } from "./source-text.js";
import { FindingTracker } from "./tracking/tracker.js";
import { type PlacedAlert, placeAlerts } from "./triage/place-alerts.js";
import { withAlerts } from "./triage/plan.js";

/** The findings of one run of a plan: those that it begins with, as a triage does, and those that its tasks report. */
export class PlanFindings {
  readonly tracker: FindingTracker;
  readonly #alerts: PlacedAlert[] | undefined;

  constructor(
    request: RunRequest,
    private readonly survey: Survey,
    snapshot: FolderSnapshot,
  ) {
    this.tracker = new FindingTracker(request, survey.files);
    const source = new SourceText(survey.dir, snapshot.files.keys(), (path) => snapshot.textOf(path));
    this.#alerts = request.scan && placeAlerts(request.scan, survey, source);
  }

  /** The corpus with `repo.alerts`. */
  withAlerts(corpus: Corpus): Corpus {
    const findings = this.#alerts?.flatMap(({ finding }) => finding ?? []) ?? [];
    return withAlerts(corpus, findings, findingTraits(corpus.digests, this.tracker));
  }

  /** A list that holds what the run begins with. */
  newList(): FindingList {
    const list = new FindingList(this.tracker);
    for (const { finding } of this.#alerts ?? []) if (finding) list.add(finding);
    return list;
  }

  outcomeOf(tasks: readonly Task[]): Pick<Outcome, "findings" | "surveyed" | "alerts"> {
    const list = this.newList();
    for (const task of tasks) list.take(task);
    return { findings: list.findings, surveyed: this.survey.files, alerts: this.#alerts };
  }
}
