// `browser/finding-filter.ts` makes the filters work. Without that script the counts and every finding still show.
import { formatCount } from "../../../contracts/format.js";
import { SEVERITIES } from "../../../contracts/severity.js";
import type { Finding } from "../../result.js";
import { findingCounts, VERDICT_LABELS, VERDICTS } from "../finding-counts.js";
import { type Html, type HtmlContent, html } from "./html.js";
import { searchBox } from "./parts.js";

/** The counts, which are also the filters, above the findings' views. */
export function findingIndex(findings: readonly Finding[], views: HtmlContent): Html {
  const { open, bySeverity, byVerdict } = findingCounts(findings);
  const verdicts = [
    chip("verdict", "open", "open", open),
    VERDICTS.map((verdict) => chip("verdict", verdict, VERDICT_LABELS[verdict], byVerdict[verdict])),
  ];
  const severities = SEVERITIES.map((severity) => chip("severity", severity, severity, bySeverity[severity]));
  return html`<div class="finding-index">
<div class="filters">${searchBox("Search findings")}
<fieldset disabled><legend>Verdict</legend>${verdicts}</fieldset>
<fieldset disabled><legend>Severity</legend>${severities}</fieldset></div>
<div class="finding-list">${views}</div>
<div class="list-foot"><span role="status"></span> <button type="button" hidden>Show more</button></div></div>`;
}

/** One verdict is chosen at a time, and any number of severities. */
function chip(name: "verdict" | "severity", value: string, label: string, count: number): Html {
  const isDefault = value === "open";
  const input = html`<input type="${name === "verdict" ? "radio" : "checkbox"}" name="${name}" value="${value}" autocomplete="off" ${isDefault && "checked"}>`;
  return html`<label class="chip ${value}" ${count === 0 && !isDefault && "hidden"}>${input}${label} <b>${formatCount(count)}</b></label>`;
}
