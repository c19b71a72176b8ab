// Why a reply ended. A reason that is not known here is never taken for success.
import { TroupeError } from "../contracts/errors.js";
import type { ReplyPart } from "../contracts/message.js";
import { type Reply, replyOf } from "../contracts/provider.js";
import { oneLine } from "../contracts/text.js";
import type { Metering } from "../contracts/usage.js";

/** What each service's reasons mean, in lower case. */
const REASONS = {
  end: ["stop", "end", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed"],
  calls: ["tool_calls", "tool_call", "tool_use", "function_call"],
  length: ["length", "model_length", "max_tokens", "max_output_tokens"],
  refusal: [
    "refusal",
    "content_filter",
    "safety",
    "recitation",
    "prohibited_content",
    "blocklist",
    "spii",
    "sensitive",
  ],
  malformed: ["malformed_function_call", "unexpected_tool_call", "tool_use_failed"],
  overflow: ["model_context_window_exceeded"],
  discarded: ["error", "abort", "insufficient_system_resource", "schema_enforcement_failed"],
};

type Meaning = keyof typeof REASONS;

const MEANINGS = new Map(
  Object.entries(REASONS).flatMap(([meaning, reasons]) => reasons.map((reason) => [reason, meaning as Meaning])),
);

const CORRECTION =
  "Your last tool call could not be read, so nothing was run. " +
  "Call one of your tools again, by its exact name and with valid JSON arguments, or answer without one.";

/** How a reply ended, in the service's own terms. */
export interface Stop {
  reason: string;
  /** For a refusal: the kind of policy, and the service's words. */
  category?: string | null;
  explanation?: string | null;
}

/** Gemini's endpoint gives two reasons, as in `function_call_filter: MALFORMED_FUNCTION_CALL`. */
export function meaningOf(reason: string): Meaning | undefined {
  const names = reason.toLowerCase().split(/:\s*/);
  return names.map((name) => MEANINGS.get(name)).find(Boolean);
}

/** The reply that ended so. Throws, with what it is billed for, if it cannot be used. */
export function replyEndingIn(stop: Stop, parts: readonly ReplyPart[], metering: Metering): Reply {
  const reason = oneLine(stop.reason, 80);
  const ended = (reply: Reply, more: Partial<Reply["message"]> = {}): Reply => ({
    ...metering,
    message: { ...reply.message, ...more },
  });
  switch (meaningOf(stop.reason)) {
    case "end":
    case "calls":
      return ended(replyOf(parts, "end"));
    case "length":
      return ended(replyOf(parts, "length"));
    case "refusal":
      return ended(replyOf(parts, "refusal"), { refusal: refusalText(stop) });
    case "malformed": {
      const prose = parts.filter(({ type }) => type !== "tool-call");
      return ended(replyOf(prose, "end"), { correction: CORRECTION });
    }
    case "overflow":
      throw new TroupeError("context", "The reply ran into the end of the model's window.", { fault: metering });
    case "discarded":
      throw new TroupeError("service", `The service gave up on its reply ("${reason}").`, {
        fault: { ...metering, retry: "again" },
      });
    case undefined:
      throw new TroupeError("service", `The reply ended for a reason that Troupe does not know: "${reason}".`, {
        fault: metering,
      });
  }
}

function refusalText({ reason, category, explanation }: Stop): string {
  const label = category ?? (reason === "refusal" ? undefined : reason);
  const why = label ? ` (${oneLine(label, 80)})` : "";
  const words = explanation ? `: ${oneLine(explanation, 400).replace(/\.$/, "")}` : "";
  return withCyberAdvice(`The model refused to answer${why}${words}.`);
}

/** A refusal, with what to do about it where a filter on security work may be the cause. */
export function withCyberAdvice(refusal: string, codes: readonly string[] = []): string {
  if (!/cyber/i.test([refusal, ...codes].join(" "))) return refusal;
  const cure = "Use another model, or set fallback to a service that takes over refused tasks";
  return `${refusal} Harmless security work can trip the vendor's cyber filter. ${cure}.`;
}
