import { isTerminal, type RunResult, type TroupeEvent } from "../../bus/events.js";
import type { Prompt } from "../../contracts/content.js";
import { asTroupeError, TroupeError } from "../../contracts/errors.js";
import { addUsage, NO_USAGE } from "../../contracts/usage.js";
import { answerToRubric, GRADING_REQUEST, type Grade, gradeSchema } from "../../skills/rubric.js";
import type { Skill } from "../../skills/skill.js";
import type { Agent } from "../../supervisor/agent.js";
import { sameModelAs } from "../../supervisor/agent-setup.js";
import { recentExchanges, recordExchange } from "../../supervisor/exchange.js";
import type { SendOptions, ToolSource } from "../../supervisor/scope.js";

/** How much of the conversation so far a skill's agent is shown. */
const HISTORY_BYTES = 16 * 1024;

/**
 * Has a child answer as the skill's agent, and appends the exchange to the parent's conversation. To `onEvent` it is
 * one run, however many the rubric takes: it sees no draft, and one terminal event with the usage of them all.
 */
export async function askSkillAgent<Output>(
  parent: Agent,
  { skill, system, tools }: { skill: Skill; system: string; tools: readonly ToolSource[] },
  prompt: Prompt,
  { schema, exactSchema, signal, key, onEvent }: SendOptions<Output>,
): Promise<RunResult<Output>> {
  const { bus, journal } = parent.scope;
  const { setup, conversation } = await parent.wake();
  const id = key === undefined ? undefined : `${parent.id}/${skill.name}/${key}`;
  const history = recentExchanges(conversation.settled, HISTORY_BYTES);
  const child = parent.child({ id, label: `skill:${skill.name}`, ...sameModelAs(setup), system, tools, history });
  let usage = NO_USAGE;
  let answer: RunResult<Output> | undefined;
  let last: TroupeEvent | undefined;
  let tries = 0;

  const counted = async <Result extends RunResult>(run: Promise<Result>): Promise<Result> => {
    const outcome = await run.catch(asTroupeError);
    usage = addUsage(usage, outcome.usage);
    if (outcome instanceof TroupeError) throw outcome;
    return outcome;
  };
  const watch = (event: TroupeEvent): void => {
    last = event;
    if (!isTerminal(event) && !(skill.rubric && event.type === "text-delta")) onEvent?.(event);
  };
  const tell = (body: Parameters<typeof bus.emit>[0]): void =>
    onEvent?.({ ...body, agentId: child.id, runId: last?.runId ?? "", seq: last?.seq ?? 0, at: Date.now() });
  const ask = async (message: Prompt): Promise<void> => {
    tries += 1;
    answer = await counted(
      child.send(message, { schema, exactSchema, signal, key: id && `try-${tries}`, onEvent: watch }),
    );
  };
  const grade = async (): Promise<Grade | undefined> => {
    const grader = child.fork({ id: id && `${id}/rubric-${tries}`, label: "rubric", only: [] });
    try {
      return (await counted(grader.send(GRADING_REQUEST, { schema: gradeSchema, signal, key: id && "grade" }))).output;
    } catch (error) {
      const { kind, message } = asTroupeError(error);
      if (kind === "cancelled") throw error;
      bus.emit({ type: "notice", message: `The answer of the skill ${skill.name} could not be graded. ${message}` });
      return undefined;
    }
  };

  try {
    await (skill.rubric ? answerToRubric(prompt, { ask, grade }) : ask(prompt));
    const result = { ...(answer as RunResult<Output>), usage };
    if (id === undefined || !(await journal?.loadRun(id, "recorded"))) {
      if (id !== undefined) journal?.saveRun(id, "recorded", { promptHash: undefined, text: "", usage });
      await recordExchange(parent, prompt, result.text);
    }
    if (skill.rubric) tell({ type: "text-delta", delta: result.text });
    tell({ type: "run-done", ...result });
    return result;
  } catch (cause) {
    const { kind, message } = asTroupeError(cause);
    const error = new TroupeError(kind, message, { usage, cause });
    tell({ type: "error", error: error.toJSON(), kind, message });
    throw error;
  }
}
