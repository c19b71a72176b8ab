import { TroupeError } from "../contracts/errors.js";
import type { Conversation, RunProgress } from "../conversation/conversation.js";
import type { StoredRun } from "./journal.js";
import type { AgentRef } from "./scope.js";

export type EarlierRun =
  | { kind: "finished"; stored: StoredRun }
  /** `conversation` is a branch of its own if later messages have overtaken the run. */
  | { kind: "unfinished"; conversation: Conversation; progress: RunProgress };

type MessageHashes = Pick<RunProgress, "promptHash" | "schemaHash">;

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
    const use = earlier.promptHash === promptHash ? otherSchema && "with another schema" : "for another prompt";
    if (use) throw new TroupeError("session-mismatch", `The key "${key}" was used ${use}. Use a new key or session.`);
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
