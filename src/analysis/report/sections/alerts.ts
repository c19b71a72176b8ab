import { groupBy } from "../../../contracts/data.js";
import { formatCount } from "../../../contracts/format.js";
import type { RunReport } from "../../result.js";
import { uncheckedAlerts } from "../../triage/alert-states.js";
import { ALERT_STATES } from "../../triage/alerts.js";
import { numberColumns, prose, type Section, table } from "../outline.js";

const UNCHECKED_NAMED = 50;

/** For a triage: how each rule's alerts ended, and the alerts that could not be checked. */
export function alertSections({ triage }: RunReport): Section[] {
  if (!triage) return [];
  const { scanners, alerts } = triage;
  const states = ALERT_STATES.filter((state) => alerts.some((alert) => alert.state === state));
  const words = states.map((state) => state.replace("-", " "));
  const rows = [...groupBy(alerts, ({ ruleId }) => ruleId)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([ruleId, own]) => [
      ruleId,
      ...states.map((state) => String(own.filter((a) => a.state === state).length || "")),
    ]);
  const names = [...new Set(scanners.map(({ name }) => name))].join(", ");
  const counts: Section = {
    title: "Alerts",
    note: `${formatCount(alerts.length)} from ${names || "no scanner"}`,
    blocks: rows.length > 0 ? [table([{ title: "Rule" }, ...numberColumns(...words)], rows)] : [],
  };
  const unchecked = uncheckedAlerts(triage);
  if (unchecked.length === 0) return [counts];
  const items = unchecked.slice(0, UNCHECKED_NAMED).map(({ ruleId, state, reason, file, place }) => ({
    title: `${ruleId} (${state.replace("-", " ")})`,
    place: place && `${file ?? place.path}:${place.line ?? 1}`,
    text: reason,
  }));
  const more = unchecked.length - items.length;
  const rest = more > 0 ? [prose(`And ${more} more. The JSON report has them all.`, "muted")] : [];
  return [counts, { title: "Not checked", note: String(unchecked.length), blocks: [{ kind: "list", items }, ...rest] }];
}
