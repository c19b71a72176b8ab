import { TroupeError } from "../contracts/errors.js";
import type { AgentRunProgress, Conversation } from "../conversation/conversation.js";
import type { StoredRun } from "./journal.js";
import type { AgentRef } from "./scope.js";

export type EarlierRun =
  | { kind: "finished"; stored: StoredRun }
  /** `conversation` is a branch of its own if the agent has been sent other messages since. */
  | { kind: "unfinished"; conversation: Conversation; progress: AgentRunProgress };

type MessageHashes = Pick<AgentRunProgress, "promptHash" | "schemaHash">;

/** What became of a message that the agent was sent before under this key. Throws if its prompt or schema was another. */
export async function findEarlierRun(
  agent: AgentRef,
  main: Conversation,
  key: string,
  { promptHash, schemaHash }: MessageHashes,
): Promise<EarlierRun | undefined> {
  const { journal } = agent.scope;
  const assertSameMessage = (earlier: MessageHashes): void => {
    const otherSchema = earlier.schemaHash && schemaHash && earlier.schemaHash !== schemaHash;
    const otherPrompt = earlier.promptHash !== promptHash;
    if (!otherPrompt && !otherSchema) return;
    const use = otherPrompt ? "for another prompt" : "with another schema";
    throw new TroupeError("session-mismatch", `The key "${key}" was used ${use}. Use a new key or session.`);
  };

  const stored = await journal?.loadRun(agent.id, key);
  if (stored) {
    assertSameMessage(stored);
    return { kind: "finished", stored };
  }
  const mayBeAside = main.hasAsides && !main.unfinishedRun(key);
  const aside = mayBeAside ? await journal?.loadConversation(agent.id, main.head, key) : undefined;
  const conversation = aside ?? main;
  const progress = conversation.unfinishedRun(key);
  if (!progress) return undefined;
  assertSameMessage(progress);
  return { kind: "unfinished", conversation, progress };
}
