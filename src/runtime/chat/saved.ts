import { statSync } from "node:fs";
import { join } from "node:path";
import { listSessions, readingSession } from "../../analysis/stored.js";
import { ignore } from "../../contracts/async.js";
import { JOURNAL_FILE } from "../../store/session.js";
import type { Store } from "../../store/store.js";
import { Journal } from "../../supervisor/journal.js";
import { CHAT_AGENT_ID } from "./agent.js";
import { typedTextOf } from "./user-calls.js";

export interface SavedChat {
  session: string;
  /** In epoch milliseconds. */
  changedAt: number;
  lastPrompt: string;
}

/** The sessions that hold a chat, newest first. One that cannot be read is left out. */
export async function savedChats(sessionsDir: string): Promise<SavedChat[]> {
  const chats: SavedChat[] = [];
  for (const { id, dir, record } of await listSessions(sessionsDir)) {
    const lastPrompt = record ? undefined : await readingSession(sessionsDir, id, lastPromptIn).catch(ignore);
    if (typeof lastPrompt === "string")
      chats.push({ session: id, changedAt: statSync(join(dir, JOURNAL_FILE)).mtimeMs, lastPrompt });
  }
  return chats.sort((a, b) => b.changedAt - a.changedAt);
}

async function lastPromptIn(store: Store): Promise<string | undefined> {
  const conversation = await (await Journal.open(store)).loadConversation(CHAT_AGENT_ID);
  const asked = conversation?.head.messages().findLast((message) => message.role === "user");
  return conversation && (asked ? typedTextOf(asked) : "");
}
