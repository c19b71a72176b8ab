import type { KeyId } from "@earendil-works/pi-tui";
import { TroupeError } from "../../contracts/errors.js";
import { oneLine } from "../../contracts/text.js";
import type { SlashContext } from "./context.js";
import { showDiff } from "./folder.js";
import { columns, type Drawing, markdown, marked, paragraph, stacked } from "./layout.js";
import { banner, costRows } from "./status.js";
import { changeModel, resumeChat } from "./switching.js";
import { accent, bad, bold } from "./theme.js";

interface Slash {
  name: string;
  /** Absent on a command that takes nothing. */
  argumentHint?: string;
  description: string;
  run(context: SlashContext, args: string): Promise<void> | void;
}

const PREFIXES: [string, string][] = [
  ["/skill:NAME ARGS", "Use a skill"],
  ["@PATH", "Attach a file, an image, a PDF or a folder's listing"],
  ["!COMMAND", "Run a command; the model sees its output with the next prompt"],
];

const KEYS: [string, string][] = [
  ["Alt+Enter", "A new line; so are Ctrl+J and \\ then Enter"],
  ["Up, Down", "Earlier prompts"],
  ["Tab", "Complete a path"],
  ["Esc", "Cancel the run and keep the conversation"],
  ["Ctrl+D", "Quit; so does Ctrl+C twice"],
];

export const SLASH_COMMANDS: readonly Slash[] = [
  {
    name: "help",
    description: "List the commands and keys",
    run({ screen }) {
      const commands = SLASH_COMMANDS.map((command): [string, string] => [usageOf(command), command.description]);
      screen.transcript.add(table([...commands, ...PREFIXES, ...KEYS]));
    },
  },
  {
    name: "clear",
    description: "Start a new conversation",
    async run({ chat, screen }) {
      await chat.clear();
      screen.transcript.add(banner(chat));
    },
  },
  {
    name: "undo",
    description: "Take back the last prompt; files stay as they are",
    async run({ chat, narrator }) {
      const what = await chat.undo();
      narrator.remark(
        what === undefined ? "There is nothing to undo." : `Took back "${oneLine(what, 48)}". No file was restored.`,
      );
    },
  },
  {
    name: "compact",
    description: "Replace the conversation with a summary",
    async run({ chat, narrator, signal }) {
      if (!(await chat.compact(signal))) narrator.remark("There is nothing to compact.");
    },
  },
  {
    name: "cost",
    description: "Show tokens, cost and what the cache saved",
    run: ({ chat, screen }) => void screen.transcript.add(table(costRows(chat))),
  },
  { name: "fork", argumentHint: "N PROMPT", description: "Try N read-only branches and keep one", run: fork },
  { name: "model", argumentHint: "[NAME]", description: "Go on with another model", run: changeModel },
  { name: "resume", argumentHint: "[SESSION]", description: "Go on with a saved chat", run: resumeChat },
  { name: "diff", description: "Show what has changed since the last commit", run: showDiff },
  { name: "quit", description: "Leave the chat", run: ({ quit }) => quit() },
];

/** Runs the command that the text names. Says whether it named one: a prompt may begin with a path, or use a skill. */
export async function runSlash(text: string, context: SlashContext): Promise<boolean> {
  const [, name, args = ""] = /^\/([a-z]*)(?:\s+(.*))?$/s.exec(text) ?? [];
  if (name === undefined) return false;
  const command = SLASH_COMMANDS.find((candidate) => candidate.name === name);
  if (!command) throw new TroupeError("config", `There is no command /${name}. /help lists them.`);
  if (args && !command.argumentHint) throw new TroupeError("config", `/${name} takes nothing after it.`);
  await command.run(context, args);
  return true;
}

async function fork({ chat, screen, narrator, signal }: SlashContext, args: string): Promise<void> {
  const [, count, prompt] = /^(\d+)\s+(.+)$/s.exec(args) ?? [];
  if (!prompt) {
    screen.editor.setText(`/fork ${args}`);
    return narrator.remark("Give a number and a prompt, such as: /fork 3 How could this be made faster?");
  }
  const branches = await chat.fork(Number(count), prompt, signal);
  signal.throwIfAborted();
  const answers = branches.map((branch) =>
    stacked(
      () => [bold(accent(branch.label))],
      branch.ok ? markdown(branch.text) : paragraph(branch.error.message, bad),
    ),
  );
  screen.transcript.add(columns(answers));
  const choices = branches.flatMap((branch, index) => {
    const key = String(index + 1) as KeyId;
    return branch.ok ? { value: branch.label, label: branch.label, description: oneLine(branch.text, 200), key } : [];
  });
  if (choices.length === 0) return;
  const chosen = await screen.choose("Go on from which branch?", [...choices, { value: "", label: "none" }], signal);
  const kept = branches.find(({ label }) => label === chosen);
  if (kept?.ok) await kept.keep();
  narrator.remark(kept ? `Kept ${kept.label}.` : "Kept none. The conversation is as it was.");
}

function usageOf({ name, argumentHint = "" }: Slash): string {
  return `/${name} ${argumentHint}`.trimEnd();
}

function table(rows: readonly [string, string][]): Drawing {
  const width = Math.max(...rows.map(([name]) => name.length)) + 2;
  return stacked(...rows.map(([name, text]) => marked(accent(name.padEnd(width)), paragraph(text))));
}
