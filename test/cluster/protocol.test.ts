import { expect, test } from "vitest";
import { shareable } from "../../src/cluster/performer.js";
import { reportSchema } from "../../src/cluster/protocol.js";
import { chooseProfile } from "../../src/cluster/roster.js";
import { TroupeError } from "../../src/contracts/errors.js";

test("a worker's failure tells the coordinator that the service is overloaded, and what was billed", () => {
  const tokens = { inputTokens: 9, outputTokens: 1, cacheReadTokens: 0, cacheWriteTokens: 0 };
  const fault = { retry: "throttle", overloaded: true, tokens, receipt: { chargedUsd: 0.01 } };
  const failure = shareable(new TroupeError("service", "Overloaded.", { fault }), undefined);
  const status = { job: "job", delivery: "delivery", begun: true, outcome: { failure } };

  const heard = reportSchema.parse({ worker: "worker", statuses: [status] });

  expect(heard.statuses[0].outcome.failure.fault).toEqual(fault);
});

test("workers of 0.1.0, which would drop a message's pictures, are refused", () => {
  const model = { name: "small", takesReplyCap: true };
  const profile = { protocol: 1, provider: "vllm", model, codec: "native", ownEndpoint: true };

  expect(() => chooseProfile([{ id: "old", slots: 1, profile }], {})).toThrow("Run the same Troupe on every machine");
});
