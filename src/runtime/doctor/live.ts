// The checks of `troupe doctor --live`: a few small calls, through the same runtime as any job.
import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { Settings } from "../../config/settings.js";
import { messageOf } from "../../contracts/errors.js";
import { formatUsage } from "../../contracts/format.js";
import { tool } from "../../contracts/tool.js";
import { promptTokens } from "../../contracts/usage.js";
import { TOUCHES_NOTHING } from "../../tools/security.js";
import { type Job, openJob } from "../job.js";
import { startSupervisor } from "../start.js";
import type { DoctorCheck } from "./check.js";

/** Leaves room for a model that thinks first. */
const REPLY_CAP = 2048;
const SYSTEM = "You are being tested. Do just what is asked, in as few words as you can.";
const FILLER = "This line only makes the prefix long enough for the service to keep it.\n";
/** No tokenizer makes fewer of the filler. */
const FILLER_TOKENS = 14;

type Finding = Omit<DoctorCheck, "name">;

export async function* checkLive(settings: Settings, signal: AbortSignal | undefined): AsyncGenerator<DoctorCheck> {
  const maxTokens = Math.min(settings.maxTokens, REPLY_CAP);
  const supervisor = await startSupervisor({ ...settings, maxTokens, maxTurns: 3, maxRetries: 1 });
  let job: Job | undefined;
  try {
    job = await openJob(supervisor, { workdir: ".", policy: { allow: ["get_password"] } });
    const checks = { reply: checkReply, tools: checkTools, schema: checkSchema, cache: checkCache };
    for (const [name, check] of Object.entries(checks)) {
      const finding = await check(job, signal).catch((error: unknown): Finding => {
        signal?.throwIfAborted();
        return { state: "fail", detail: messageOf(error) };
      });
      yield { name, ...finding };
      if (name === "reply" && finding.state === "fail") return;
    }
    yield { name: "spent", state: "ok", detail: formatUsage(job.scope.account.spent.usage) };
  } finally {
    await job?.close();
    await supervisor.close();
  }
}

async function checkReply(job: Job, signal?: AbortSignal): Promise<Finding> {
  const { usage } = await job.spawn({ system: SYSTEM }).send("Say OK.", { signal });
  if (promptTokens(usage) > 0) return { state: "ok", detail: "The model answers, and its tokens are counted." };
  return {
    state: "warn",
    detail: "The model answers, but the service reports no usage: a budget pays each call in full.",
  };
}

async function checkTools(job: Job, signal?: AbortSignal): Promise<Finding> {
  const word = randomUUID().slice(0, 8);
  let called = false;
  const give = (): string => {
    called = true;
    return word;
  };
  const lookup = tool("get_password", "Gives today's password.", z.object({}), give, {
    readOnly: true,
    security: TOUCHES_NOTHING,
  });
  const agent = job.spawn({ system: SYSTEM, tools: [lookup] });
  const { codec } = job.scope.shared.defaultLane.service.facts;
  const cure =
    codec === "native" ? "Try native_tools: false" : "Try native_tools: true, another codec or a larger model";
  const answer = await agent.send("Call get_password, then tell me the password.", { signal }).then(
    ({ text }) => ({ text, failure: "" }),
    (error: unknown) => ({ text: "", failure: ` ${messageOf(error)}` }),
  );
  signal?.throwIfAborted();
  if (answer.text.includes(word))
    return { state: "ok", detail: `The model makes ${codec} calls and reads their results.` };
  const problem = called ? "called the tool but did not give its result" : "did not call the tool";
  return { state: "fail", detail: `The model ${problem}.${answer.failure} ${cure}.` };
}

async function checkSchema(job: Job, signal?: AbortSignal): Promise<Finding> {
  const schema = z.object({ sum: z.number() });
  await job.spawn({ system: SYSTEM }).send("What is 2 + 3?", { schema, signal, final: true });
  return { state: "ok", detail: "The model's answer fits a schema." };
}

async function checkCache(job: Job, signal?: AbortSignal): Promise<Finding> {
  const { settings, service } = job.scope.shared.defaultLane;
  if (!settings.promptCache) return { state: "skip", detail: "prompt_cache is off." };
  const { cache } = await job.scope.shared.describe();
  const minTokens = Math.max(cache?.minTokens ?? 4096, 1024);
  // The first line keeps an earlier run's cache from answering for this one.
  const system = `${randomUUID()}\n${FILLER.repeat(Math.ceil(minTokens / FILLER_TOKENS))}${SYSTEM}`;
  const parent = job.spawn({ system });
  await parent.send("Say OK.", { signal });
  const { usage } = await parent.fork().send("Say OK again.", { signal });
  const read = `A fork read ${usage.cacheReadTokens} of its ${promptTokens(usage)} tokens from the cache.`;
  if (usage.cacheReadTokens >= minTokens / 2) return { state: "ok", detail: read };
  const cure =
    service.name === "vllm"
      ? "Start vLLM with --enable-prompt-tokens-details"
      : "Expect forks to pay for their whole prefix";
  return { state: "warn", detail: `${read} The service keeps no cache, or does not report it. ${cure}.` };
}
