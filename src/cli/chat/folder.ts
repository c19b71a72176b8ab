// `!command` and `/diff`, which act on the folder and call no model.
import { counted } from "../../contracts/format.js";
import { uncommittedChanges } from "../../runtime/chat/changes.js";
import type { SlashContext } from "./context.js";
import { type Drawing, marked, paragraph } from "./layout.js";
import { accent, bad, bold, dim, good, type Style } from "./theme.js";

const SHOWN_DIFF_LINES = 2000;

const LINE_STYLES: [RegExp, Style][] = [
  [/^diff /, bold],
  [/^(index |--- (a\/|"a\/|\/dev)|\+\+\+ (b\/|"b\/|\/dev))/, dim],
  [/^@@/, accent],
  [/^\+/, good],
  [/^-/, bad],
];

export async function runShell({ chat, screen, narrator, signal }: SlashContext, command: string): Promise<void> {
  if (!command) return narrator.remark("Give a command after the mark, such as: !git status");
  const { output, failed } = await chat.run(command, signal);
  screen.transcript.add(marked(failed ? bad("✗ ") : good("✓ "), paragraph(output.trimEnd())));
}

export async function showDiff({ chat, screen, narrator, signal }: SlashContext): Promise<void> {
  const { diff, leftOut } = await uncommittedChanges(chat.scope.workspace.workdir, signal);
  if (!diff) return narrator.remark("Nothing has changed since the last commit.");
  const lines = diff.trimEnd().split(/\r?\n/);
  const drawings = lines.slice(0, SHOWN_DIFF_LINES).map(diffLine);
  screen.transcript.add((width) => drawings.flatMap((drawing) => drawing(width)));
  if (lines.length > SHOWN_DIFF_LINES) narrator.remark(`… ${counted(lines.length - SHOWN_DIFF_LINES, "more line")}`);
  if (leftOut > 0) narrator.remark(`… ${counted(leftOut, "more new file")}`);
}

function diffLine(line: string): Drawing {
  return paragraph(line, LINE_STYLES.find(([pattern]) => pattern.test(line))?.[1]);
}
