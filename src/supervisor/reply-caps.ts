// The cap on a run's replies.
import { DEFAULT_MAX_TOKENS } from "../config/settings.js";
import { replyCap } from "../engine/context.js";
import type { ActiveRun } from "./active-run.js";

/** How much larger the cap is for the one more try that a cut-off reply gets, and the least that is worth that try. */
const RAISE = { wanted: 4, least: 1.5 };

type CappedRun = Pick<ActiveRun, "agent" | "setup" | "conversation">;

/** The room that a reply is given, both in a budget and in the model's window. */
export function replyCapOf({ agent, setup, conversation }: CappedRun): number | undefined {
  if (!setup.model.takesReplyCap) return undefined;
  if (setup.exactMaxTokens) return agent.maxTokens;
  return replyCap(setup.model, agent.maxTokens, agent.account.capped, conversation.head.frame.reasoningEffort);
}

export interface CapDemand {
  replyCap: number | undefined;
  leastReplyCap?: number;
  /** Troupe chose this cap, and would try a larger one if the reply were cut off. */
  canGrow: boolean;
}

/** The cap for the run's next request. */
export function capDemandOf(run: CappedRun & Pick<ActiveRun, "progress">): CapDemand {
  const { agent, setup, progress } = run;
  const usual = replyCapOf(run);
  const isOurs = agent.maxTokens === DEFAULT_MAX_TOKENS && !setup.exactMaxTokens;
  if (!isOurs || usual === undefined) return { replyCap: usual, canGrow: false };
  // With no budget, a cap would only be a guess at the model's limit, and a wrong guess is refused.
  if (!agent.account.capped) return { replyCap: setup.model.limitsOwnReplies ? undefined : usual, canGrow: false };
  const raised = replyCap(setup.model, RAISE.wanted * usual, true) ?? usual;
  const leastReplyCap = Math.ceil(RAISE.least * usual);
  if (raised < leastReplyCap) return { replyCap: usual, canGrow: false };
  return progress.wasCutOff ? { replyCap: raised, leastReplyCap, canGrow: false } : { replyCap: usual, canGrow: true };
}
