/** Kept free in a result for the note that says how to go on. */
export const NOTE_BYTES = 160;

/** As many of the lines as one result holds. If some are left out, or `more` exist, `advice` says what to do. */
export function listing(lines: readonly string[], maxBytes: number, advice: string, more: boolean = false): string {
  let room = maxBytes - NOTE_BYTES;
  const cut = lines.findIndex((line) => {
    room -= Buffer.byteLength(line) + 1;
    return room < 0;
  });
  if (cut < 0 && !more) return lines.join("\n");
  const shown = cut < 0 ? lines : lines.slice(0, cut);
  const total = more ? "" : ` of ${lines.length}`;
  return [...shown, `[truncated: these are the first ${shown.length}${total}. ${advice}]`].join("\n");
}

/** A text's lines, with either ending. A final newline does not start another. */
export function splitLines(text: string): string[] {
  return text.replace(/\r?\n$/, "").split(/\r?\n/);
}
