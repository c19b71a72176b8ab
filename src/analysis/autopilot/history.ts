import { z } from "zod";
import { TroupeError } from "../../contracts/errors.js";
import { gravity, SEVERITIES } from "../../contracts/severity.js";
import { matcher } from "../../source/walk.js";
import { FINDING_STATUSES, sortFindings } from "../findings.js";
import { distinctFindings } from "../identity/merge.js";
import type { Finding, RunRecord, RunReport } from "../result.js";
import { listSessions, loadRunReport, readingSession } from "../stored.js";
import { notedFindings } from "./notebook.js";

/** How many runs, from the newest, are searched where none is named. */
export const SEARCHED_RUNS = 20;

export const findingQuerySchema = z.object({
  session: z.string().optional().describe(`One run's id. Without it, the newest ${SEARCHED_RUNS} runs.`),
  severity: z.enum(SEVERITIES).optional().describe("At least this grave."),
  status: z.enum(FINDING_STATUSES).optional(),
  file: z.string().min(1).max(1024).optional().describe("A file, folder or glob."),
  offset: z.number().int().nonnegative().default(0),
  limit: z.number().int().positive().max(100).default(20),
});

export interface PastRun {
  record: RunRecord;
  /** Absent if it has never ended. */
  report: RunReport | undefined;
  findings: Finding[];
}

export type BriefFinding = Omit<Finding, "code" | "endLine">;

export interface FindingPage {
  total: number;
  /** The `offset` of the next page, if there is one. */
  nextOffset?: number;
  findings: (BriefFinding & { session: string })[];
}

function briefOf({ code: _code, endLine: _endLine, ...brief }: Finding): BriefFinding {
  return brief;
}

/** The runs over one folder, those under way included. No other folder's can be reached through it. */
export class History {
  /** `shows` says whether what was found in a file may be told. */
  constructor(
    private readonly sessionsDir: string,
    private readonly project: string,
    readonly shows: (file: string) => boolean = () => true,
  ) {}

  /** The newest first. */
  async records(): Promise<RunRecord[]> {
    const sessions = await listSessions(this.sessionsDir);
    return sessions.flatMap(({ record }) => (record?.project === this.project ? record : []));
  }

  async run(id: string): Promise<PastRun> {
    const record = (await this.records()).find((candidate) => candidate.id === id);
    if (!record) throw new TroupeError("config", `This folder has no run ${JSON.stringify(id)}.`);
    return this.#read(record);
  }

  async *recent(): AsyncGenerator<PastRun> {
    for (const record of (await this.records()).slice(0, SEARCHED_RUNS)) yield await this.#read(record);
  }

  /** Each finding once, as the newest run that has it left it, the gravest first. */
  async findings(query: z.output<typeof findingQuerySchema>): Promise<FindingPage> {
    const { session, severity, status, file, offset, limit } = query;
    const newest = new Map<string, Finding & { session: string }>();
    for await (const { record, findings } of session === undefined ? this.recent() : [await this.run(session)]) {
      for (const finding of findings)
        if (!newest.has(finding.fingerprint)) newest.set(finding.fingerprint, { ...finding, session: record.id });
    }
    const inPlace = file === undefined ? () => true : matcher([file]);
    const wanted = (finding: Finding): boolean =>
      inPlace(finding.file) &&
      (!status || finding.status === status) &&
      (!severity || gravity(finding.severity) <= gravity(severity));
    const all = sortFindings([...newest.values()].filter(wanted));
    const end = offset + limit;
    return {
      total: all.length,
      ...(end < all.length && { nextOffset: end }),
      findings: all.slice(offset, end).map((finding) => ({ ...briefOf(finding), session: finding.session })),
    };
  }

  #read(record: RunRecord): Promise<PastRun> {
    return readingSession(this.sessionsDir, record.id, async (store) => {
      const report = await loadRunReport(store);
      const all = [...(report?.findings ?? []), ...(await notedFindings(store))];
      const findings = distinctFindings(all);
      return { record, report, findings: findings.filter(({ file }) => this.shows(file)) };
    });
  }
}
