// What a model accepts, read from its name.
import type { ReasoningEffort } from "../contracts/message.js";

/** What gateways and clouds put round a model's own name: `openai/`, `us.anthropic.`, `-v1:0`, `:nitro`. */
const WRAPPING = /^(.*\/)?([a-z-]+\.)*(?=claude-|gpt-\d|gemini-\d|o\d)|(-v\d+)?(:\w+)?$/g;

/** The maker's own name for a Claude, GPT or Gemini model. Nothing for any other. */
export function familyName(model: string): string | undefined {
  const bare = model.replace(WRAPPING, "");
  return /^(claude-|gpt-\d|gemini-\d|o\d)/.test(bare) ? bare : undefined;
}

/** 4.7 for `claude-opus-4-7`, and 0 for what is not named like a Claude model. */
export function claudeVersion(model: string): number {
  const [, major = "0", minor = "0"] = /claude-[a-z]+-(\d{1,2})\b(?:[-.](\d)\b)?/.exec(model) ?? [];
  return Number(`${major}.${minor}`);
}

/** 5.5 for `gpt-5.5`, and 0 for what is not named like a GPT model. */
function gptVersion(model: string): number {
  return Number(/^gpt-(\d(?:\.\d)?)/.exec(familyName(model) ?? "")?.[1] ?? 0);
}

/** 3.5 for `gemini-3.5-flash`, and 0 for what is not named like a Gemini model. */
function geminiVersion(model: string): number {
  return Number(/^gemini-(\d(?:\.\d)?)/.exec(familyName(model) ?? "")?.[1] ?? 0);
}

function isOSeries(model: string): boolean {
  return /^o\d/.test(familyName(model) ?? "");
}

/** The two lowest efforts, which many models lack. Those get the lowest that they have. */
export function isLeast(effort: ReasoningEffort): effort is "none" | "minimal" {
  return effort === "none" || effort === "minimal";
}

/** The effort to ask of one of OpenAI's reasoning models, which take no temperature. Nothing for any other model. */
export function openAiEffort(model: string, effort: ReasoningEffort): ReasoningEffort | undefined {
  const version = gptVersion(model);
  const reasons = version >= 5 ? !model.includes("-chat") : isOSeries(model);
  if (!reasons) return undefined;
  if (effort === "none" && version >= 5.1) return effort;
  if (isLeast(effort)) return version === 5 ? "minimal" : "low";
  return effort === "xhigh" && version < 5.2 ? "high" : effort;
}

/** The effort to ask of a Gemini model that thinks. Nothing for any other model. */
export function geminiEffort(model: string, effort: ReasoningEffort): ReasoningEffort | undefined {
  if (geminiVersion(model) < 2.5) return undefined;
  if (effort === "none" && geminiVersion(model) < 3 && model.includes("flash")) return effort;
  if (isLeast(effort)) return "low";
  return effort === "xhigh" ? "high" : effort;
}

/** Older models refuse an explicit cache breakpoint. */
export function takesBreakpoints(model: string): boolean {
  return gptVersion(model) >= 5.6;
}

/** What a token written to the cache costs, as a share of a plain one. */
export function cacheWriteShare(model: string): number {
  return claudeVersion(model) > 0 || takesBreakpoints(model) ? 1.25 : 1;
}

/** The shortest prefix that Anthropic caches. */
export function claudeCacheMinimum(model: string): number {
  const version = claudeVersion(model);
  if (version >= 5.5 || /fable|opus-5/.test(model)) return 512;
  if (/opus|haiku/.test(model) && (version === 4.5 || version === 4.6)) return 4096;
  return version === 4.7 ? 2048 : 1024;
}

/** The longest reply, where the family is known. */
export function maxOutputOf(model: string): number | undefined {
  const claude = claudeVersion(model);
  if (claude >= 5 || (claude >= 4.6 && model.includes("opus"))) return 128_000;
  if (claude >= 4.5) return 64_000;
  if (claude >= 4) return 32_000;
  const gpt = gptVersion(model);
  if (gpt >= 5) return model.includes("-chat") ? 16_384 : 128_000;
  if (gpt === 4.1) return 32_768;
  if (gpt >= 4) return model.includes("gpt-4o") ? 16_384 : 4096;
  if (geminiVersion(model) >= 2.5) return 65_536;
  return isOSeries(model) ? 100_000 : undefined;
}
