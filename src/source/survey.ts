import { realpath, stat } from "node:fs/promises";
import { asTroupeError, messageOf, TroupeError } from "../contracts/errors.js";
import { CACHE_LOST, openCache, trimCache } from "./cache.js";
import { describeFile, encodingNotices } from "./describe.js";
import { followAll, foreignFiles, leadsIn } from "./follow-all.js";
import { committedThoughIgnored, recentlyChanged } from "./history.js";
import { inventory } from "./inventory.js";
import { linkAll, withImportedTests } from "./link-all.js";
import { type Threads, withPool } from "./pool.js";
import { causeOf } from "./read.js";
import { rankByRisk } from "./risk.js";
import { assignRoles } from "./roles/assign.js";
import type { Guess } from "./roles/guess.js";
import type { Outline } from "./syntax/ir.js";
import type { Survey, SurveyOptions } from "./types.js";

/** With more files than this, each stage gets new threads, so that their memory does not add up. */
const LARGE_FILE_COUNT = 2_000;

/** The static pass. It runs none of the folder's code, and a bad file ends in a named state instead of an error. */
export async function survey(folder: string, options: SurveyOptions = {}): Promise<Survey> {
  const dir = await realFolder(folder);
  const surveyWith = (own: SurveyOptions): Promise<Survey> => withPool(own, (threads) => surveyOn(threads, dir, own));
  try {
    return await surveyWith(options).catch((error: unknown) => {
      // Another version of Troupe, or the user, may empty the cache at any time.
      if (messageOf(error) !== CACHE_LOST) throw error;
      return surveyWith({ ...options, cacheDir: undefined });
    });
  } catch (error) {
    throw asTroupeError(error, options.signal?.aborted ? "cancelled" : "crashed");
  }
}

async function surveyOn({ run, renew }: Threads, dir: string, options: SurveyOptions): Promise<Survey> {
  const { cacheDir, signal } = options;
  const notices: string[] = [];
  const recent = recentlyChanged(dir, signal);
  const committed = committedThoughIgnored(dir, signal);
  const cache = await (cacheDir ? openCache(cacheDir) : undefined)?.catch((error: unknown) => {
    notices.push(`Parses are not cached: cannot use ${cacheDir} (${causeOf(error)}).`);
    return undefined;
  });
  const { entries, inspected } = await inventory(run, { ...options, dir, cache, committed: await committed });
  const isLarge = inspected.length > LARGE_FILE_COUNT;
  const codeBytes = inspected.reduce((sum, { links, bytes }) => sum + (links ? bytes : 0), 0);
  if (isLarge) await renew(codeBytes);
  const linked = await linkAll(run, dir, inspected, cache);
  if (isLarge) await renew();

  const leftOut = new Set(entries.flatMap(({ path, state }) => (state ? path : [])));
  const included = inspected.filter(({ path }) => !leftOut.has(path));
  const byPath = new Map(included.map((file) => [file.path, file]));
  const outlines = new Map<string, Outline | undefined>(
    included.map(({ path, outline }) => [path, outline && JSON.parse(outline)]),
  );
  const { handlerFiles } = linked;
  const routes = linked.routes.filter(({ file }) => !leftOut.has(file));
  const imports = new Map(linked.imports);
  const found = entries.map((entry) => ({ ...entry, ...byPath.get(entry.path) }));
  const routeFiles = [...routes.map(({ file }) => file), ...handlerFiles];
  const roles = assignRoles(dir, found, { routeFiles, imports }, options.base);
  const files = found.map((file) => {
    const { path } = file;
    const parts = { symbols: outlines.get(path)?.symbols ?? [], imports: imports.get(path) ?? [] };
    return describeFile(file, roles.get(path) as Guess, parts, options);
  });

  const followed = await followAll(run, {
    dir,
    inspected: withImportedTests(inspected, linked),
    linked,
    foreign: foreignFiles(files, options),
    cache,
    flowRules: options.flowRules,
  });
  if (isLarge) await renew();
  const leads = leadsIn(files, followed);
  rankByRisk(files, {
    routes,
    leads,
    handlerFiles,
    recent: await recent,
    sinksOf: (path) => outlines.get(path)?.sinks,
    templateNamesIn: (path) => byPath.get(path)?.templateNames,
  });
  notices.push(...encodingNotices(files, (path) => byPath.get(path)?.garbled));
  const count = (cached: boolean): number => inspected.filter((file) => file.cached === cached).length;
  if (cache && count(false)) await trimCache(cache, new Set(inspected.map(({ hash }) => hash)));
  return {
    dir,
    files,
    routes,
    functions: followed.functions,
    leads,
    secrets: followed.secrets,
    notices: [...notices, ...linked.notices, ...followed.notices],
    parses: { fresh: count(false), cached: count(true) },
  };
}

async function realFolder(folder: string): Promise<string> {
  try {
    if (!(await stat(folder)).isDirectory()) throw new Error("it is not a folder");
    return await realpath(folder);
  } catch (cause) {
    throw new TroupeError("config", `Cannot read ${folder}: ${causeOf(cause)}. Name a folder of source code.`, {
      cause,
    });
  }
}
