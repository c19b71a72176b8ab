import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { packagePath } from "../../contracts/package.js";
import type { Outline } from "./outline.js";
import { Html, type HtmlContent, html } from "./views/html.js";

export interface DocumentExtras {
  /** The names of more style sheets in `assets/`. */
  styles?: readonly string[];
  /** Whether it has the script that filters and searches. */
  script?: boolean;
}

/** One file, whose policy lets it load nothing and run only its own script. */
export function documentOf(
  { title, facts }: Pick<Outline, "title" | "facts">,
  state: HtmlContent,
  body: HtmlContent,
  { styles = [], script = false }: DocumentExtras = {},
): string {
  const css = ["report.css", ...styles].map((name) => shippedText("assets", name)).join("");
  const code = script && shippedText("dist", "report.js");
  const policy = [
    "default-src 'none'",
    `style-src ${hashSource(css)}`,
    ...(code ? [`script-src ${hashSource(code)}`] : []),
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${new Html(policy.join("; "))}">
<title>${title}</title><style>${new Html(css)}</style></head>
<body><main class="report"><header><h1>${title} ${state}</h1><p class="tone-muted">${facts.join(" · ")}</p></header>
${body}</main>${code && html`<script>${new Html(code)}</script>`}</body></html>
`.markup;
}

/** A browser hashes the text without its carriage returns. */
function shippedText(folder: string, name: string): string {
  return readFileSync(packagePath(folder, name), "utf8").replaceAll("\r", "");
}

function hashSource(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}
