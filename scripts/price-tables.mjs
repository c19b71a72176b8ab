// Splits the table of `@pydantic/genai-prices`, a megabyte of JavaScript, into a small JSON file for each service.
// `src/providers/price-table.ts` reads them, and has their types.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitForUpdate } from "@pydantic/genai-prices";

/** Gives the folder of the package, whose licence has to ship with its data. */
export async function writePriceTables(folder) {
  // No update was asked for, so this is the data that came with the package.
  const services = await waitForUpdate();
  const write = (name, value) => writeFileSync(join(folder, `${name}.json`), JSON.stringify(value));
  mkdirSync(folder, { recursive: true });
  write("index", services.map(serviceOf));
  for (const { id, models } of services) write(id, models.map(modelOf));
  return "node_modules/@pydantic/genai-prices";
}

function serviceOf({ id, api_pattern, model_match, fallback_model_providers = [] }) {
  return { id, url: api_pattern, makes: model_match && patternOf(model_match), resells: fallback_model_providers };
}

function patternOf(match) {
  if (match.or) return match.or.map(patternOf).join("|");
  if (match.regex) return match.regex;
  const [[how, text]] = Object.entries(match);
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return { contains: literal, starts_with: `^${literal}`, ends_with: `${literal}$`, equals: `^${literal}$` }[how];
}

function modelOf({ id, match, context_window, prices }) {
  const periods = (Array.isArray(prices) ? prices : [{ prices }]).map(({ constraint, prices: listed }) => ({
    from: constraint?.start_date,
    partOfDay: constraint?.type === "time_of_date" || undefined,
    price: priceOf(listed),
  }));
  return { names: [...new Set([id, ...spellings(match)])], contextWindow: context_window, periods };
}

/** Only whole names count: the package also matches by prefix, which gives a new model its older neighbour's price. */
function spellings(match) {
  const parts = match.or ?? match.and;
  return parts ? parts.flatMap(spellings) : (match.equals ?? match.starts_with ?? []);
}

function priceOf({ input_mtok: input, output_mtok: output, cache_read_mtok: read, cache_write_mtok: write }) {
  if (input === undefined || output === undefined) return undefined;
  const above = (tokens) => {
    const rate = (of) => (of.tiers ? (of.tiers.findLast(({ start }) => start <= tokens)?.price ?? of.base) : of);
    return {
      input: rate(input),
      output: rate(output),
      cacheRead: rate(read ?? input),
      cacheWrite: rate(write ?? input),
    };
  };
  return { ...above(0), tiers: (input.tiers ?? []).map(({ start }) => ({ ...above(start), aboveTokens: start })) };
}
