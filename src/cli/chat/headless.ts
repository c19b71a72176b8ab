import { fstatSync } from "node:fs";
import { isTerminal, type RunResult } from "../../bus/events.js";
import type { Settings } from "../../config/settings.js";
import { ignore } from "../../contracts/async.js";
import { withoutCiCommands } from "../../contracts/ci-commands.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { formatTokens } from "../../contracts/format.js";
import { oneLine } from "../../contracts/text.js";
import { serviceLine } from "../../providers/service.js";
import { Chat, type ChatOptions } from "../../runtime/chat/chat.js";
import type { ChatEvent } from "../../runtime/chat/events.js";
import { interruption, note } from "../exit.js";
import { AnswerWriter } from "./answer-writer.js";
import { callSubject, resultSummary } from "./calls.js";
import { StreamText } from "./stream-text.js";

/** How long a turn's text waits before it flows into a pipe, where a false start would be read as answer. */
const PIPE_HOLD_MS = 1000;

const STREAMS = { write: (text: string) => void process.stdout.write(text), warn: note };
const SILENCE = { write: ignore, warn: ignore };

/** Answers one prompt: the text goes to stdout, as it comes or as one JSON object, and all else to stderr. */
export async function answerOnce(
  settings: Settings,
  options: ChatOptions,
  prompt: string,
  json: boolean,
): Promise<void> {
  const signal = interruption();
  const chat = await Chat.open(settings, options);
  const answer = new AnswerWriter(json ? SILENCE : STREAMS, holdMs());
  const printer = new Printer(answer);
  const { service } = chat.scope.shared.defaultLane;
  if (service.facts.discovered) note(serviceLine(service));
  for (const warning of chat.warnings) note(`troupe: ${warning}`);
  chat.events$.subscribe((event) => printer.print(event));
  const outcome = await chat.send(prompt, signal).catch(asTroupeError);
  if (json) process.stdout.write(`${jsonOf(chat, outcome)}\n`);
  await chat.close();
  if (outcome instanceof TroupeError) throw outcome;
  if (answer.hadFalseStart && !json && !process.stdout.isTTY)
    throw new TroupeError("service", "The output holds a false start before the answer. --json gives only the answer.");
}

/** A terminal gets text at once, since a person can tell a retry from the answer. A file gets only whole turns. */
function holdMs(): number {
  if (process.stdout.isTTY) return 0;
  return fstatSync(process.stdout.fd).isFile() ? Number.POSITIVE_INFINITY : PIPE_HOLD_MS;
}

/** The object that every run prints, with the answer beside it. */
function jsonOf(chat: Chat, outcome: RunResult | TroupeError): string {
  const failed = outcome instanceof TroupeError;
  const object = {
    version: 1,
    session: chat.scope.session?.name ?? null,
    complete: !failed,
    usage: chat.spent.usage,
    files: [],
    routes: [],
    findings: [],
    outputs: {},
    text: failed ? null : outcome.text,
    ...(failed && { error: { kind: outcome.kind, message: outcome.message } }),
  };
  // JSON leaves the controls above ASCII as they are, and some terminals act on them.
  return JSON.stringify(object).replace(/\p{Cc}/gu, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

class Printer {
  readonly #thinking = new StreamText();
  readonly #labels = new Map<string, string>();
  #thinkingOpen = false;
  /** What has been written of the last line of thinking. */
  #thoughtLine = "";

  constructor(private readonly answer: AnswerWriter) {}

  print(event: ChatEvent): void {
    if (event.type === "run-start") this.#labels.set(event.agentId, oneLine(event.label ?? event.agentId));
    const { speaks } = event;
    if (speaks) this.#speak(event);
    const line = progressLine(event);
    const label = speaks ? undefined : this.#labels.get(event.agentId);
    if (line) note(label ? `  ${label}: ${line}` : line);
  }

  #speak(event: ChatEvent): void {
    if (event.type === "thinking-delta") {
      this.#thinkingOpen = true;
      const line = withoutCiCommands(this.#thoughtLine + this.#thinking.push(event.delta));
      process.stderr.write(line.slice(this.#thoughtLine.length));
      this.#thoughtLine = line.slice(line.lastIndexOf("\n") + 1);
      return;
    }
    if (this.#thinkingOpen) note(this.#thinking.end());
    this.#thinkingOpen = false;
    this.#thoughtLine = "";
    if (event.type === "text-delta") this.answer.push(event.delta);
    // What had come by Ctrl-C is kept. A reply that failed is never an answer.
    if (event.type === "turn-retry" || (event.type === "error" && event.kind !== "cancelled")) this.answer.discard();
    if (event.type === "turn-done" || isTerminal(event)) this.answer.endTurn();
  }
}

function progressLine(event: ChatEvent): string | undefined {
  switch (event.type) {
    case "tool-exec-start":
      return `→ ${event.toolName} ${callSubject(event.args)}`;
    case "tool-exec-end":
      return `${event.isError ? "✗" : "✓"} ${oneLine(event.toolName)}: ${resultSummary(event.result, event.isError)}`;
    case "turn-done": {
      const { inputTokens, cacheWriteTokens, outputTokens, cacheReadTokens } = event.usage;
      return `[turn done in=${inputTokens + cacheWriteTokens} out=${outputTokens} cached=${cacheReadTokens}]`;
    }
    case "turn-retry":
      return `[retrying: ${oneLine(event.reason)}]`;
    case "compaction":
      return `[compacted ${formatTokens(event.beforeTokens)} tokens to ${formatTokens(event.afterTokens)}]`;
    case "error":
      return event.speaks ? undefined : `✗ ${oneLine(event.message)}`;
    case "notice":
    case "permission_reload_failed":
      return `troupe: ${event.message}`;
    default:
      return undefined;
  }
}
