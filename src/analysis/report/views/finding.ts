import { formatDuration, formatSpend } from "../../../contracts/format.js";
import type { TaskEdit } from "../../../edits/types.js";
import type { Finding, ReportedFinding, TaskReport } from "../../result.js";
import { shownVerdictOf, VERDICT_LABELS } from "../finding-counts.js";
import { dismissalWords, excerptOf, originOf } from "../finding-parts.js";
import { placeOf } from "../outline.js";
import { codeView, kindOfDiffLine, patchView } from "./code.js";
import { type Html, type HtmlContent, html } from "./html.js";
import { markdownView } from "./markdown.js";
import { badge } from "./parts.js";

/** A finding has an id, and is known to be new, only once its run has a report. */
export type ShownFinding = Finding & Partial<Pick<ReportedFinding, "id" | "baselineState">>;

export interface FindingViewOptions {
  /** Whether it starts unfolded. */
  open?: boolean;
  /** The link to it, where that is more than `#` and its address. */
  href?: string;
  /** What an editing task made of it. */
  edit?: TaskEdit;
  /** The task that judged it. */
  verifier?: TaskReport;
  /** Links and buttons, which stand at its foot. */
  actions?: HtmlContent;
}

/** The id of a finding's element. */
export function findingAddress({ id, fingerprint }: ShownFinding): string {
  return `finding-${encodeURIComponent(id ?? fingerprint)}`;
}

export function findingView(finding: ShownFinding, options: FindingViewOptions = {}): Html {
  const { severity, description, remediation, dismissal } = finding;
  const address = findingAddress(finding);
  const { open, edit, verifier, actions, href = `#${address}` } = options;
  const parts = [
    dismissal && part(dismissal.lapsed ? "Back" : "Dismissed", html`<p>${dismissalWords(dismissal)}</p>`),
    markdownView(description),
    codeView(excerptOf(finding).map(({ marked, ...line }) => ({ ...line, kind: marked ? "marked" : undefined }))),
    diffPart(finding),
    tracePart(finding),
    otherPlacesPart(finding),
    verifierPart(finding, verifier),
    remediation && part("Fix", markdownView(remediation)),
    edit && patchPart(edit),
  ];
  return html`<details class="finding ${severity}" id="${address}" data-severity="${severity}" data-verdict="${shownVerdictOf(finding)}" ${open && "open"}>
${summaryOf(finding, edit)}
${parts}
<div class="actions"><a href="${href}">Link to this finding</a>${actions}</div></details>`;
}

function summaryOf(finding: ShownFinding, edit: TaskEdit | undefined): Html {
  const { severity, title, cwe, confidence, id, baselineState } = finding;
  const verdict = shownVerdictOf(finding);
  const marks = [baselineState && badge("new"), edit && editBadge(edit), badge(verdict, VERDICT_LABELS[verdict])];
  const traits = [cwe, originOf(finding), `${confidence} confidence`, id && `id ${id}`].filter(Boolean);
  return html`<summary>${badge(severity)} <b>${title}</b> <span class="marks">${marks}</span> <span class="traits"><code>${placeOf(finding)}</code> · ${traits.join(" · ")}</span></summary>`;
}

function part(label: string, body: HtmlContent): Html {
  return html`<div class="part"><b class="label">${label}</b> ${body}</div>`;
}

function diffPart({ diff }: Finding): HtmlContent {
  const lines = diff?.map(({ mark, line, text }) => ({
    number: mark === "-" ? undefined : line,
    text: mark + text,
    kind: kindOfDiffLine(mark),
  }));
  return lines && part("The change", codeView(lines));
}

function tracePart({ trace = [] }: Finding): HtmlContent {
  const steps = trace.map((step) => html`<li><code>${placeOf(step)}</code> ${step.note}</li>`);
  return steps.length > 0 && part("Trace", html`<ol>${steps}</ol>`);
}

function otherPlacesPart({ otherPlaces = [] }: Finding): HtmlContent {
  const places = otherPlaces.map((place) => html`<li><code>${placeOf(place)}</code> ${place.title}</li>`);
  return places.length > 0 && part("Also at", html`<ul>${places}</ul>`);
}

function verifierPart(finding: Finding, task: TaskReport | undefined): Html {
  const { verification } = finding;
  const deed = verifierDeed(finding);
  const effort = task && effortOf(task);
  return part("Verifier", [
    deed && html`<p>${deed}</p>`,
    verification && markdownView(verification),
    effort && html`<p class="tone-muted">${effort}</p>`,
  ]);
}

function effortOf({ state, startedAt, endedAt, usage }: TaskReport): string | undefined {
  if (state === "reused") return "Its answer was reused from an earlier run.";
  if (startedAt === undefined || endedAt === undefined) return undefined;
  return `It took ${formatDuration(endedAt - startedAt)} and ${formatSpend(usage, {})}.`;
}

/** Nothing where a verifier failed, since `verification` then says so. */
function verifierDeed({ status, undecided, verification, severity, reportedSeverity }: Finding): string | undefined {
  if (status === "refuted") return "Refuted.";
  if (reportedSeverity)
    return `Confirmed, and the verifier changed the severity from ${reportedSeverity} to ${severity}.`;
  if (status === "confirmed") return "Confirmed.";
  if (undecided) return "Examined, but the verifier could not decide.";
  return verification ? undefined : "No verifier has examined it.";
}

function editBadge({ state, patch }: TaskEdit): Html {
  if (state === "changed") return badge("done", "fixed");
  return patch ? badge("pending", "proposal") : badge("info", "no patch");
}

function patchPart({ reason, patch, check }: TaskEdit): Html {
  const verdict =
    check &&
    html`<p class="tone-${check.passed ? "good" : "bad"}">The check <code>${check.command}</code> ${check.problem ?? "passed"}.</p>`;
  return part("Patch", [
    patch ? patchView(patch) : html`<p>None was made.</p>`,
    verdict,
    check?.passed === false
      ? check.output && codeView([{ text: check.output }])
      : reason && html`<p class="tone-warn">${reason}</p>`,
  ]);
}
