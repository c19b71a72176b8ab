import { parse, stringify } from "yaml";
import type { Corpus, RankedItem } from "../../swarm/inputs.js";
import type { PlanFile } from "../../swarm/plan-file.js";
import { withList } from "../added-list.js";
import type { Finding } from "../result.js";

/** A triage is the audit's own verify phase, over a scanner's alerts in place of the finders' findings. */
export function triagePlan(auditPlan: string): string {
  const { phases } = parse(auditPlan) as PlanFile;
  const { reserve: _, ...verify } = phases.find(({ id }) => id === "verify") as PlanFile["phases"][number];
  return stringify({ version: 1, name: "triage", read: "all", phases: [{ ...verify, each: "repo.alerts" }] });
}

/** Adds `repo.alerts`: a task for each distinct finding that needs a verdict, the gravest first. */
export function withAlerts(corpus: Corpus, claims: readonly RankedItem[]): Corpus {
  const alerts = claims
    .toSorted((a, b) => a.rank - b.rank)
    .map((item) => ({ ...item, files: [(item.brief as Finding).file] }));
  return withList(corpus, "alerts", alerts);
}
