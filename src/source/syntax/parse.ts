import { createRequire } from "node:module";

import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import { summarise } from "../flow/summarise.js";
import type { Grammar } from "../packs/index.js";
import type { Links, Outline } from "./ir.js";
import { endLineOf, Lowering, lineOf, MAX_NESTING } from "./lowering.js";
import { packed, packedWithWords } from "./packed.js";
import { sinksOf } from "./sinks.js";

const MAX_PARSE_SECONDS = 10;

/** What a file's content says, whatever its path. It is text, which is cheap to cache and to pass between threads. */
export interface Parsed {
  /** Why the tree could be read only in part; empty if it was read in full. */
  flaw: string;
  /** An `Outline` and `Links`, as JSON. */
  outline: string;
  links: string;
  /** An `Expr`, as packed JSON. */
  code: string;
  /** A `FileSummary` as packed JSON; empty for a language that has no flow table. */
  summary: string;
}

const load = createRequire(import.meta.url);
const parsers = new Map<string, TreeSitter.Parser>();

async function parserFor({ name }: Grammar): Promise<TreeSitter.Parser> {
  let parser = parsers.get(name);
  if (parser) return parser;
  const { Parser, Language }: typeof TreeSitter = load("@vscode/tree-sitter-wasm");
  if (parsers.size === 0) await Parser.init();
  const file = load.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`);
  parser = new Parser().setLanguage(await Language.load(file));
  parsers.set(name, parser);
  return parser;
}

/** With `outlineOnly` there is no code and no summary. Throws if the parser gives up. One call at a time. */
export async function parse(text: string, grammar: Grammar, outlineOnly: boolean = false): Promise<Parsed> {
  const { pack } = grammar;
  const parser = await parserFor(grammar);
  const limit = performance.now() + MAX_PARSE_SECONDS * 1000;
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > limit });
  if (!tree) {
    parser.reset();
    throw new Error(`it took more than ${MAX_PARSE_SECONDS} s`);
  }
  try {
    const lower = new Lowering(pack.rules, outlineOnly);
    const lowered = lower.expr(tree.rootNode);
    const summary =
      pack.flow && !outlineOnly ? packed(JSON.stringify(summarise(lowered, endLineOf(tree.rootNode)))) : "";
    const code = outlineOnly ? "" : packedWithWords(JSON.stringify(pack.routeCode ? pack.routeCode(lowered) : lowered));
    const outline: Outline = { symbols: lower.symbols, sinks: sinksOf(pack, text, tree.rootNode) };
    const links: Links = {
      imports: [...lower.imports],
      package: lower.package,
      uses: pack.uses && [...new Set(text.replace(/^[ \t]*(\/\/|\/?\*|import ).*/gm, "").match(pack.uses))],
      declares: declaredIn(pack, lower.symbols),
    };
    const flaw = lower.tooDeep ? `nested more than ${MAX_NESTING} levels deep` : syntaxError(tree.rootNode);
    return { flaw, outline: JSON.stringify(outline), links: JSON.stringify(links), code, summary };
  } finally {
    tree.delete();
  }
}

/** The names by which other files can find this one. */
function declaredIn({ modules, uses }: Grammar["pack"], symbols: Outline["symbols"]): string[] | undefined {
  if (modules === "declaration") return symbols.flatMap(({ name, kind }) => (kind === "method" ? [] : name));
  return uses && modules !== "class" ? symbols.map(({ name }) => name) : undefined;
}

function syntaxError(root: TreeSitter.Node): string {
  if (!root.hasError) return "";
  let node = root;
  for (let depth = 0; depth < MAX_NESTING && !node.isError; depth++) {
    const inner = node.children.find((child) => child?.hasError);
    if (!inner) break;
    node = inner;
  }
  return `syntax error at line ${lineOf(node)}`;
}
