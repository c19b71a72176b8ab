import { stat } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { findingCounts } from "../analysis/report/finding-counts.js";
import type { RunRecord } from "../analysis/result.js";
import { findRun, findRunRecord, newestRuns } from "../analysis/stored.js";
import { DISMISSAL_FILE } from "../analysis/tracking/dismissal-file.js";
import { today } from "../analysis/tracking/dismissals.js";
import type { Roots } from "./access.js";
import { currentFindings } from "./current-findings.js";
import { dismissalsNow } from "./dismissals.js";
import type { ListQuery } from "./schemas.js";

const REMEMBERED_RUNS = 100_000;

/** What places a run in the list. It stays the same for as long as the run exists. */
interface Placing {
  id: string;
  startedAt: string;
  shown: boolean;
  /** What a search looks through, in lower case. */
  text: string;
}

/** The runs inside the roots, without those that another run started. A page opens only the sessions that are on it. */
export class RunList {
  readonly #placings = new LRUCache<string, Placing>({ max: REMEMBERED_RUNS });
  readonly #counts = new LRUCache<string, number>({ max: REMEMBERED_RUNS });

  constructor(
    private readonly sessionsDir: string,
    private readonly roots: Roots,
  ) {}

  /** The newest first. */
  async page({ limit, offset, search }: ListQuery): Promise<RunRecord[]> {
    const words = search.toLowerCase().split(/\s+/);
    const justRead = new Map<string, RunRecord>();
    const read = async (id: string): Promise<Placing | undefined> => {
      const record = await findRunRecord(this.sessionsDir, id);
      if (record) justRead.set(id, record);
      this.#placings.set(id, record && this.#placingOf(id, record));
      return this.#placings.get(id);
    };
    const records: RunRecord[] = [];
    let skipped = 0;
    const recall = async (id: string): Promise<Placing | undefined> => this.#placings.get(id) ?? read(id);
    for await (const { id, shown, text } of newestRuns(this.sessionsDir, recall)) {
      if (records.length >= limit) break;
      if (!shown || !words.every((word) => text.includes(word))) continue;
      if (skipped < offset) {
        skipped += 1;
        continue;
      }
      // A remembered run is read again: its state may have changed, or its name may have gone to another run.
      if (!justRead.has(id)) await read(id);
      const record = justRead.get(id);
      if (record && this.#placings.get(id)?.shown) records.push(record);
    }
    return records;
  }

  /** How many of an ended run's findings are neither refuted nor dismissed by now. */
  async openFindings({ id, project, request, endedAt, totals }: RunRecord): Promise<number | undefined> {
    if (!totals || (totals.findings === 0 && !request.dismissals?.length)) return totals?.findings;
    const dismissed = await stat(join(project, DISMISSAL_FILE)).catch(() => undefined);
    // A dismissal can expire, so a count holds for one day.
    const key = [id, endedAt, dismissed?.mtimeMs, dismissed?.size, today()].join(" ");
    if (!this.#counts.has(key)) {
      const report = (await findRun(this.sessionsDir, id))?.report;
      if (!report) return totals.findings;
      const findings = currentFindings(report, await dismissalsNow(this.sessionsDir, id, project));
      this.#counts.set(key, findingCounts(findings).open);
    }
    return this.#counts.get(key);
  }

  #placingOf(id: string, { startedAt, project, parent, request }: RunRecord): Placing {
    const text = [id, request.kind, project, request.planName].join("\n").toLowerCase();
    return { id, startedAt, shown: !parent && this.roots.hold(project), text };
  }
}
