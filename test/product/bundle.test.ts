import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import glob from "fast-glob";
import { expect, test } from "vitest";

const read = (file: string) => readFileSync(file, "utf8");

// Tests that import the source cannot see this: there, Node finds a CommonJS package's named exports.
test("the bundle takes no named export from a CommonJS package that it loads lazily, which has only a default", () => {
  const taken = glob
    .sync("dist/**/*.js")
    .flatMap((file) => [...read(file).matchAll(/\{(?! default)[^{}]*\} = await import\("\.\/(?:chunks\/)?(.+?)"\)/g)]);
  const wrong = taken.filter(([, chunk]) => /^export default require_/m.test(read(join("dist/chunks", chunk))));
  expect(taken.length).toBeGreaterThan(0);
  expect(wrong.map(([code]) => code)).toEqual([]);
});

/** The text of a built file and of all that it imports at once. */
function loadedBy(file: string, texts = new Map<string, string>()) {
  if (texts.has(file)) return texts;
  texts.set(file, read(file));
  for (const [, path] of read(file).matchAll(/^(?:import|\}) ?(?:.* from )?"(\..+)";$/gm))
    loadedBy(join(dirname(file), path), texts);
  return texts;
}

test.each([
  ["index.js", "zod", ["rxjs", "undici", "openai", "@anthropic-ai"]],
  ["actors-worker.js", "undici", ["zod", "rxjs", "openai", "@anthropic-ai"]],
])("%s starts from a few chunks, without the packages that can wait", (entry, needed, waiting) => {
  const texts = [...loadedBy(join("dist", entry)).values()];
  const holds = (name: string) => texts.some((text) => text.includes(`node_modules/${name}/`));
  expect([needed, ...waiting].filter(holds)).toEqual([needed]);
  expect(texts.length).toBeLessThan(20);
  expect(texts.some((text) => text.includes("zod/v4/locales/fr.js"))).toBe(false);
});

test("an engine thread does not load Node's own undici beside the bundled one", () => {
  const script = 'import("./dist/actors-worker.js").then(() => console.log(process.moduleLoadList.join()))';
  const loaded = execFileSync(process.execPath, ["-e", script], { encoding: "utf8" });
  expect(loaded).toContain("NativeModule net");
  expect(loaded).not.toContain("undici");
});

test("the bill of materials names each package in the build, and Node loads every other one from node_modules", () => {
  const built = glob.sync("dist/**/*.js").map(read).join("\n");
  const named = (pattern: RegExp) => new Set([...built.matchAll(pattern)].map(([, name]) => name));
  const copied = named(/^\/\/ .*node_modules\/((?:@[^/]+\/)?[^/]+)/gm);
  const { components } = JSON.parse(read("dist/bundled.cdx.json"));
  const listed = Object.fromEntries(components.map(({ name, version }) => [name, version]));
  expect(Object.keys(listed)).toEqual(expect.arrayContaining([...copied]));
  expect(listed.undici).toBe(JSON.parse(read("node_modules/undici/package.json")).version);

  const loaded = named(/(?:from |import\(|load\(|resolve\()["`]((?:@[\w-]+\/)?[\w.-]+)/g);
  const { dependencies } = JSON.parse(read("package.json"));
  expect(Object.keys(dependencies).filter((name) => !loaded.has(name))).toEqual(["comlink", "rxjs", "zod"]);
});
