import { addTo } from "../../contracts/data.js";
import { nearest } from "../imports/tree.js";

/** A quoted name soon after a word such as `render`, or one that ends as a template's does, or EJS's bare include. */
const MENTION =
  /(?:render|view|template|include|extends|partial|layout|return|\bhtml)\w{0,30}[^'"\n]{0,40}\s{0,40}['"]([\w./-]{2,200})['"]|['"]([\w./-]{1,200}\.(?:html?|ejs|twig|tmpl|j2))['"]|<%-? ?include ([\w./-]{1,200})/gi;

/** The strings in a file that may be the names of templates. */
export function templateNamesIn(text: string): string[] {
  return [...new Set(Array.from(text.matchAll(MENTION), (match) => match[1] ?? match[2] ?? match[3] ?? ""))];
}

/** Finds the template that a file means by a name such as `books/show`, `books.show` or `books/show.html`. */
export function templateFinder(templates: readonly string[]): (name: string, from: string) => string | undefined {
  const byName = new Map<string, string[]>();
  for (const path of templates) {
    const parts = path.split("/");
    for (const start of parts.keys()) {
      const name = parts.slice(start).join("/");
      const bare = name.replace(/(?<=[^/])\.[^/]*$/, "");
      for (const key of new Set([name, bare, bare.replaceAll("/", ".")])) addTo(byName, key, path);
    }
  }
  return (name, from) => nearest(byName.get(name.replace(/^(\.{0,2}\/)+/, "")) ?? [], from, String);
}
