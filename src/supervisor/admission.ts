// What a run's next request asks of the gate, and what it may then send.

import { HistoryBytes } from "../conversation/encoded.js";
import type { Step } from "../conversation/step.js";
import { expectedTokens, tokenBound } from "../conversation/token-counts.js";
import type { Grant } from "../engine/loop.js";
import { suspicionOf } from "../engine/truncation.js";
import { fileTokenFactor } from "../providers/file-limits.js";
import type { ActiveRun } from "./active-run.js";
import { answerSchemaOf } from "./answer-format.js";
import { cachePlacesOf } from "./cache-places.js";
import type { Admission, Ticket } from "./gate.js";
import { capDemandOf } from "./reply-caps.js";

/** `canGrow`: a reply that is cut off at this cap gets another try. */
export function admissionOf(
  run: ActiveRun,
  { isRetry, inBatch }: { isRetry?: boolean; inBatch?: boolean },
): { admission: Admission; canGrow: boolean } {
  const { agent, setup, conversation, progress } = run;
  const { head, forkPoint } = conversation;
  const { countInput } = setup.lane.service;
  const { replyCap, leastReplyCap, canGrow } = capDemandOf(run);
  const cache = setup.lane.settings.promptCache ? setup.model.cache : undefined;
  const lastReply = lastReplyOf(run);
  const startsAtCacheable =
    cache && forkPoint && lastReply === forkPoint && expectedTokens(forkPoint) >= cache.minTokens;
  agent.scope.journal?.assertWritable();
  const admission: Admission = {
    account: agent.account,
    model: setup.model,
    tier: inBatch ? "batch" : undefined,
    underWay: progress.turns > 0 || isRetry === true || agent.depth > 0,
    // The requests of a batch leave together, so none can wait for another to write the cache.
    prefix: startsAtCacheable && !inBatch ? forkPoint : undefined,
    expectedTokens: expectedTokens(head),
    inputBound: () => tokenBound(head, fileTokenFactor(setup.model.name)),
    cachedTokens: cache && lastReply ? expectedTokens(lastReply) : undefined,
    countInput: countInput && (() => countInput(historyOf(run))),
    replyCap,
    leastReplyCap,
    exactReplyCap: setup.exactMaxTokens,
    notice: (message) => agent.scope.bus.emit({ type: "notice", message }),
  };
  return { admission, canGrow };
}

export function grantOf(run: ActiveRun, ticket: Ticket, admission: Admission, canGrow: boolean): Grant {
  const { agent, setup, conversation, progress } = run;
  const { head, forkPoint } = conversation;
  const mayCallTools = setup.tools.size > 0 && agent.rights.only?.size !== 0;
  const mayGoOn = !forkPoint || lastReplyOf(run) !== forkPoint || mayCallTools;
  return {
    maxTokens: ticket.replyCap,
    lowered: ticket.replyCap !== admission.replyCap,
    capCanGrow: canGrow,
    answerSchema: answerSchemaOf(run),
    places: cachePlacesOf(head, forkPoint, agent.expectsAnotherTurn?.(progress.turns + 1) ?? mayGoOn),
    suspicion: suspicionOf(head, setup.model),
  };
}

/** The run's conversation, encoded on this thread. */
export function historyOf({ setup, conversation }: ActiveRun): HistoryBytes {
  const { service, prefixes } = setup.lane;
  const { head, sharedStep } = conversation;
  return new HistoryBytes(service.driver, head.frame, prefixes.of(sharedStep), head.messages(sharedStep.length));
}

/** The run's last reply, or the point at which it forked if it has had none. */
function lastReplyOf({ conversation: { head, forkPoint } }: ActiveRun): Step | undefined {
  return head.findLast((step) => step.message?.role === "assistant" || step === forkPoint);
}
