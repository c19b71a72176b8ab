// Which files a model is known not to take, so that they are refused before anything is paid for.
import { TroupeError } from "../contracts/errors.js";
import { formatBytes } from "../contracts/format.js";
import type { EncodedFile } from "../contracts/message.js";
import type { ModelInfo } from "../contracts/provider.js";
import { claudeVersion, familyName } from "./families.js";

const MIB = 1024 * 1024;

/** The most that a file may take in a request, where it is written in base64. */
const LIMITS = {
  claude: { image: 5 * MIB, pdf: 32 * MIB },
  gemini: { image: 20 * MIB, pdf: 20 * MIB },
  other: { image: 20 * MIB, pdf: 50 * MIB },
};

const TEXT_ONLY_MODELS =
  /(^|\/)(gpt-3\.5|gpt-4(-0\d+|-32k)?$|o1-(mini|preview)|o3-mini|gpt-oss|deepseek-(chat|reasoner|r1|v3)|qwen[\d.]*-coder)/i;
const TEXT_ONLY_PROVIDERS = ["anthropic-cli"];
const PROVIDERS_WITHOUT_PDFS = ["ollama", "vllm", "lm-studio", "llama.cpp"];

/** Throws a `config` error for the first file that this model or its service would turn away. */
export function assertTakesFiles(provider: string, model: ModelInfo, files: readonly EncodedFile[]): void {
  for (const { mediaType, base64 } of files) {
    const kind = mediaType === "application/pdf" ? "pdf" : "image";
    const plural = kind === "pdf" ? "PDFs" : "images";
    if (TEXT_ONLY_PROVIDERS.includes(provider) || (kind === "pdf" && PROVIDERS_WITHOUT_PDFS.includes(provider)))
      throw new TroupeError("config", `The provider ${provider} takes no ${plural}. Send text, or use another.`);
    if ((kind === "image" && model.takesImages === false) || TEXT_ONLY_MODELS.test(model.name))
      throw new TroupeError("config", `The model ${model.name} takes no ${plural}. Send text, or use another.`);
    const limit = limitsOf(model.name)[kind];
    if (base64.length > limit) {
      const size = `The ${mediaType} file has ${formatBytes(Buffer.byteLength(base64, "base64"))}`;
      throw new TroupeError("config", `${size}, and ${model.name} takes at most ${formatBytes(limit * 0.75)}.`);
    }
  }
}

function limitsOf(model: string): { image: number; pdf: number } {
  if (claudeVersion(model) > 0) return LIMITS.claude;
  return familyName(model)?.startsWith("gemini-") ? LIMITS.gemini : LIMITS.other;
}

/** The most that a model may charge for a file, as a multiple of the usual bound. */
export function fileTokenFactor(model: string): number {
  // It counts about 33 times as many tokens for an image as gpt-4o does, at a price that is as much lower.
  return model.includes("gpt-4o-mini") ? 25 : 1;
}
