import { said } from "../../conversation/conversation.js";
import type { Executor, MessageHistory } from "../../swarm/inputs.js";

/** Some services join two user messages into one, and a cache can end only where a message does. */
const ACKNOWLEDGEMENT = "I have read it.";

/** Makes tasks with the same opening fork one conversation that holds it, so that the service caches it once. */
export function withSharedOpenings(executor: Executor): Executor {
  const conversations = new Map<string, MessageHistory>();
  return {
    ...executor,
    execute({ opening, ...task }) {
      if (opening === undefined) return executor.execute(task);
      const from = conversations.get(opening) ?? {
        messages: [{ role: "user", content: opening }, said(ACKNOWLEDGEMENT)],
      };
      conversations.set(opening, from);
      return executor.execute({ ...task, from });
    },
  };
}
