// The findings of a folder's latest run, and dismissing and restoring them. The command line and the server call this.

import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { existingFolder } from "../../config/folder.js";
import { messageOf, TroupeError } from "../../contracts/errors.js";
import { didYouMean } from "../../contracts/spelling.js";
import { oneLine } from "../../contracts/text.js";
import { projectFolder } from "../../guard/project.js";
import { survey } from "../../source/index.js";
import { replaceFile } from "../../store/atomic-file.js";
import { CodeIndex } from "../identity/code-index.js";
import { idsOf } from "../identity/ids.js";
import { KINDS } from "../kinds.js";
import type { DismissalNote, KnownFinding, ReportedFinding, RunReport } from "../result.js";
import { storedReport } from "../sessions.js";
import { listSessions } from "../stored.js";
import { openFindingsOf } from "./comparison.js";
import { addDismissal, dismissalOf, readDismissals } from "./dismissal-file.js";
import { type Dismissal, matchDismissals } from "./dismissals.js";
import { parseJson, parseSavedReport, readReportFile, type SavedReport } from "./saved-report.js";

/** A static pass has no session, so its findings are kept with the project. */
const STATIC_FINDINGS = "static-findings.json";
const SHORTEST_ID = 4;

export interface FindingsSource {
  dir: string;
  sessionsDir: string;
  /** A session. By default, the folder's latest run. */
  session?: string;
  /** A JSON or SARIF report, in place of a session. */
  file?: string;
}

/** A finding from a baseline or a SARIF file has only what recognises it. */
export type ListedFinding = (ReportedFinding | KnownFinding) & { id: string; dismissal?: DismissalNote };

export interface ProjectFindings {
  /** The real path. */
  dir: string;
  /** What the run is called. */
  run: string;
  /** With the dismissals as the file has them now, and not as they were during the run. */
  findings: ListedFinding[];
  /** Dismissals that cover none of those findings. */
  otherDismissals: Dismissal[];
}

type RunFindings = Pick<SavedReport, "findings" | "dismissed">;

export async function keepStaticFindings(dir: string, report: RunReport): Promise<void> {
  const folder = projectFolder(await existingFolder(dir));
  const file = join(folder, STATIC_FINDINGS);
  const { findings, dismissed } = findingsIn(report);
  if (findings.length + dismissed.length === 0 && !existsSync(file)) return;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await replaceFile(file, JSON.stringify({ version: 1, startedAt: report.startedAt, findings, dismissed }), 0o600);
}

function findingsIn(report: RunReport): RunFindings {
  return { findings: openFindingsOf(report), dismissed: report.dismissed ?? [] };
}

/** A report file, or else the report of a session. */
export async function savedRun({ sessionsDir, session, file }: Omit<FindingsSource, "dir">): Promise<SavedReport> {
  if (file === undefined) {
    const report = await storedReport(sessionsDir, session ?? "last");
    return { ...report, ...findingsIn(report), bare: [] };
  }
  try {
    return parseSavedReport(await readReportFile(file));
  } catch (error) {
    const cure = "Give a session, or a report made with --json or --format sarif.";
    throw new TroupeError("config", `Cannot use ${file}: ${messageOf(error)}. ${cure}`);
  }
}

async function latestRun(dir: string, sessionsDir: string): Promise<RunFindings & { name: string }> {
  const records = (await listSessions(sessionsDir)).flatMap(({ record }) => record ?? []);
  const ended = records.filter(
    ({ parent, endedAt, request }) => !parent && endedAt && KINDS[request.kind].reportsFindings !== "never",
  );
  const newest = ended.find(({ project }) => project === dir);
  const staticFile = join(projectFolder(dir), STATIC_FINDINGS);
  if (existsSync(staticFile)) {
    const kept = parseJson(await readReportFile(staticFile)) as RunFindings & { startedAt: string };
    if (kept.startedAt > (newest?.startedAt ?? "")) return { ...kept, name: "the static pass" };
  }
  if (newest) return { ...(await savedRun({ sessionsDir, session: newest.id })), name: newest.id };
  const elsewhere = ended[0] ? ` The latest run was on ${ended[0].project}, which --dir can name.` : "";
  const cure = `Run "troupe audit" there, or name a report with --run.${elsewhere}`;
  throw new TroupeError("config", `No run on ${dir} has ended with a report yet. ${cure}`);
}

export async function projectFindings(source: FindingsSource): Promise<ProjectFindings> {
  const dir = await existingFolder(source.dir);
  const name = source.file ?? source.session;
  const run = name === undefined ? await latestRun(dir, source.sessionsDir) : { ...(await savedRun(source)), name };
  const dismissals = await readDismissals({ dir });
  const given = [...run.findings, ...run.dismissed];
  const ids = idsOf(given, ({ id }) => id);
  const all = await withAnchors(
    given.map((finding) => ({ ...finding, id: ids.get(finding) as string })),
    dir,
  );
  const matches = matchDismissals(all, dismissals, (file) => !existsSync(join(dir, file)));
  const used = new Set([...matches.values()].map(({ dismissal }) => dismissal));
  return {
    dir,
    run: run.name,
    findings: all.map((finding) => ({ ...finding, dismissal: matches.get(finding)?.note })),
    otherDismissals: dismissals.filter((dismissal) => !used.has(dismissal)),
  };
}

/** A run of the first release has no anchors, so they are taken from the code as it is now. */
async function withAnchors<T extends KnownFinding>(findings: T[], dir: string): Promise<T[]> {
  if (findings.every(({ anchor }) => anchor)) return findings;
  const code = new CodeIndex(dir, (await survey(dir)).files);
  return findings.map((finding) => ({ ...finding, anchor: finding.anchor ?? code.recover(finding) }));
}

/** By its id, or the beginning of it. */
export function findingWithId({ findings, run }: ProjectFindings, typed: string): ListedFinding {
  const wanted = typed.trim().toLowerCase();
  const [only, ...more] = findings.filter(
    ({ id, fingerprint }) => fingerprint === wanted || (wanted.length >= SHORTEST_ID && id.startsWith(wanted)),
  );
  if (only && more.length === 0) return only;
  const ids = (only ? [only, ...more] : findings).map(({ id }) => id);
  if (only) throw new TroupeError("config", `"${wanted}" begins several ids: ${ids.join(", ")}. Give all of one.`);
  const cure = `${didYouMean(wanted, ids)} "troupe findings list" shows the ids.`;
  throw new TroupeError("config", `There is no finding "${oneLine(typed, 40)}" in ${run}.${cure}`);
}

/** Writes a dismissal of one of the run's findings, and gives it. */
export async function dismissFinding(
  source: FindingsSource,
  id: string,
  why: { reason: string; until?: string },
): Promise<Dismissal> {
  const listed = await projectFindings(source);
  const finding = findingWithId(listed, id);
  if (!finding.anchor)
    throw new TroupeError(
      "config",
      `The code of ${finding.id} has changed since ${listed.run}. Run Troupe again first.`,
    );
  const dismissal = dismissalOf(finding, why);
  await addDismissal(listed.dir, dismissal);
  return dismissal;
}
