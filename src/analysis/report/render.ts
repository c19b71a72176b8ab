import { withoutCiCommands } from "../../contracts/ci-commands.js";
import type { Estimate, RunReport } from "../result.js";
import type { Format } from "./formats.js";
import { renderHtml, renderOutlineHtml } from "./html.js";
import { renderMarkdown } from "./markdown.js";
import { openApiOf } from "./openapi.js";
import { sarifOf } from "./sarif.js";
import { estimateOutline } from "./sections/estimate.js";
import { runOutline } from "./sections/run.js";
import { PLAIN, type Screen } from "./terminal.js";
import { renderText } from "./text.js";
import { jsonText, visible } from "./visible.js";

/** A query's text is its answer alone, so that a script can use it. */
function bareAnswer({ kind, complete, outputs: { answer } }: RunReport): string | undefined {
  if (kind !== "query" || !complete || answer === undefined) return undefined;
  return typeof answer === "string" ? `${withoutCiCommands(visible(answer).trimEnd())}\n` : jsonText(answer);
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
      return jsonText(sarifOf(report));
    case "html":
      return withoutCiCommands(renderHtml(report), (mark) => `&#${mark.charCodeAt(0)};`);
    case "openapi":
      return jsonText(openApiOf(report));
  }
}

export function renderEstimate(
  estimate: Estimate,
  format: Exclude<Format, "sarif" | "openapi">,
  screen: Screen = PLAIN,
): string {
  switch (format) {
    case "text":
      return renderText(estimateOutline(estimate), screen);
    case "json":
      return jsonText(estimate);
    case "markdown":
      return renderMarkdown(estimateOutline(estimate));
    case "html":
      return renderOutlineHtml(estimateOutline(estimate));
  }
}
