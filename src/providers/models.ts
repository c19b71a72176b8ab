// What is known of a model's price and limits: from the user, from the published table, or from its name.
import type { Settings } from "../config/settings.js";
import type { Rates } from "../contracts/price.js";
import type { ModelInfo } from "../contracts/provider.js";
import { cacheWriteShare, familyName, maxOutputOf } from "./families.js";
import { listingOf, plainName } from "./price-table.js";

export type ModelFacts = Pick<ModelInfo, "price" | "contextWindow" | "maxOutputTokens">;

/** Past this much input, OpenAI charges twice for input and 1.5 times for output. */
const GPT_SURCHARGE_TOKENS = 272_000;

/** Models that are newer than the published table, by their plain names. */
const NEWER = new Map<string, ModelFacts>([
  ["claude-opus-5-6", claude(4, 20, 0.05)],
  ["claude-sonnet-5-6", claude(2, 10, 0.1)],
  ["claude-fable-5-2", claude(8, 40, 0.025)],
  ["gpt-6-3-astra", gpt(8, 40, 0.05)],
  ["gpt-6-2-astra", gpt(8, 40, 0.05)],
  ["gpt-6-2-sol", gpt(2, 10, 0.05)],
  ["gpt-6-1-terra", gpt(1, 5, 0.05)],
  ["gpt-6-cyber", gpt(20, 100, 0.1)],
  ["gpt-5-6-cyber", gpt(12.5, 75, 0.1)],
]);

function rates(input: number, output: number, readShare: number): Rates {
  return { input, output, cacheRead: input * readShare, cacheWrite: input * 1.25 };
}

function claude(input: number, output: number, readShare: number): ModelFacts {
  return { contextWindow: 1_000_000, price: rates(input, output, readShare) };
}

/** The whole window of these models is not published, so it is taken to end where the surcharge begins. */
function gpt(input: number, output: number, readShare: number): ModelFacts {
  const tiers = [{ ...rates(2 * input, 1.5 * output, readShare), aboveTokens: GPT_SURCHARGE_TOKENS }];
  return { contextWindow: GPT_SURCHARGE_TOKENS, price: { ...rates(input, output, readShare), tiers } };
}

/** The user's settings override whatever else is known. */
export function withSettings(name: string, settings: Settings, known: ModelFacts): ModelFacts {
  const own = Object.hasOwn(settings.prices, name) ? settings.prices[name] : undefined;
  return {
    price: own
      ? {
          ...own,
          cacheRead: own.cacheRead ?? own.input,
          cacheWrite: own.cacheWrite ?? own.input * cacheWriteShare(name),
        }
      : known.price,
    contextWindow: settings.contextWindow ?? known.contextWindow,
    maxOutputTokens: known.maxOutputTokens,
  };
}

/**
 * What is published about a hosted model, by the service at `baseUrl` if the table knows it. Claude, GPT and Gemini
 * under a gateway's name for them are taken at their maker's price. The rest is unknown.
 */
export function publishedFacts(name: string, baseUrl?: string): ModelFacts {
  const family = familyName(name);
  const listed = listingOf(name, baseUrl) ?? (family ? makersListing(family) : undefined);
  return { ...listed, maxOutputTokens: maxOutputOf(name) };
}

function makersListing(family: string): ModelFacts | undefined {
  return listingOf(family) ?? NEWER.get(plainName(family));
}
