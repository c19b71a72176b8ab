// What became of an earlier run's findings. A model's silence is not a fix: the code must have changed, and been read.

import { matchFindings, placesOf } from "../identity/same-finding.js";
import { KINDS } from "../kinds.js";
import { wasRead } from "../read-state.js";
import type { Comparison, FileReport, KnownFinding, KnownPlace, RunReport } from "../result.js";
import { knownOf } from "./known.js";

/** What a comparison needs to know of the later run. */
export type LaterRun = Pick<RunReport, "kind" | "model" | "complete" | "files" | "codeDigests">;

/** What only a run can tell, since it has the code at hand and not just its report. */
export interface CodeAtHand {
  exists(file: string): boolean;
  holds(place: KnownPlace): boolean | undefined;
}

type Fate = { state: "fixed" | "stillThere" } | { state: "notLookedAt"; reason: string };

const NO_DIGESTS = "one of the reports does not say what the code was";

/** The files of a later run, and what they say about a finding that it did not report. */
export class LaterCode {
  readonly #files: ReadonlyMap<string, FileReport>;
  readonly #closedFolders: readonly FileReport[];
  #allDigests: ReadonlySet<string> | undefined;

  constructor(
    private readonly run: LaterRun,
    private readonly code?: CodeAtHand,
  ) {
    this.#files = new Map(run.files.map((file) => [file.path, file]));
    this.#closedFolders = run.files.filter(({ path }) => path.endsWith("/"));
  }

  readonly isGone = (file: string): boolean =>
    this.#files.size > 0 && this.#entryOf(file) === undefined && !this.code?.exists(file);

  /** `reported` are the later run's findings that match earlier ones, and `unreported` the other earlier ones. */
  compare(reported: readonly KnownFinding[], unreported: readonly KnownFinding[]): Comparison {
    const comparison: Comparison = { stillThere: reported.map(knownOf), fixed: [], notLookedAt: [] };
    for (const finding of unreported) {
      if (finding.status === "refuted") continue;
      const fates = placesOf(finding).map((place) => this.#fateOf(place));
      // A flaw with several places can be mended at any one of them.
      const fate = fates.find(({ state }) => state === "notLookedAt") ?? fates.find(({ state }) => state === "fixed");
      if (fate?.state === "notLookedAt") comparison.notLookedAt.push({ ...knownOf(finding), reason: fate.reason });
      else comparison[fate?.state ?? "stillThere"].push(knownOf(finding));
    }
    return comparison;
  }

  #entryOf(file: string): FileReport | undefined {
    return this.#files.get(file) ?? this.#closedFolders.find(({ path }) => file.startsWith(path));
  }

  #fateOf(place: KnownPlace): Fate {
    const { source } = place;
    if (!this.#looksFor(source)) return unseen("this kind of run does not look for it");
    if (this.isGone(place.file)) return this.#fateWithoutFile(place);
    const entry = this.#entryOf(place.file);
    if (!entry) return unseen("its file is not among those examined");
    // It is the scanner that read the file, and a triage only reads those with alerts.
    const readByScanner = source === "scanner" && this.run.codeDigests?.[place.file] !== undefined;
    if (!wasRead(entry) && !readByScanner) return unseen(`its file was not read: ${entry.reason}`);

    const [fileDigest, ...bodies] = this.run.codeDigests?.[place.file]?.split(" ") ?? [];
    const { anchor } = place;
    if (anchor && (anchor.file === fileDigest || bodies.includes(anchor.body))) return { state: "stillThere" };
    const isQuoteThere = this.code?.holds(place);
    if (isQuoteThere === false) return { state: "fixed" };
    if (!anchor?.file || fileDigest === undefined) return isQuoteThere ? { state: "stillThere" } : unseen(NO_DIGESTS);
    if (source !== undefined) return { state: "fixed" };
    if (KINDS[this.run.kind].reviewsChange) return unseen("a review only reports what the change brings in");
    if (bodies.length === 0) return unseen(NO_DIGESTS);
    return { state: isQuoteThere && anchor.symbol === "" ? "stillThere" : "fixed" };
  }

  #fateWithoutFile({ anchor }: KnownPlace): Fate {
    this.#allDigests ??= new Set(Object.values(this.run.codeDigests ?? {}).flatMap((digests) => digests.split(" ")));
    const hasMoved = anchor && (this.#allDigests.has(anchor.file) || this.#allDigests.has(anchor.body));
    if (hasMoved) return { state: "stillThere" };
    if (!anchor || !this.run.codeDigests) return unseen(`its file is gone or renamed, and ${NO_DIGESTS}`);
    return this.run.complete ? { state: "fixed" } : unseen("its file is gone or renamed, and the run is incomplete");
  }

  #looksFor(source: KnownFinding["source"]): boolean {
    return source ? KINDS[this.run.kind].looksFor?.includes(source) === true : readsForFlaws(this.run);
  }
}

/** Whether a model goes through the files that the run counts as read. An analysis and autopilot only sample them. */
export function readsForFlaws({ kind, model }: Pick<RunReport, "kind" | "model">): boolean {
  return model !== null && KINDS[kind].looksFor?.includes("model") === true;
}

function unseen(reason: string): Fate {
  return { state: "notLookedAt", reason };
}

/** The findings that stood open when a run ended, those of its own baseline included. */
export function openFindingsOf({
  findings,
  comparison,
}: {
  findings: readonly KnownFinding[];
  comparison?: { stillThere: readonly KnownFinding[]; notLookedAt: readonly KnownFinding[] };
}): KnownFinding[] {
  return [...findings, ...(comparison?.stillThere ?? []), ...(comparison?.notLookedAt ?? [])];
}

/** Two finished runs side by side. What the later one has dismissed is neither new nor fixed. */
export function compareRuns(
  earlier: readonly KnownFinding[],
  later: LaterRun & { findings: readonly KnownFinding[]; dismissed: readonly KnownFinding[] },
): Comparison & { new: KnownFinding[]; dismissed: KnownFinding[] } {
  const code = new LaterCode(later);
  const stands = ({ status }: KnownFinding): boolean => status !== "refuted";
  const open = later.findings.filter(stands);
  const matches = matchFindings([...open, ...later.dismissed], earlier.filter(stands), code.isGone);
  const matched = new Set([...matches.values()].map((match) => match.earlier));
  const reported = open.filter((finding) => matches.has(finding));
  const unreported = earlier.filter((finding) => !matched.has(finding));
  return {
    new: open.filter((finding) => !matches.has(finding)).map(knownOf),
    ...code.compare(reported, unreported),
    dismissed: later.dismissed.map(knownOf),
  };
}
