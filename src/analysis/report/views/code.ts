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
  let inHunk = false;
  const lines = patch
    .trimEnd()
    .split("\n")
    .map((text): CodeLine => {
      if (text.startsWith("diff ")) inHunk = false;
      if (text.startsWith("@@")) inHunk = true;
      return { text, kind: inHunk && !text.startsWith("@@") ? kindOfDiffLine(text) : "aside" };
    });
  return codeView(lines);
}
