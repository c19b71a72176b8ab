import { expect } from "vitest";
import { follow } from "../../../src/source/flow/follow.js";
import { inspect } from "../../../src/source/inspect.js";
import { link } from "../../../src/source/link.js";
import { folder } from "../../support/harness.js";

/** The flow pass over these files, on this thread. */
export async function followed(files: Record<string, string>, rules?) {
  const dir = folder(files);
  const sources = await inspect({ dir, paths: Object.keys(files) });
  const { routes, imports } = link({ dir, sources });
  return follow({ dir, sources, routes, imports, rules });
}

/**
 * Each line that should have a lead ends in a mark such as `@@sql`, and no other line may have one. The marks are taken
 * out before the files are read.
 */
export async function expectLeads(marked: Record<string, string>, rules?) {
  const entries = Object.entries(marked);
  const wanted = entries.flatMap(([path, text]) =>
    text
      .split("\n")
      .flatMap((line, at) => [...line.matchAll(/@@(\w+)/g)].map(([, flaw]) => `${path}:${at + 1} ${flaw}`)),
  );
  const files = Object.fromEntries(entries.map(([path, text]) => [path, text.replace(/ *@@\w+/g, "")]));
  const result = await followed(files, rules);
  expect(result.leads.map(({ file, line, flaw }) => `${file}:${line} ${flaw}`).sort()).toEqual(wanted.sort());
  expect(result.notices).toEqual([]);
  return result;
}
