// The errors with which services turn a request away, in their own shapes and words.
import type { Format, RefusingFault, SimulatedFault, SimulatorOptions } from "./types.js";

export type HttpAnswer = [status: number, body: unknown, headers?: Record<string, string>];

/** Local servers and small hosts give an overflow no code, only words. */
const OVERFLOW_WORDS = {
  vllm: "The request is over this model's maximum context length.",
  "lm-studio": "The number of tokens to keep is greater than the context length.",
  "llama.cpp": "The request exceeds the available context size.",
  other: "Input length 16000 exceeds the maximum allowed input length of 8192 tokens.",
} as const;

export const CYBER_POLICY = {
  type: "invalid_request_error",
  code: "cyber_policy",
  message: "This content was flagged for possible cybersecurity risk.",
} as const;

/** The faults that strike a request which the service has accepted. */
const AFTER_ACCEPTANCE = ["cut", "early-end", "stream-error", "stall", "gateway-timeout", "expired"];

export function refuses(fault: SimulatedFault): fault is RefusingFault {
  return !AFTER_ACCEPTANCE.includes(fault.type);
}

export function refusalFor(format: Format, fault: RefusingFault, options: SimulatorOptions): HttpAnswer {
  const answer = ownRefusal(format, fault, options);
  const [status, body, headers] = answer;
  if (options.provider !== "openrouter" || status !== 400) return answer;
  // OpenRouter wraps the answer of the vendor behind it.
  const metadata = { provider_name: "Simulated", raw: JSON.stringify(body) };
  return [status, { error: { code: status, message: "Provider returned error", metadata } }, headers];
}

function ownRefusal(format: Format, fault: RefusingFault, { runtime, quirks }: SimulatorOptions): HttpAnswer {
  switch (fault.type) {
    case "rate-limit": {
      const { retryAfterMs, inWords } = fault;
      if (retryAfterMs === undefined) return format.error("rate-limit", "Simulated rate-limit");
      if (inWords)
        return format.error("rate-limit", `Rate limit reached. Please try again in ${retryAfterMs / 1000}s.`);
      const [status, body, headers] = format.error("rate-limit", "Simulated rate-limit");
      return [status, body, { ...headers, "retry-after-ms": String(retryAfterMs) }];
    }
    case "overflow":
      if (quirks?.includes("overflow-in-words")) return format.error("invalid", OVERFLOW_WORDS.other);
      if (runtime && runtime !== "ollama") return format.error("invalid", OVERFLOW_WORDS[runtime]);
      return format.error("overflow", "Simulated overflow");
    case "no-credit":
      return format.error("invalid", "Your credit balance is too low to access the API.");
    case "moderation":
      return [403, { error: { code: 403, message: 'Your input was flagged by moderation for "violence".' } }];
    case "cyber-policy":
      return [400, { error: CYBER_POLICY }];
    case "tool-use-failed":
      return [
        400,
        { error: { type: "invalid_request_error", code: "tool_use_failed", message: "Failed to call a function." } },
      ];
    default:
      return format.error(fault.type, `Simulated ${fault.type}`);
  }
}
