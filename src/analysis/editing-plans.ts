import { parse, stringify } from "yaml";
import type { PlanFile } from "../swarm/plan-file.js";
import { parseTemplate } from "../swarm/template.js";
import type { RunRequest } from "./request.js";

/** A built-in plan with the user's check on each task that edits, and on the whole unless it names a task's item. */
export function withCheck(planText: string, { check, checkFailsFirst, checkTimeoutSec }: RunRequest): string {
  const plan = parse(planText) as PlanFile;
  const keys = { check, check_fails_first: checkFailsFirst, check_timeout_sec: checkTimeoutSec };
  const namesItem = parseTemplate(check ?? "").some((part) => typeof part !== "string" && part[0] === "item");
  const phases = plan.phases.map((phase) => (phase.edits ? { ...phase, ...keys } : phase));
  return stringify({ ...plan, ...(!namesItem && keys), phases });
}
