// The published prices. The build writes them as one file for each service, so that a start reads only the one it needs.
import { readFileSync } from "node:fs";
import { packagePath } from "../contracts/package.js";
import type { Price } from "../contracts/price.js";

interface ListedService {
  id: string;
  /** Patterns for its address, and for the names of the models that it makes. */
  url: string;
  makes?: string;
  /** The services whose models it sells at their own prices. */
  resells: string[];
}

interface ListedPrice {
  /** The date from which it holds. */
  from?: string;
  /** It holds only at some hours. */
  partOfDay?: boolean;
  price?: Price;
}

interface ListedModel {
  names: string[];
  contextWindow?: number;
  periods: ListedPrice[];
}

const files = new Map<string, unknown>();

function read<Row>(name: string): Row[] {
  if (!files.has(name))
    files.set(name, JSON.parse(readFileSync(packagePath("dist", "prices", `${name}.json`), "utf8")));
  return files.get(name) as Row[];
}

/** A name without its date, and spelt one way. */
export function plainName(name: string): string {
  return name
    .toLowerCase()
    .replace(/[-@](\d{8}|\d{4}-\d\d-\d\d|latest)$/, "")
    .replaceAll(".", "-");
}

/** The model's listing at the service with this address or, if the table has no such service, at its maker's. */
export function listingOf(name: string, baseUrl?: string): { price?: Price; contextWindow?: number } | undefined {
  const services = read<ListedService>("index");
  const service =
    services.find(({ url }) => baseUrl !== undefined && new RegExp(url).test(baseUrl)) ??
    services.find(({ makes }) => makes !== undefined && new RegExp(makes, "i").test(name));
  const wanted = plainName(name);
  for (const id of service ? [service.id, ...service.resells] : []) {
    const models = read<ListedModel>(id);
    const model =
      models.find(({ names }) => names.includes(name)) ??
      models.find(({ names }) => names.some((each) => plainName(each) === wanted));
    if (model) return { price: priceNow(model.periods), contextWindow: model.contextWindow };
  }
  return undefined;
}

/** Where the price follows the time of day, the dearest is the one that a budget can rely on. */
function priceNow(periods: readonly ListedPrice[]): Price | undefined {
  const begun = periods.filter(({ from }) => from === undefined || Date.parse(from) <= Date.now());
  const latest = begun.findLastIndex(({ partOfDay }) => !partOfDay);
  const prices = begun.slice(Math.max(0, latest)).flatMap(({ price }) => price ?? []);
  return prices.sort((a, b) => b.input - a.input)[0];
}
