import { chargedUsage, totalTokens } from "../../contracts/usage.js";
import type { RunRequestInput } from "../request.js";
import type { RunReport } from "../result.js";

const MINUTE_MS = 60_000;

/** A fix of a run's confirmed findings, under what is left of that run's budget. Nothing if it lacks either. */
export function fixAfter(report: RunReport): Pick<RunRequestInput, "kind" | "findings" | "budget"> | undefined {
  const findings = report.findings.filter(({ status }) => status === "confirmed");
  if (findings.length === 0) return undefined;
  const { budget, startedAt } = report;
  const spent = chargedUsage(report);
  const left = (cap: number | undefined, used: number): number | undefined =>
    cap === undefined ? undefined : Math.max(0, cap - used);
  const rest = {
    usd: left(budget.usd, spent.costUsd ?? 0),
    tokens: left(budget.tokens, totalTokens(spent)),
    minutes: left(budget.minutes, (Date.now() - Date.parse(startedAt)) / MINUTE_MS),
  };
  if (Object.values(rest).includes(0)) return undefined;
  return { kind: "fix", findings, budget: rest };
}
