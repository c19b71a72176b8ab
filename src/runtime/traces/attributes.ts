// Troupe's facts in the words of OpenTelemetry's GenAI conventions.
import type { Attributes } from "@opentelemetry/api";
import { shortened } from "../../contracts/text.js";
import { promptTokens, type Usage } from "../../contracts/usage.js";
import type { AgentSetup } from "../../supervisor/scope.js";

/** Collectors refuse a whole batch that is too large, and one prompt can hold many files. */
const LONGEST_CONTENT = 16_000;

/** The providers that the conventions know by another name. */
const PROVIDER_NAMES: Readonly<Record<string, string>> = {
  "anthropic-api-key": "anthropic",
  "anthropic-oauth": "anthropic",
  "anthropic-cli": "anthropic",
  "openai-api-key": "openai",
  "openai-codex-oauth": "openai",
  "azure-openai": "azure.ai.openai",
  bedrock: "aws.bedrock",
  gemini: "gcp.gemini",
  vertex: "gcp.vertex_ai",
};

export function modelAttributes({ lane, model }: AgentSetup): Attributes {
  return {
    "gen_ai.provider.name": PROVIDER_NAMES[lane.service.name] ?? lane.service.name,
    "gen_ai.request.model": model.name,
    "troupe.service": lane.name,
  };
}

/** The conventions count cached tokens as input. */
export function usageAttributes(usage: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": promptTokens(usage),
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
    "gen_ai.usage.cache_write.input_tokens": usage.cacheWriteTokens,
  };
}

export function capturesContent(): boolean {
  return /^(true|span_only|span_and_event)$/i.test(
    process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "",
  );
}

export function clipped(text: string): string {
  return shortened(text, LONGEST_CONTENT);
}

/** The value of `gen_ai.input.messages` or `gen_ai.output.messages`. */
export function messagesJson(role: "user" | "assistant", text: string, finishReason?: string): string {
  return JSON.stringify([{ role, parts: [{ type: "text", content: clipped(text) }], finish_reason: finishReason }]);
}
