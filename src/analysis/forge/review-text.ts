// The Markdown of a posted review, and the hidden marks by which a later run knows its own posts.
import { readJson } from "../../contracts/data.js";
import { counted } from "../../contracts/format.js";
import { shortened } from "../../contracts/text.js";
import { withoutSecrets } from "../../process/environment.js";
import { standing } from "../report/finding-parts.js";
import { findingMarkdown, renderMarkdown, sectionMarkdown } from "../report/markdown.js";
import { prose } from "../report/outline.js";
import { comparisonSections, dismissedSections, listSections } from "../report/sections/findings.js";
import { headOf, verdictOf } from "../report/sections/run.js";
import type { KnownFinding, ReportedFinding, RunReport } from "../result.js";
import { knownFindingSchema, knownOf } from "../tracking/known.js";

/** GitHub's limit for the body of a review or a comment. */
const MAX_BODY_LENGTH = 65_536;
const MAX_FIELD_LENGTH = 6000;
const NAMED_IN_SUMMARY = 20;

const SUMMARY_MARK = "<!-- troupe:summary -->";
/** Only a mark at the very start counts, since all that follows may come from a model or a file. */
const FINDING_MARK = /^<!-- troupe:finding ([\w-]+) -->\n/;
const WITHDRAWN = /^(<!--.*-->\n)(?:> \*\*Troupe:.*\n\n)?/;

export function isSummary(body: string | null | undefined): boolean {
  return body?.startsWith(SUMMARY_MARK) === true;
}

export function findingOfComment(body: string | null | undefined): KnownFinding | undefined {
  const encoded = FINDING_MARK.exec(body?.replaceAll("\r", "") ?? "")?.[1];
  return encoded ? readJson(knownFindingSchema, Buffer.from(encoded, "base64url").toString()) : undefined;
}

/** GitHub notifies for `@name` and for `#12`, escaped or not. A space of no width stops both. */
function silenced(markdown: string): string {
  const text = markdown.replace(/@(?!&#8203;)/g, "@\u200b").replace(/(\\#|\bGH-)(?=\d)/gi, "$1\u200b");
  return withoutSecrets(text, "[secret]");
}

/** Cuts between paragraphs, where nothing is left open. */
function withinLimit(body: string): string {
  if (body.length <= MAX_BODY_LENGTH) return body;
  const ending = "\n\n**The rest does not fit in a comment. The job's report has it all.**";
  return body.slice(0, body.lastIndexOf("\n\n", MAX_BODY_LENGTH - ending.length)) + ending;
}

function findingText(finding: ReportedFinding): string {
  const [description = "", remediation = "", verification] = [
    finding.description,
    finding.remediation,
    finding.verification,
  ].map((text) => text && shortened(text, MAX_FIELD_LENGTH));
  return findingMarkdown({ ...finding, description, remediation, verification }, { code: false });
}

export function commentBody(finding: ReportedFinding): string {
  const mark = Buffer.from(JSON.stringify(knownOf(finding))).toString("base64url");
  return withinLimit(`<!-- troupe:finding ${mark} -->\n${silenced(findingText(finding))}`);
}

/** An earlier comment, with a first line that says why it no longer stands. `why` is Troupe's own text. */
export function withdrawnBody(body: string, why: string): string {
  return withinLimit(body.replaceAll("\r", "").replace(WITHDRAWN, `$1> **Troupe:** ${why}\n\n`));
}

export function laterReviewBody(count: number): string {
  return `Troupe has ${counted(count, "more finding")}. Its first review has the whole summary.`;
}

/** `apart` are the findings that have no comment of their own, and so are given in full. */
export function summaryBody(report: RunReport, commit: string, apart: readonly ReportedFinding[]): string {
  const { title, facts } = headOf(report);
  const onLines = standing(report.findings).filter((finding) => !apart.includes(finding));
  const head = renderMarkdown({
    title,
    facts: [...facts, `commit ${commit.slice(0, 7)}`],
    verdict: [...verdictOf(report), ...(report.summary ? [prose(shortened(report.summary, MAX_FIELD_LENGTH))] : [])],
    sections: listSections("Findings, each on its line", onLines),
  });
  const others = [
    ...(report.comparison ? comparisonSections({ ...report.comparison, notLookedAt: [] }, NAMED_IN_SUMMARY) : []),
    ...dismissedSections(report.dismissed ?? []),
  ];
  const parts = [
    head.trimEnd(),
    ...(apart.length > 0 ? [`## Findings with no comment on their line (${apart.length})`] : []),
    ...apart.map(findingText),
    ...others.map(sectionMarkdown),
  ];
  return withinLimit(`${SUMMARY_MARK}\n${silenced(parts.join("\n\n"))}`);
}
