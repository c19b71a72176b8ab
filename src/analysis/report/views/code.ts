import { type Html, html } from "./html.js";

export interface CodeLine {
  text: string;
  number?: number;
  kind?: "marked" | "added" | "removed" | "aside";
}

/** Long lines wrap, so that nothing is cut off on a phone or on paper. */
export function codeView(lines: readonly CodeLine[]): Html {
  const numbered = lines.some(({ number }) => number !== undefined);
  const rows = lines.map(
    ({ text, number, kind }) => html`<span class="line ${kind}" data-number="${number}">${text}\n</span>`,
  );
  return html`<pre class="excerpt ${numbered && "numbered"}">${rows}</pre>`;
}

export function kindOfDiffLine(text: string): CodeLine["kind"] {
  if (text.startsWith("+")) return "added";
  return text.startsWith("-") ? "removed" : undefined;
}

/** A patch in git's format. */
export function patchView(patch: string): Html {
  const isHeading = (text: string): boolean =>
    /^(diff --git |index |@@ |(---|\+\+\+) ("?[ab]\/|\/dev\/null))/.test(text);
  const lines = patch.trimEnd().split("\n");
  return codeView(lines.map((text) => ({ text, kind: isHeading(text) ? "aside" : kindOfDiffLine(text) })));
}
