// A service can hold an answer to its schema, but most then cache the request apart from every one without that schema.
import type { JsonSchema } from "../contracts/message.js";
import { expectedTokens } from "../conversation/token-counts.js";
import type { ActiveRun } from "./active-run.js";

/** The run's schema, if the service can be given it without the loss of a warm prefix, now or later. */
export function answerSchemaOf({ setup, conversation, checker, options }: ActiveRun): JsonSchema | undefined {
  if (!checker) return undefined;
  const { cache } = setup.model;
  if (!cache || cache.survivesSchema || !setup.lane.settings.promptCache) return checker.jsonSchema;
  const readsNone = expectedTokens(conversation.settled) < cache.minTokens;
  const leavesNone = options.final || (setup.tools.size === 0 && expectedTokens(conversation.head) < cache.minTokens);
  return readsNone && leavesNone ? checker.jsonSchema : undefined;
}
