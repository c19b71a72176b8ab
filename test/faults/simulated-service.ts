// A model service with no network. It reads each request from the bytes that the core encoded, and keeps a bill.
import { sleep } from "../../src/contracts/clock.js";
import { TroupeError } from "../../src/contracts/errors.js";
import { replyOf } from "../../src/contracts/provider.js";

const PRICE = { input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25 };
const REFUSALS = {
  "rate-limit": { retry: "throttle", retryAfterMs: 5, free: true },
  overloaded: { retry: "throttle", overloaded: true, free: true },
};

/** A `relayed` service has its requests made by the supervisor, and any other by the engine threads. */
export function simulatedService(model, relayed: boolean) {
  const bill = { costUsd: 0 };

  async function send({ history, maxTokens }, sink, signal, clock) {
    const fault = model.fault()?.type;
    if (REFUSALS[fault]) {
      await sleep(clock, 1, signal);
      throw new TroupeError("service", fault, { fault: REFUSALS[fault] });
    }
    const body = Buffer.concat(history.chunks()).toString();
    const messages = JSON.parse(`[${body}]`).slice(1);
    const asked = messages.findLastIndex(({ role }) => role === "user");
    const turn = messages.slice(asked).filter(({ role }) => role === "assistant").length + 1;
    const { reply, thinking, toolCalls, delayMs } = model.ask(messages[asked].content, turn, body);
    const outputTokens = Math.min(thinking.length / 4 + 20, maxTokens ?? Number.POSITIVE_INFINITY);
    const tokens = { inputTokens: Math.ceil(body.length / 4), outputTokens, cacheReadTokens: 0, cacheWriteTokens: 0 };
    bill.costUsd += (tokens.inputTokens * PRICE.input + outputTokens * PRICE.output) / 1e6;

    await sleep(clock, delayMs, signal);
    model.answered(reply);
    sink.begin();
    sink.thinking(thinking);
    sink.text(reply);
    await sleep(clock, 1, signal);
    if (fault) throw new TroupeError("service", fault, { fault: { retry: "again" } });
    const calls = toolCalls.map(({ name, args }) => ({
      type: "tool-call",
      id: reply,
      name,
      args: JSON.stringify(args),
    }));
    return replyOf([{ type: "text", text: reply }, ...calls], outputTokens === maxTokens ? "length" : "end", tokens);
  }

  const driverOn = (clock) => ({
    opening: (frame) => ({ text: JSON.stringify(frame) }),
    message: (message) => ({ text: `,${JSON.stringify(message)}` }),
    send: (request, sink, signal) => send(request, sink, signal, clock),
  });
  const cache = { minTokens: 1024, ttlMs: 300_000, readable: relayed ? "finished" : "begun" };
  const open = (clock) => ({
    name: "simulated",
    defaultModel: "model",
    facts: { codec: "native" },
    driver: driverOn(clock),
    spec: relayed ? undefined : {},
    describe: async (name) => ({ name, price: PRICE, cache, takesReplyCap: true }),
  });
  return { bill, driverOn, open };
}
