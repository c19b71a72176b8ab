import { TroupeError } from "../contracts/errors.js";
import type { Conversation, RunProgress } from "../conversation/conversation.js";
import type { StoredRun } from "./journal.js";
import type { AgentRef } from "./scope.js";

export type EarlierRun =
  | { kind: "finished"; stored: StoredRun }
  /** `conversation` is a branch of its own if later messages have overtaken the run. */
  | { kind: "unfinished"; conversation: Conversation; progress: RunProgress };

/** What became of a message that the agent was sent before under this key. Throws if its prompt was another. */
export async function findEarlierRun(
  agent: AgentRef,
  main: Conversation,
  key: string,
  promptHash: string | undefined,
): Promise<EarlierRun | undefined> {
  const { journal } = agent.scope;
  const assertSamePrompt = (earlier: Pick<RunProgress, "promptHash">): void => {
    if (earlier.promptHash === promptHash) return;
    throw new TroupeError(
      "session-mismatch",
      `The key "${key}" was used for another prompt. Use a new key or session.`,
    );
  };

  const stored = await journal?.loadRun(agent.id, key);
  if (stored) {
    assertSamePrompt(stored);
    return { kind: "finished", stored };
  }
  const mayBeAside = main.hasAsides && !main.unfinishedRun(key);
  const aside = mayBeAside ? await journal?.loadConversation(agent.id, main.head, key) : undefined;
  const conversation = aside ?? main;
  const progress = conversation.unfinishedRun(key);
  if (!progress) return undefined;
  assertSamePrompt(progress);
  return { kind: "unfinished", conversation, progress };
}
