import { TroupeError } from "../../contracts/errors.js";
import { isDismissed } from "../tracking/dismissals.js";
import { type FindingsSource, findingWithId, projectFindings } from "../tracking/project-findings.js";
import { type FixTarget, fixTargetSchema } from "./target.js";

/** The findings with these ids, or else all of the run's that are confirmed and not dismissed. */
export async function findingsToFix(source: FindingsSource, ids: readonly string[]): Promise<FixTarget[]> {
  const listed = await projectFindings(source);
  if (ids.length === 0) {
    const confirmed = listed.findings.filter((finding) => finding.status === "confirmed" && !isDismissed(finding));
    const targets = confirmed.flatMap((finding) => fixTargetSchema.safeParse(finding).data ?? []);
    if (targets.length > 0) return targets;
    const cure = 'To fix another, name it: "troupe findings list" shows the ids.';
    throw new TroupeError("config", `There is no confirmed finding in ${listed.run}. ${cure}`);
  }
  return [...new Set(ids.map((id) => findingWithId(listed, id)))].map((finding) => {
    const target = fixTargetSchema.safeParse(finding).data;
    if (target) return target;
    const cure = "Use the run or the JSON report that first had it.";
    throw new TroupeError("config", `${listed.run} knows too little of ${finding.id} to fix it. ${cure}`);
  });
}
