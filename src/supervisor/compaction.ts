import type { TroupeEvent } from "../bus/events.js";
import { abortable } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import type { Step } from "../conversation/step.js";
import { expectedTokens, reportedTokens, tokenBound } from "../conversation/token-counts.js";
import {
  compacted,
  compactionCut,
  inputBudget,
  pieceSummaryPrompt,
  SUMMARY_PROMPT,
  transcriptOf,
  trimmed,
} from "../engine/context.js";
import type { ActiveRun } from "./active-run.js";
import { sameModelAs } from "./agent-setup.js";
import { delegate } from "./relatives.js";
import { replyCapOf } from "./reply-caps.js";
import type { AgentRef } from "./scope.js";

const SMALLEST_PIECE = 1000;
const SUMMARISER = { label: "summary", only: [], maxTurns: 3 };

const summaries = new WeakMap<Step, Promise<string | undefined>>();

function budgetOf(run: ActiveRun): number {
  const { contextWindow } = run.setup.model;
  return contextWindow ? inputBudget(contextWindow, replyCapOf(run)) : Number.POSITIVE_INFINITY;
}

/** Whether the next request would be over the input budget. Counts exactly where it is close and the service can. */
export function isNearWindow(run: ActiveRun): boolean | Promise<boolean> {
  const { head } = run.conversation;
  const { service } = run.setup.lane;
  const budget = budgetOf(run);
  const approximate = expectedTokens(head) > budget;
  if (!service.countTokens || tokenBound(head) <= budget) return approximate;
  const counted = head.findLast((step) => reportedTokens(step) !== undefined);
  const frame = counted ? "" : head.frame.system + JSON.stringify(head.frame.tools);
  const fileTokens = head.fileTokens - (counted?.fileTokens ?? 0);
  return service.countTokens(frame + transcriptOf(head.messages(counted?.length)), head.frame.model).then(
    (tokens) => (reportedTokens(counted) ?? 0) + tokens + fileTokens > budget,
    () => approximate,
  );
}

/**
 * Starts a new conversation from a summary and the recent turns, or, with no `request` in hand, from the summary alone.
 * Says whether there was anything to gain.
 */
export async function compact(run: ActiveRun): Promise<boolean> {
  const { conversation, request } = run;
  const { head } = conversation;
  const messages = head.messages();
  // At three bytes a token, what stays takes a quarter of the budget.
  const keepBytes = request === undefined ? 0 : Math.floor(Math.min(budgetOf(run) * 0.75, head.bytes / 4));
  const cut = compactionCut(messages, keepBytes);
  const recent = messages.slice(cut);
  const kept = recent.some((message) => message.role === "user" && message.content === request?.content);
  const older = head.findLast((step) => step.length === cut) as Step;
  const next =
    cut === 0
      ? request !== undefined && trimmed(messages, keepBytes)
      : compacted(await summaryOf(run, older), kept ? undefined : request, recent, keepBytes);
  if (!next) return false;
  conversation.replaceHistory(next);
  run.emit({ type: "compaction", beforeTokens: expectedTokens(head), afterTokens: expectedTokens(conversation.head) });
  return true;
}

/** Forks that outgrow the window together share one summary of their prefix. If its writer fails, another writes it. */
async function summaryOf(run: ActiveRun, older: Step): Promise<string> {
  for (let begun = summaries.get(older); begun; begun = summaries.get(older)) {
    const summary = await abortable(begun, run.signal);
    if (summary !== undefined) return summary;
  }
  const writing = summarise(run, older);
  summaries.set(
    older,
    writing.catch(() => void summaries.delete(older)),
  );
  return writing;
}

/** The helper's summary, or nothing if it could not read all it was given. One that ran into its cap will do. */
async function ask(run: ActiveRun, helper: AgentRef, prompt: string): Promise<string | undefined> {
  let written = "";
  const onEvent = (event: TroupeEvent): void => {
    if (event.type === "turn-start") written = "";
    else if (event.type === "text-delta") written += event.delta;
  };
  try {
    return (await delegate(run, helper, prompt, { signal: run.signal, compacts: false, onEvent })).text;
  } catch (error) {
    const kind = error instanceof TroupeError && error.kind;
    if (kind === "context" || kind === "max-turns") return undefined;
    if (kind === "truncated" && written.trim()) return written;
    throw error;
  }
}

/** A fork writes the summary, so that it reads the conversation from cache. One that is too long is summarised in pieces. */
async function summarise(run: ActiveRun, older: Step): Promise<string> {
  const budget = budgetOf(run);
  const whole = expectedTokens(older) <= budget && (await ask(run, run.agent.child(SUMMARISER, older), SUMMARY_PROMPT));
  if (whole) return whole;

  let rest = transcriptOf(older.messages());
  let size = Math.floor(Math.min(budget, rest.length / 2) + SMALLEST_PIECE);
  let summary = "";
  while (rest) {
    const helper = run.agent.child({ ...SUMMARISER, ...sameModelAs(run.setup) });
    const next = await ask(run, helper, pieceSummaryPrompt(summary, rest.slice(0, size)));
    if (next !== undefined) {
      summary = next;
      rest = rest.slice(size);
    } else if (size > SMALLEST_PIECE) size = Math.floor(size / 2);
    else throw new TroupeError("context", "The model's window is too small to summarise this conversation.");
  }
  return summary;
}
