import { z } from "zod";
import type { Prompt } from "../contracts/content.js";

const MAX_RUBRIC_RETRIES = 2;

export const gradeSchema = z.object({
  pass: z.boolean(),
  criticism: z.string().default("").describe("What the answer lacks or gets wrong, if it does not pass."),
});

export type Grade = z.output<typeof gradeSchema>;

export const GRADING_REQUEST = `Now grade the answer above against the skill's instructions and what the user asked. \
Fail it only for something that they demand and it lacks, or a claim that the tool results contradict, and say exactly \
what. Do not fail it for style. Call no tool.`;

interface Examination {
  /** Asks the skill's agent, in its one conversation. */
  ask(prompt: Prompt): Promise<void>;
  /** Has a fork judge the last answer. Gives nothing if it could not. */
  grade(): Promise<Grade | undefined>;
}

/** Asks, then asks again with the criticism until an answer passes. The last try stands ungraded. */
export async function answerToRubric(prompt: Prompt, { ask, grade }: Examination): Promise<void> {
  await ask(prompt);
  for (let retry = 0; retry < MAX_RUBRIC_RETRIES; retry++) {
    const verdict = await grade();
    if (verdict?.pass !== false) return;
    await ask(`Your answer was checked against the skill's instructions, and fell short:\n${verdict.criticism}\n\n\
Give the whole answer again with that put right. Do not repeat an action that has already taken effect.`);
  }
}
