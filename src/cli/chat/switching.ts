// `/model` and `/resume`.
import { TroupeError } from "../../contracts/errors.js";
import { didYouMean } from "../../contracts/spelling.js";
import { oneLine } from "../../contracts/text.js";
import { savedChats } from "../../runtime/chat/saved.js";
import type { SlashContext } from "./context.js";

const STAY = { value: "", label: "none" };

export async function changeModel({ chat, screen, narrator, signal }: SlashContext, given: string): Promise<void> {
  const { service } = chat.scope.shared.defaultLane;
  const present = chat.model.name;
  if (/\s/.test(given)) throw new TroupeError("config", "/model takes one name.");
  const listed = given ? [] : ((await service.listModels?.().catch(() => [])) ?? []);
  const choices = [...new Set([present, ...listed])].map((name) => ({ value: name, label: oneLine(name) }));
  const model = choices.length > 1 ? await screen.choose("Go on with which model?", choices, signal) : given;
  if (!model || model === present) return narrator.remark(`The model is ${present}. /model NAME changes it.`);
  await chat.useModel(model);
  narrator.remark(`Now ${chat.model.name}. It reads the conversation once without the cache.`);
}

export async function resumeChat(
  { chat, screen, narrator, signal, resume }: SlashContext,
  given: string,
): Promise<void> {
  const { session: present, shared } = chat.scope;
  if (given === present?.name) return narrator.remark(`This is the session ${given}.`);
  const saved = (await savedChats(shared.settings.sessionsDir)).filter(({ session }) => session !== present?.name);
  const names = saved.map(({ session }) => session);
  if (given && !names.includes(given))
    throw new TroupeError("config", `No chat is saved as "${given}".${didYouMean(given, names)}`);
  if (saved.length === 0) return narrator.remark('No other chat is saved. "troupe --session NAME" keeps one.');

  const choices = saved
    .filter(({ session }) => !given || session === given)
    .map(({ session, changedAt, lastPrompt }) => {
      // Swedish dates are written as 2026-12-31.
      const day = new Date(changedAt).toLocaleDateString("sv-SE");
      return { value: session, label: session, description: `${day} · ${oneLine(lastPrompt, 200)}` };
    });
  const losesThis = !present && chat.messages.length > 0;
  const title = `Go on with which chat?${losesThis ? " This one is not saved, and will be lost." : ""}`;
  const session = given && !losesThis ? given : await screen.choose(title, [...choices, STAY], signal);
  if (session) await resume(session);
}
