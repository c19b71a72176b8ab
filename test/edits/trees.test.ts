import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { applyToWorkingTree } from "../../src/edits/apply.js";
import { makeScratchFolder } from "../../src/edits/scratch.js";
import { Trees } from "../../src/edits/trees.js";
import { folder } from "../support/harness.js";
import { commitAll } from "./support.js";

const { signal } = new AbortController();

/** A new repository with these files, and a pool of trees. */
async function treesOf(files, size = 1) {
  const dir = folder(files);
  commitAll(dir);
  const trees = await Trees.open({ dir, size, leftOut: [], sandbox: { credentials: [], workspace: {} } });
  onTestFinished(() => trees.close());
  return { dir, trees };
}

/** The patch that `change` makes in a tree of a new repository with these files. */
async function patched(files, change) {
  const { dir, trees } = await treesOf(files);
  const state = await trees.use(trees.snapshot, signal, (tree) => {
    change((path) => join(tree.root, path));
    return tree.capture();
  });
  const { diff, files: changed } = await trees.shadow.patchBetween(trees.snapshot, state);
  return { dir, edits: JSON.parse(JSON.stringify({ patch: diff, files: changed, tasks: [] })) };
}

test("a patch keeps CRLF, bytes that are not UTF-8, modes and deletions, whatever the attributes say", async () => {
  const latin1 = Buffer.from("caf\xe9\n", "latin1");
  const files = { ".gitattributes": "* text=auto\n", "dos é.txt": "a\r\n", old: "cafe\n", gone: "x\n" };
  const { dir, edits } = await patched(files, (at) => {
    writeFileSync(at("dos é.txt"), "a\r\nb\r\n");
    writeFileSync(at("old"), latin1);
    writeFileSync(at("run"), "true\n", { mode: 0o755 });
    rmSync(at("gone"));
  });
  await applyToWorkingTree(dir, edits);
  expect([readFileSync(join(dir, "dos é.txt"), "utf8"), readFileSync(join(dir, "old"))]).toEqual([
    "a\r\nb\r\n",
    latin1,
  ]);
  expect([statSync(join(dir, "run")).mode & 0o100, existsSync(join(dir, "gone"))]).toEqual([0o100, false]);
});

test("an apply that was cut short half way is finished by the next", async () => {
  const { dir, edits } = await patched({ a: "1\n", b: "1\n" }, (at) => {
    for (const path of ["a", "b"]) writeFileSync(at(path), "2\n");
  });
  writeFileSync(join(dir, "a"), "2\n");
  expect(await applyToWorkingTree(dir, edits)).toEqual(["b"]);
  expect([readFileSync(join(dir, "b"), "utf8"), readdirSync(dir).sort()]).toEqual(["2\n", [".git", "a", "b"]]);
});

test("what a cancelled task left in a tree does not reach the next task", async () => {
  const { trees } = await treesOf({ a: "1\n" });
  const cancelled = trees.use(trees.snapshot, signal, async ({ root }) => {
    for (const path of ["a", "new"]) writeFileSync(join(root, path), "2\n");
    throw new Error("Cancelled.");
  });
  await expect(cancelled).rejects.toThrow("Cancelled.");
  expect(await trees.use(trees.snapshot, signal, (tree) => tree.capture())).toBe(trees.snapshot);
});

test("there are 32 trees at most, however many tasks want one at once", async () => {
  const { trees } = await treesOf({ a: "1\n" }, 33);
  const tasks = Array.from({ length: 33 }, () => trees.use(trees.snapshot, signal, async ({ root }) => root));
  expect(new Set(await Promise.all(tasks)).size).toBe(32);
});

test("the trees of a dead process are removed, and those of a living one are not", async () => {
  const parent = folder();
  const living = await makeScratchFolder(parent, "trees");
  const dead = basename(living.path).replace(`-${process.pid}-`, `-${spawnSync("true").pid}-`);
  mkdirSync(join(parent, dead));
  await (await makeScratchFolder(parent, "trees")).remove();
  expect(readdirSync(parent)).toEqual([basename(living.path)]);
  await living.remove();
});
