import { messageOf, TroupeError } from "../contracts/errors.js";
import { committedVersion } from "./committed-version.js";
import type { RunRequest } from "./request.js";
import { knownOf } from "./tracking/known.js";
import { parseSavedReport, readReportFile } from "./tracking/saved-report.js";

type Baseline = Pick<RunRequest, "baseline" | "refuted" | "baselineFindings">;

/** The findings in an earlier JSON or SARIF report. A review reads one that the repository holds from its base. */
export async function readBaseline(file: string, where?: Pick<RunRequest, "dir" | "base">): Promise<Baseline> {
  const committed = where && (await committedVersion(file, where));
  if (committed?.length === 0) return { baseline: [] };
  try {
    const { findings, bare } = parseSavedReport(committed ?? (await readReportFile(file)));
    const those = (refuted: boolean): string[] =>
      bare.filter(({ status }) => (status === "refuted") === refuted).map(({ fingerprint }) => fingerprint);
    const baselineFindings = findings.length > 0 ? findings.map(knownOf) : undefined;
    return { baseline: those(false), refuted: those(true), baselineFindings };
  } catch (error) {
    const cure = "Give a report made with --json or --format sarif.";
    throw new TroupeError("config", `Cannot use the baseline ${file}: ${messageOf(error)}. ${cure}`);
  }
}
