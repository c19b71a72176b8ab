import type { Activation } from "../actors/protocol.js";
import { timeoutMs } from "../config/settings.js";
import { sleep } from "../contracts/clock.js";
import { reviveError } from "../contracts/errors.js";
import { ActivationHost } from "./activation-host.js";
import type { ActiveRun } from "./active-run.js";
import { BatchedTurns } from "./batches/turns.js";
import type { ActivationResult } from "./engine-thread.js";
import { ToolCalls } from "./tool-calls.js";

/**
 * When a shared thread dies, any of its runs may be the cause. A run that has lost two gets a thread of its own, and
 * fails if it loses two more.
 */
const SUPERVISION = { sharedDeaths: 2, loneDeaths: 2, backOffMs: 50 };

/**
 * Has an engine actor carry the conversation to an answer. Another is started each time that its thread dies, and each
 * time that a request comes back from a batch.
 */
export async function activateUntilAnswered(run: ActiveRun): Promise<void> {
  const { batches } = run.agent.scope;
  const batched =
    batches && (run.options.batch || !batches.records.isEmpty) ? new BatchedTurns(run, batches) : undefined;
  try {
    await activateRepeatedly(run, batched);
  } finally {
    batched?.close();
  }
}

async function activateRepeatedly(run: ActiveRun, batched: BatchedTurns | undefined): Promise<void> {
  const tools = new ToolCalls(run);
  let compactions = 0;
  for (let deaths = 0; !isFinishedByTool(run); ) {
    const host = new ActivationHost(run, tools, batched);
    const activation = { ...activationOf(run, host), compactions };
    const result = await activate(run, activation, host, tools, deaths >= SUPERVISION.sharedDeaths);
    if (result.kind === "answered") return;
    run.signal.throwIfAborted();
    if (result.kind === "failed") throw reviveError(result.error);
    if (result.kind === "parked") {
      compactions = result.compactions;
      await batched?.travel();
      continue;
    }

    deaths += 1;
    if (deaths >= SUPERVISION.sharedDeaths + SUPERVISION.loneDeaths) throw result.death;
    run.emit({ type: "agent-restart", reason: result.death.message, alone: deaths >= SUPERVISION.sharedDeaths });
    await sleep(run.agent.scope.shared.clock, SUPERVISION.backOffMs * 2 ** (deaths - 1), run.signal);
    // A summary that is being written is paid for, and the next actor starts from it.
    await host.compaction;
  }
}

/** A tool's `finish`, or a hand-off, counts once its turn's results are in the conversation. */
function isFinishedByTool({ progress, conversation }: ActiveRun): boolean {
  return (progress.answer ?? progress.handoff) !== undefined && conversation.head.message?.role !== "assistant";
}

async function activate(
  run: ActiveRun,
  activation: Activation,
  host: ActivationHost,
  tools: ToolCalls,
  alone: boolean,
): Promise<ActivationResult> {
  const { agent, signal } = run;
  const { threads } = agent.scope.shared;
  const { thread, release } = alone ? await threads.lone(agent.depth > 0, signal) : threads.shared();
  tools.useThread(thread);
  try {
    return await thread.activate(activation, host, signal);
  } finally {
    host.close();
    release();
  }
}

function activationOf(
  { agent, setup, progress, options, checker }: ActiveRun,
  { lastStep }: ActivationHost,
): Activation {
  const { stopReason, refusal, correction } = lastStep.message?.role === "assistant" ? lastStep.message : {};
  return {
    stopReason,
    refusal,
    correction,
    turns: progress.turns,
    repairs: progress.repairs,
    maxTurns: agent.maxTurns + (progress.turnsOfOthers ?? 0),
    hasSchema: checker !== undefined,
    compacts: options.compacts !== false,
    callTimeoutMs: timeoutMs(setup.lane.settings, "callTimeoutSec"),
    driver: setup.lane.service.spec,
  };
}
