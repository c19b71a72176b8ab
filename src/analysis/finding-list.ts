import { valueAt } from "../contracts/data.js";
import { gravity } from "../contracts/severity.js";
import { succeeded, type Task } from "../swarm/board.js";
import { type ClaimFields, withLead } from "./claims.js";
import { mergeFindings } from "./identity/merge.js";
import { placesOf, sameFinding } from "./identity/same-finding.js";
import type { Finding } from "./result.js";
import type { FindingTracker } from "./tracking/tracker.js";
import type { Verdict } from "./verdict.js";

/** Holds one flaw, as it is known so far. */
interface Slot {
  finding: Finding;
}

/** The findings of a run, one for each flaw, with what their verifiers said. Each method gives those that it changed. */
export class FindingList {
  readonly #slots = new Set<Slot>();
  readonly #slotsByFile = new Map<string, Set<Slot>>();

  constructor(private readonly tracker: FindingTracker) {}

  get findings(): Finding[] {
    return [...this.#slots].map(({ finding }) => finding);
  }

  /** Takes in an ended task. */
  take(task: Task): Finding[] {
    const { output } = task.phase.written;
    if (output === "verdict") return this.#takeVerdict(task);
    if (output !== "findings" || !succeeded(task)) return [];
    const reported = valueAt(task.ending?.output, ["findings"]) as Finding[];
    return reported.flatMap((finding) => this.add({ ...finding, foundBy: task.id }));
  }

  /**
   * Adds a finding, unless the same flaw is listed already. Then the graver report is kept, or the earlier one if that
   * has been verified. A model's description replaces that of the static pass.
   */
  add(reported: Finding): Finding[] {
    const finding = this.tracker.code.anchored(reported);
    const slot = this.#slotOf(finding);
    if (!slot) return this.#put({ finding }, finding);
    const twin = slot.finding;
    const describesLead = twin.source === "static" && !finding.source && twin.verification === undefined;
    if (describesLead) return this.#put(slot, withLead(finding, twin));
    if (twin.verification !== undefined || gravity(finding.severity) >= gravity(twin.severity)) return [];
    const { trace, otherPlaces } = twin;
    return this.#put(slot, { ...(trace && { trace }), ...(otherPlaces && { otherPlaces }), ...finding });
  }

  /** Records a verifier's verdict, or as a string the reason why it gave none. A confirmed finding stays confirmed. */
  judge(reported: Finding, answer: Verdict | string, verifiedBy?: string): Finding[] {
    const slot = this.#slotOf(reported);
    if (!slot || slot.finding.status === "confirmed") return [];
    const { undecided: _, ...finding } = slot.finding;
    if (typeof answer === "string") {
      if (finding.status === "refuted" || slot.finding.undecided) return [];
      return this.#put(slot, { ...finding, verification: `No verifier answered. ${answer}` });
    }
    const { verdict, reason: verification } = answer;
    if (verdict === "uncertain") {
      if (finding.status === "refuted") return [];
      return this.#put(slot, { ...finding, verification, verifiedBy, undecided: true });
    }
    const severity = (verdict === "confirmed" && answer.severity) || finding.severity;
    const change = severity !== finding.severity && { severity, reportedSeverity: finding.severity };
    return this.#put(slot, { ...finding, status: verdict, verification, verifiedBy, ...change });
  }

  /** Merges what verifiers called duplicates. Call it after all verdicts are in, so that none can refute a merged pair. */
  mergeDuplicates(tasks: readonly Task[]): void {
    for (const task of tasks.filter((each) => each.phase.written.output === "verdict" && succeeded(each))) {
      const duplicateOf = valueAt(task.ending?.output, ["duplicateOf"]);
      if (duplicateOf === undefined) continue;
      const claim = task.item.load() as Finding & Partial<ClaimFields>;
      const original = claim.candidates?.find(({ fingerprint }) => fingerprint === duplicateOf);
      // A baseline would hide the pair, and with it a finding that is new.
      if (original && this.tracker.isNew(original)) this.merge(claim, original);
    }
  }

  /** For a verifier's "duplicate of". Nothing is merged into, or out of, a refuted or dismissed finding. */
  merge(duplicate: Finding, into: Finding): Finding[] {
    const [from, to] = [this.#slotOf(duplicate), this.#slotOf(into)];
    if (!from || !to || from === to) return [];
    if (this.tracker.isDismissed(from.finding) || this.tracker.isDismissed(to.finding)) return [];
    const merged = mergeFindings(to.finding, from.finding);
    if (!merged) return [];
    this.#slots.delete(from);
    return this.#put(to, merged);
  }

  #takeVerdict(task: Task): Finding[] {
    // A plan of one's own may ask for a verdict on anything, such as a file.
    const item = valueAt(task.item.brief, ["fingerprint"]) === undefined ? undefined : task.item.load();
    if (valueAt(item, ["code", "lines"]) === undefined) return [];
    const answer = succeeded(task) ? (task.ending?.output as Verdict) : String(task.ending?.error?.message);
    return this.judge(item as Finding, answer, task.id);
  }

  #slotOf(reported: Finding): Slot | undefined {
    const finding = this.tracker.code.anchored(reported);
    const inFile = [...(this.#slotsByFile.get(finding.file) ?? [])];
    return inFile.find((slot) => this.#slots.has(slot) && sameFinding(slot.finding, finding));
  }

  #put(slot: Slot, finding: Finding): Finding[] {
    slot.finding = finding;
    this.#slots.add(slot);
    for (const { file } of placesOf(finding)) {
      const inFile = this.#slotsByFile.get(file) ?? new Set<Slot>();
      inFile.add(slot);
      this.#slotsByFile.set(file, inFile);
    }
    return [finding];
  }
}
