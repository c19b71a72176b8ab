import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shardsOf, shardText } from "../../src/source/index.js";
import { readContent } from "../../src/source/read.js";
import { folder } from "../support/harness.js";

const NO_PROGRAM = { routes: [], functions: [], leads: [] };

function surveyOf(texts: Record<string, string>, risks = {}) {
  const dir = folder(texts);
  const files = Object.keys(texts)
    .sort()
    .map((path) => ({ path, ...readContent(dir, path), risk: risks[path] ?? 0, imports: [] }));
  return { dir, files, ...NO_PROGRAM };
}

/** The files' text, rebuilt from what a model is shown. */
function rebuilt(survey, shards) {
  const texts = {};
  for (const shard of shards.toSorted((a, b) => (a.piece?.index ?? 0) - (b.piece?.index ?? 0)))
    for (const [, path, body] of shardText(survey, shard).matchAll(/^=== (\S+).* ===\n((?:\d+\t[^\n]*\n?)*)/gm))
      texts[path] = (texts[path] ?? "") + body.replace(/^\d+\t/gm, "");
  return texts;
}

test("every byte of every file is in exactly one shard, and no shard is too large", () => {
  const line = fc.string({ unit: fc.constantFrom("a", "é", "😀", " "), maxLength: 300, size: "max" });
  const text = fc.array(line, { maxLength: 4 }).map((lines) => lines.map((own) => `${own}\n`).join(""));
  const path = fc.stringMatching(/^([ab]\/){0,3}[a-e]\.txt$/);
  fc.assert(
    fc.property(fc.dictionary(path, text, { maxKeys: 12 }), fc.integer({ min: 200, max: 3000 }), (texts, maxBytes) => {
      const survey = surveyOf(texts);
      const shards = shardsOf(survey, { maxBytes });
      expect(rebuilt(survey, shards)).toEqual({ ...texts });
      expect(new Set(shards.map((shard) => shard.id)).size).toBe(shards.length);
      for (const shard of shards) {
        expect(Buffer.byteLength(shardText(survey, shard))).toBeLessThanOrEqual(shard.bytes);
        expect(shard.bytes).toBeLessThanOrEqual(maxBytes);
      }
    }),
    { seed: 8, numRuns: 60 },
  );
});

test("a folder's files stay together, the riskiest shard is first, and `only` narrows", () => {
  const text = "x\n".repeat(50);
  const survey = surveyOf({ "a/1": text, "a/2": text, "b/1": text, "b/2": text }, { "b/2": 50 });
  expect(shardsOf(survey, { maxBytes: 800 })).toMatchObject([
    { path: "b", files: ["b/1", "b/2"], risk: 50 },
    { path: "a", files: ["a/1", "a/2"] },
  ]);
  expect(shardsOf(survey, { maxBytes: 800, only: ["a/1", "b/1"] })).toMatchObject([
    { path: ".", files: ["a/1", "b/1"] },
  ]);
});

test("an edit changes no shard but the one that holds the file", () => {
  const files = Array.from({ length: 400 }, (_, n) => ({
    path: `d${n % 7}/e${n % 3}/f${n}`,
    state: "text",
    bytes: 200 + ((n * 37) % 500),
    lines: 5,
    risk: 0,
    imports: [],
  })).sort((a, b) => (a.path < b.path ? -1 : 1));
  const groups = (list) =>
    shardsOf({ files: list, ...NO_PROGRAM }, { maxBytes: 6000 }).map((shard) => shard.files.join());
  const before = groups(files);
  for (const edited of files.filter((_, index) => index % 20 === 0)) {
    const after = groups(files.map((file) => (file === edited ? { ...file, bytes: file.bytes + 3000 } : file)));
    expect(before.filter((group) => !after.includes(group) && !group.split(",").includes(edited.path))).toEqual([]);
  }
});

test("a split file that changed is refused, since its pieces would leave a gap", () => {
  const survey = surveyOf({ big: "line\n".repeat(200) });
  const [first] = shardsOf(survey, { maxBytes: 400 });
  writeFileSync(join(survey.dir, "big"), "other\n".repeat(300));
  expect(() => shardText(survey, first)).toThrow("big changed during the run");
});

test("a handler's file shares a shard with the file that it calls, whatever their folders", () => {
  const paths = ["api", "data"].flatMap((area) => [..."abcdef"].map((name) => `${area}/${name}.js`));
  const survey = surveyOf(Object.fromEntries(paths.map((path) => [path, "x;\n".repeat(100)])));
  const routes = [{ file: "api/a.js", line: 1 }];
  const functions = [
    { file: "api/a.js", calls: [{ to: 1 }] },
    { file: "data/f.js", calls: [] },
  ];
  const withHandler = (given) => shardsOf(given, { maxBytes: 2000 }).find(({ files }) => files.includes("api/a.js"));

  expect(withHandler(survey).files).not.toContain("data/f.js");
  expect(withHandler({ ...survey, routes, functions }).files).toContain("data/f.js");
});
