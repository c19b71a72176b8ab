import { posix } from "node:path";
import { addTo } from "../../contracts/data.js";
import { nearest, type Tree } from "../imports/tree.js";
import type { TemplateDialect } from "./table.js";
import { readTemplate, type Template } from "./template-outputs.js";

export interface TemplateFile extends Template {
  file: string;
}

/** Finds templates by the names that code gives them, and reads each once. */
export class TemplateFiles {
  readonly #byFileName = new Map<string, string[]>();
  readonly #read = new Map<string, TemplateFile>();

  constructor(private readonly tree: Tree) {
    for (const path of tree.paths) addTo(this.#byFileName, posix.basename(path), path);
  }

  /** The template of this name that is nearest to the file `from`, and those that it includes or extends. */
  withIncludes(name: string, from: string, dialects: readonly TemplateDialect[]): TemplateFile[] {
    const first = this.#find(name, from, dialects);
    const found = new Set(first ? [first] : []);
    for (const { file, includes } of found)
      for (const included of includes) {
        const next = this.#find(included, file, dialects);
        if (next) found.add(next);
      }
    return [...found];
  }

  #find(name: string, from: string, dialects: readonly TemplateDialect[]): TemplateFile | undefined {
    const stem = name.replace(/^(\.{0,2}\/)+/, "");
    for (const dialect of dialects) {
      const hasEnding = dialect.endings.some((ending) => stem.endsWith(ending));
      const stems = dialect.spellings?.(stem) ?? [stem, stem.replaceAll(".", "/")];
      const forms = hasEnding ? [stem] : dialect.endings.flatMap((ending) => stems.map((each) => each + ending));
      const candidates = forms.flatMap((form) =>
        (this.#byFileName.get(posix.basename(form)) ?? []).filter((path) => `/${path}`.endsWith(`/${form}`)),
      );
      // Of two that are as near, `templates/list.html` is meant before `templates/admin/list.html`.
      const file = nearest(
        candidates.sort((a, b) => a.length - b.length),
        from,
        String,
      );
      if (!file) continue;
      if (!this.#read.has(file)) this.#read.set(file, { file, ...readTemplate(this.tree.text(file) ?? "", dialect) });
      return this.#read.get(file);
    }
    return undefined;
  }
}
