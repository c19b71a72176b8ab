import { existsSync } from "node:fs";
import { join } from "node:path";
import { addTo } from "../../contracts/data.js";
import type { SourceFile } from "../../source/types.js";
import { sortFindings } from "../findings.js";
import { CodeIndex } from "../identity/code-index.js";
import { idsOf, withDistinctFingerprints } from "../identity/ids.js";
import { distinctFindings } from "../identity/merge.js";
import { matchFindings, placesOf, sameFinding } from "../identity/same-finding.js";
import { wasRead } from "../read-state.js";
import type { RunRequest } from "../request.js";
import type { Finding, KnownFinding, ReportedFinding, RunReport } from "../result.js";
import { LaterCode, type LaterRun, readsForFlaws } from "./comparison.js";
import { isDismissed, matchDismissals } from "./dismissals.js";

type TrackedRequest = Pick<RunRequest, "dir" | "baseline" | "refuted" | "baselineFindings" | "dismissals">;

export type TrackedFindings = Pick<RunReport, "findings" | "dismissed" | "baselined" | "comparison" | "codeDigests">;

/** Holds one run's findings against its baseline and its project's dismissals. */
export class FindingTracker {
  readonly code: CodeIndex;
  readonly #fingerprints: ReadonlySet<string>;
  /** The distinct findings met so far, by file. A finding that needs no verifier has no key. */
  readonly #met = new Map<string, { finding: Finding; key: string | undefined }[]>();
  /** The baseline entries and dismissals that are used up. Each excuses only one finding from being verified. */
  readonly #spent = new Set<unknown>();
  readonly #exists = new Map<string, boolean>();
  #earlier: KnownFinding[] | undefined;

  constructor(
    private readonly request: TrackedRequest,
    files: readonly SourceFile[],
  ) {
    this.code = new CodeIndex(request.dir, files);
    this.#fingerprints = new Set(request.baseline);
  }

  /** One key for all reports of the same flaw, so that one verifier serves them. Nothing if it is known or dismissed. */
  verificationKey(reported: Finding): string | undefined {
    const finding = this.code.anchored(reported);
    const inFile = this.#met.get(finding.file) ?? [];
    const twin = inFile.find((met) => sameFinding(met.finding, finding));
    if (twin) return twin.key;
    const sharing = inFile.filter((met) => met.finding.fingerprint === finding.fingerprint).length;
    const own = sharing === 0 ? finding.fingerprint : `${finding.fingerprint}+${sharing}`;
    const key = this.#claimExcuse(finding) ? undefined : own;
    addTo(this.#met, finding.file, { finding, key });
    return key;
  }

  /** Whether a finding is neither known nor dismissed, as far as the findings met so far tell. */
  isNew(finding: Finding): boolean {
    return this.verificationKey(finding) !== undefined;
  }

  isDismissed(finding: Finding): boolean {
    const [match] = matchDismissals(
      [this.code.anchored(finding)],
      this.request.dismissals ?? [],
      this.#isGone,
    ).values();
    return isDismissed({ dismissal: match?.note });
  }

  /** Gives the findings their ids, and sorts them into new, known and dismissed. */
  track(found: readonly Finding[], run: Omit<LaterRun, "codeDigests">): TrackedFindings {
    const { baseline, refuted, baselineFindings, dismissals = [] } = this.request;
    const distinct = distinctFindings(found.map((finding) => this.code.anchored(finding)));
    const all = sortFindings(withDistinctFingerprints(distinct));
    const read = readsForFlaws(run) ? run.files.filter(wasRead).map(({ path }) => path) : [];
    const codeDigests = this.code.digests(new Set(read));
    const atHand = { exists: (file: string) => !this.#isGone(file), holds: this.code.holds.bind(this.code) };
    const later = new LaterCode({ ...run, codeDigests }, atHand);

    const setAside = matchDismissals(all, dismissals, this.#isGone);
    const known = matchFindings(all, this.#earlierFindings(), this.#isGone);
    const ids = idsOf(
      all,
      (finding) => setAside.get(finding)?.dismissal.id ?? known.get(finding)?.earlier.id,
      [...dismissals, ...this.#earlierFindings()].flatMap(({ id }) => id ?? []),
    );
    const hasBaseline = [baseline, refuted, baselineFindings].some((part) => part !== undefined);
    const findings: ReportedFinding[] = [];
    const dismissed: ReportedFinding[] = [];
    const stillThere: ReportedFinding[] = [];
    let refutedAgain = 0;
    for (const finding of all) {
      // A finding that was taken over from another run still has the id that it had there.
      const { id: _, ...rest }: Finding & { id?: string } = finding;
      const tracked = { id: ids.get(finding) as string, ...rest, dismissal: setAside.get(finding)?.note };
      const earlier = known.get(finding)?.earlier;
      // What refuted a finding may since have been removed, so it is hidden only while it stays refuted.
      const wasRefuted = earlier?.status === "refuted" || refuted?.includes(finding.fingerprint);
      if (isDismissed(tracked)) dismissed.push(tracked);
      else if (wasRefuted && finding.status === "refuted") refutedAgain += 1;
      else if (earlier && !wasRefuted) stillThere.push({ ...tracked, status: earlier.status });
      else if (this.#hasFingerprint(finding)) stillThere.push(tracked);
      else findings.push({ ...tracked, baselineState: hasBaseline ? "new" : undefined });
    }

    const matched = new Set([...known.values()].map(({ earlier }) => earlier));
    const unreported = this.#earlierFindings().filter((earlier) => !matched.has(earlier));
    return {
      findings,
      dismissed,
      baselined: stillThere.length + refutedAgain,
      comparison: hasBaseline ? later.compare(stillThere, unreported) : undefined,
      codeDigests,
    };
  }

  /** Whether a dismissal or the baseline excuses a finding from being verified. Whichever does is used up. */
  #claimExcuse(finding: Finding): boolean {
    const unspent = <T>(all: readonly T[] = []): T[] => all.filter((each) => !this.#spent.has(each));
    const setAside = matchDismissals([finding], unspent(this.request.dismissals), this.#isGone).get(finding);
    const open = unspent(this.#earlierFindings()).filter(({ status }) => status !== "refuted");
    const earlier = matchFindings([finding], open, this.#isGone).get(finding)?.earlier;
    // Without a CWE, a bare fingerprint may be that of another flaw on the same line.
    const [fingerprint] = finding.cwe && this.#hasFingerprint(finding) ? unspent([finding.fingerprint]) : [];
    const dismissal = setAside?.note.lapsed ? undefined : setAside?.dismissal;
    const excuses = [dismissal, earlier, fingerprint].filter(Boolean);
    for (const excuse of excuses) this.#spent.add(excuse);
    return excuses.length > 0;
  }

  #hasFingerprint(finding: Finding): boolean {
    return placesOf(finding).some(({ fingerprint }) => this.#fingerprints.has(fingerprint));
  }

  #earlierFindings(): KnownFinding[] {
    this.#earlier ??= (this.request.baselineFindings ?? []).map((earlier) =>
      earlier.anchor ? earlier : { ...earlier, anchor: this.code.recover(earlier) },
    );
    return this.#earlier;
  }

  readonly #isGone = (file: string): boolean => {
    if (!this.#exists.has(file)) this.#exists.set(file, existsSync(join(this.request.dir, file)));
    return !this.#exists.get(file);
  };
}
