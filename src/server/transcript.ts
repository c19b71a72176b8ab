import { homeOfAgent, readingSession } from "../analysis/stored.js";
import type { Message } from "../contracts/message.js";
import { Journal } from "../supervisor/journal.js";
import { refusal } from "./refusal.js";
import type { AgentTranscript } from "./schemas.js";

function entriesOf(message: Message): AgentTranscript["entries"] {
  if (message.role === "user") return [{ kind: "user", text: message.content }];
  if (message.role === "tool") {
    return message.results.map(({ name, content, isError }) => ({
      kind: isError ? "tool-error" : "tool-result",
      tool: name,
      text: content,
    }));
  }
  return message.parts.map((part) =>
    part.type === "tool-call"
      ? { kind: "tool-call", tool: part.name, text: part.args }
      : { kind: part.type === "text" ? "assistant" : "thinking", text: part.text },
  );
}

/** An agent's conversation up to its last committed step, from the session's journal. */
export async function readTranscript(sessionsDir: string, id: string, agentId: string): Promise<AgentTranscript> {
  const [session, agent] = await homeOfAgent(sessionsDir, id, agentId);
  return readingSession(sessionsDir, session, async (store) => {
    const conversation = await (await Journal.open(store)).loadConversation(agent);
    if (!conversation) throw refusal(404, `The run ${id} holds no conversation of the agent ${agentId}.`);
    return {
      system: conversation.head.frame.system,
      inherited: conversation.forkPoint?.messages().flatMap(entriesOf).length ?? 0,
      entries: conversation.head.messages().flatMap(entriesOf),
    };
  });
}
