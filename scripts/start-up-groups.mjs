// esbuild makes a chunk for each set of entry points that share some files, and every `import()` is an entry point. That
// cuts the path to the first reply into eighty chunks, and Node takes longer to find and link those than to run them.
import { readFileSync } from "node:fs";
import { posix, relative, sep } from "node:path";
import { build } from "esbuild";

const NAME = "start-up-groups";

/** A file's name in the graph: from the project's root, with forward slashes. */
const nameOf = (path) => relative(".", path).replaceAll(sep, "/");

async function importGraph(entryPoints) {
  const form = { bundle: true, format: "esm", platform: "node", packages: "external", splitting: true };
  const { metafile } = await build({ ...form, entryPoints, outdir: "dist", write: false, metafile: true });
  return metafile.inputs;
}

/** The source files that `file` imports. With `lazily`, those of its `import()` calls too. */
function importsOf(graph, file, lazily) {
  const followed = ({ external, kind }) => !external && (lazily || kind !== "dynamic-import");
  return graph[file].imports.filter(followed).map(({ path }) => path);
}

/** `root` and all that it leads to, each file after its own imports. */
function reach(graph, root, lazily, seen = new Set()) {
  if (seen.has(root)) return [];
  seen.add(root);
  return [...importsOf(graph, root, lazily).flatMap((file) => reach(graph, file, lazily, seen)), root];
}

/** Names a group for each file that a stage loads, so that each stage and thread needs a group whole or not at all. */
function groupByFile(graph, stages, threads) {
  const loads = [
    ...[...stages, ...threads].map((root) => new Set(reach(graph, root, false))),
    ...threads.map((root) => new Set(reach(graph, root, true))),
  ];
  const files = stages.flatMap((root) => reach(graph, root, false));
  return new Map(files.map((file) => [file, `group:${loads.map((load) => Number(load.has(file))).join("")}`]));
}

/**
 * A plugin under which whoever imports one file of a group imports them all, so that the group becomes one chunk.
 * `stages` are the files that a start loads one after another, and `threads` are the entry files of the threads.
 * `rewrite` changes the text of each source file.
 */
export async function startUpGroups({ entries, stages, threads, rewrite }) {
  const graph = await importGraph(entries);
  const groups = groupByFile(graph, stages, threads);
  for (const entry of entries) groups.delete(entry);
  const importing = (paths) => [...new Set(paths)].map((path) => `import "${path}";`).join("");

  function setup({ onResolve, onLoad }) {
    onLoad({ filter: /\.ts$/, namespace: "file" }, ({ path }) => {
      const file = nameOf(path);
      const needed = importsOf(graph, file, false).map((imported) => groups.get(imported));
      const closing = importing(needed.filter((group) => group && group !== groups.get(file)));
      return { contents: rewrite(readFileSync(path, "utf8")) + closing, loader: "ts" };
    });
    onResolve({ filter: /^group:/ }, ({ path }) => ({ namespace: "group", path }));
    onLoad({ filter: /./, namespace: "group" }, ({ path }) => {
      const members = [...groups.keys()].filter((file) => groups.get(file) === path);
      return { contents: importing(members.map((file) => `./${file}`)), resolveDir: "." };
    });
    // The target of an `import()` is an entry point itself, so a file that stands for it imports the group.
    onResolve({ filter: /^\..*\.js$/, namespace: "file" }, ({ path, importer, kind }) => {
      const file = posix.join(nameOf(importer), "..", path.replace(/\.js$/, ".ts"));
      return kind === "dynamic-import" && groups.has(file) ? { namespace: "member", path: file } : undefined;
    });
    onLoad({ filter: /./, namespace: "member" }, ({ path }) => ({
      contents: `import "${groups.get(path)}"; export * from "./${path}";`,
      resolveDir: ".",
    }));
  }
  return { name: NAME, setup };
}
