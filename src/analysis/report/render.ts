import { withoutCiCommands } from "../../contracts/ci-commands.js";
import { TroupeError } from "../../contracts/errors.js";
import { isQuestion } from "../kinds.js";
import type { Estimate, RunReport } from "../result.js";
import { codeQualityOf } from "./code-quality.js";
import type { Format } from "./formats.js";
import { renderHtml, renderOutlineHtml } from "./html.js";
import { renderMarkdown } from "./markdown.js";
import { openApiOf } from "./openapi.js";
import type { Outline } from "./outline.js";
import { sarifOf } from "./sarif.js";
import { estimateOutline } from "./sections/estimate.js";
import { runOutline } from "./sections/run.js";
import { PLAIN, type Screen } from "./terminal.js";
import { renderText } from "./text.js";
import { triageSarifOf } from "./triage-sarif.js";
import { jsonText, visible } from "./visible.js";

/** A query's text is its answer alone, so that a script can use it. */
function bareAnswer({ kind, complete, outputs: { answer } }: RunReport): string | undefined {
  if (!isQuestion(kind) || !complete || answer === undefined) return undefined;
  return typeof answer === "string" ? `${withoutCiCommands(visible(answer).trimEnd())}\n` : jsonText(answer);
}

function asEntity(character: string): string {
  return `&#${character.charCodeAt(0)};`;
}

export function renderReport(report: RunReport, format: Format, screen: Screen = PLAIN): string {
  switch (format) {
    case "text":
      return bareAnswer(report) ?? renderText(runOutline(report), screen);
    case "json":
      return jsonText(report);
    case "markdown":
      return withoutCiCommands(renderMarkdown(runOutline(report)));
    case "sarif":
      return jsonText(report.triage ? triageSarifOf(report, report.triage) : sarifOf(report));
    case "codequality":
      return jsonText(codeQualityOf(report));
    case "html":
      return withoutCiCommands(renderHtml(report), asEntity);
    case "openapi":
      return jsonText(openApiOf(report));
    case "patch":
      // A terminal would obey what a file holds, and nothing is applied from there.
      return screen === PLAIN ? (report.edits?.patch ?? "") : visible(report.edits?.patch ?? "");
  }
}

/** For what is not a run's report. `data` is its JSON form. */
export function renderOutline(outline: Outline, data: object, format: Format, screen: Screen = PLAIN): string {
  switch (format) {
    case "text":
      return renderText(outline, screen);
    case "json":
      return jsonText(data);
    case "markdown":
      return withoutCiCommands(renderMarkdown(outline));
    case "html":
      return withoutCiCommands(renderOutlineHtml(outline), asEntity);
    default:
      throw new TroupeError("config", `This has no ${format} form. Use text, json, markdown or html.`);
  }
}

export function renderEstimate(
  estimate: Estimate,
  format: Exclude<Format, "sarif" | "openapi" | "codequality" | "patch">,
  screen: Screen = PLAIN,
): string {
  return renderOutline(estimateOutline(estimate), estimate, format, screen);
}
