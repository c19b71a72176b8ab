// Where a comment may stand. One line outside a pull request's hunks makes GitHub refuse the whole review.

import { withoutSpace } from "../identity/file-anchors.js";
import { MASK } from "../masking.js";
import type { FindingPlace } from "../result.js";
import type { LineComment } from "./github.js";

/** Lines of the new side of a diff. */
interface DiffLine {
  number: number;
  hunk: number;
  text: string;
}

function linesOf(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let number = 0;
  let hunk = 0;
  for (const row of patch.split("\n")) {
    const start = /^@@ -\S+ \+(\d+)/.exec(row)?.[1];
    if (start !== undefined) {
      number = Number(start);
      hunk += 1;
    } else if (hunk > 0 && /^[ +]/.test(row)) {
      lines.push({ number, hunk, text: withoutSpace(row.slice(1)) });
      number += 1;
    }
  }
  return lines;
}

/**
 * The lines of a file's patch that hold a place, or nothing if the patch does not show it. A job checks out a merge of
 * the pull request, whose line numbers can differ from its head's, so lines are recognised by their text.
 */
export function rangeInPatch(patch: string, place: FindingPlace): Omit<LineComment, "path" | "body"> | undefined {
  const lines = linesOf(patch);
  const byNumber = new Map(lines.map((line) => [line.number, line]));
  const excerpt = place.code.lines.map((text, index) => ({
    number: place.code.startLine + index,
    // A very long line is cut short in a finding.
    start: withoutSpace(text).replace(/…$/, ""),
  }));
  const quoted = excerpt.filter(({ number }) => number >= place.line && number <= place.endLine);
  const fits = (shift: number): boolean =>
    quoted.some(({ number, start }) => start && byNumber.has(number + shift)) &&
    excerpt.every(({ number, start }) => byNumber.get(number + shift)?.text.startsWith(start) !== false);

  // The static pass masks secrets, so its text may differ where its lines do not.
  const isMasked = place.code.lines.some((text) => text.includes(MASK));
  const shifts = lines.filter(({ text }) => text === quoted[0]?.start).map(({ number }) => number - place.line);
  // A shift is how far the lines have moved. If two fit, the place is in doubt and gets no comment.
  const [only, rival] = fits(0) || isMasked ? [0] : shifts.filter(fits);
  if (only === undefined || rival !== undefined) return undefined;

  const shown = quoted.flatMap(({ number }) => byNumber.get(number + only) ?? []);
  const [first] = shown;
  const last = shown.findLast(({ hunk }) => hunk === first?.hunk);
  if (!first || !last) return undefined;
  const end = { line: last.number, side: "RIGHT" } as const;
  return first === last ? end : { start_line: first.number, start_side: "RIGHT", ...end };
}
