import { sameFinding } from "../../analysis/identity/same-finding.js";
import type { Finding } from "../../analysis/result.js";
import { addTo } from "../../contracts/data.js";

/** The findings that a run has announced, one for each flaw, in the order of their arrival. */
export class LiveFindings {
  readonly #byKey = new Map<string, Finding>();
  readonly #keysByFile = new Map<string, string[]>();
  readonly #keysByFingerprint = new Map<string, string>();

  get all(): Finding[] {
    return [...this.#byKey.values()];
  }

  /** It stays the same when a later report of the flaw, with another fingerprint, takes the place of the first. */
  keyOf({ fingerprint }: Finding): string {
    return this.#keysByFingerprint.get(fingerprint) ?? fingerprint;
  }

  add(finding: Finding): void {
    const { file, fingerprint } = finding;
    const inFile = this.#keysByFile.get(file) ?? [];
    const earlier = inFile.find((key) => sameFinding(this.#byKey.get(key) as Finding, finding));
    const key = this.#keysByFingerprint.get(fingerprint) ?? earlier ?? fingerprint;
    if (!this.#byKey.has(key)) addTo(this.#keysByFile, file, key);
    this.#keysByFingerprint.set(fingerprint, key);
    this.#byKey.set(key, finding);
  }
}
