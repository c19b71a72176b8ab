import type { CodePlace } from "../source/context/program.js";
import type { Task } from "../swarm/board.js";
import type { Corpus, ListTraits } from "../swarm/inputs.js";
import { leadsOfChange } from "./changed-lines.js";
import { claimItems } from "./claims.js";
import { FindingList } from "./finding-list.js";
import type { RunOutcome } from "./outcome.js";
import { type ClaimsOf, findingTraits } from "./outputs.js";
import type { Repository } from "./repository.js";
import type { RunRequest } from "./request.js";
import type { Finding } from "./result.js";
import type { FolderSnapshot } from "./snapshot.js";
import { SourceText } from "./source-text.js";
import { staticFindings } from "./static-findings.js";
import { FindingTracker } from "./tracking/tracker.js";
import { type PlacedAlert, placeAlerts } from "./triage/place-alerts.js";
import { withAlerts } from "./triage/plan.js";

export interface FindingSources {
  repository: Repository;
  snapshot: FolderSnapshot;
  /** Each file's digest, by path. */
  digests: ReadonlyMap<string, string>;
  /** Whether the static pass's leads are among the run's findings. */
  withLeads: boolean;
}

/** The findings of one run of a plan: the leads or alerts that it begins with, and those that its tasks report. */
export class PlanFindings {
  readonly tracker: FindingTracker;
  readonly #repository: Repository;
  readonly #traits: ListTraits<Finding>;
  readonly #alerts: PlacedAlert[] | undefined;
  /** Each goes to a verifier with the findings of the task that reads the line `at`. */
  readonly #leads: { finding: Finding; at: CodePlace }[];

  constructor(request: RunRequest, { repository, snapshot, digests, withLeads }: FindingSources) {
    const { survey } = repository;
    this.#repository = repository;
    this.tracker = new FindingTracker(request, survey.files);
    this.#traits = findingTraits(digests, this.tracker);
    const source = new SourceText(survey.dir, snapshot.files.keys(), (path) => snapshot.textOf(path));
    this.#alerts = request.scan && placeAlerts(request.scan, survey, source);
    this.#leads = withLeads ? leadsOf(repository) : [];
    // A flaw's identity is that of its first report, which must not depend on which finder answers first.
    for (const { finding } of this.#leads) this.tracker.verificationKey(finding);
  }

  readonly claimsOf: ClaimsOf = (findings, { files, holds }) => {
    const leads = this.#leads.filter(({ at }) => holds?.(at) ?? files?.includes(at.file) ?? true);
    return claimItems([...findings, ...leads.map(({ finding }) => finding)], this.#traits, this.#repository.survey);
  };

  /** The corpus with `repo.alerts`. */
  withAlerts(corpus: Corpus): Corpus {
    const findings = this.#alerts?.flatMap(({ finding }) => finding ?? []) ?? [];
    return withAlerts(corpus, claimItems(findings, this.#traits, this.#repository.survey));
  }

  /** A list that holds what the run begins with. */
  newList(): FindingList {
    const list = new FindingList(this.tracker);
    for (const { finding } of [...(this.#alerts ?? []), ...this.#leads]) if (finding) list.add(finding);
    return list;
  }

  outcomeOf(tasks: readonly Task[]): Pick<RunOutcome, "findings" | "surveyed" | "alerts"> {
    const list = this.newList();
    for (const task of tasks) list.take(task);
    list.mergeDuplicates(tasks);
    return { findings: list.findings, surveyed: this.#repository.survey.files, alerts: this.#alerts };
  }
}

/** In a review, only those that the change has a part in. */
function leadsOf({ survey, change }: Repository): { finding: Finding; at: CodePlace }[] {
  const chosen = change ? leadsOfChange(change, survey) : survey.leads.map((lead) => ({ lead, at: lead }));
  const findings = staticFindings(
    survey,
    chosen.map(({ lead }) => lead),
  );
  return chosen.map(({ at }, index) => ({ finding: findings[index] as Finding, at }));
}
