import type { Chat } from "../../runtime/chat/chat.js";
import type { Narrator } from "./narrator.js";
import type { Screen } from "./screen.js";

/** What a command of the chat can reach. */
export interface SlashContext {
  chat: Chat;
  screen: Screen;
  narrator: Narrator;
  /** Aborts on Esc. */
  signal: AbortSignal;
  quit(): void;
  /** Leaves this conversation for the one in a session. */
  resume(session: string): Promise<void>;
}
