import { ANY_KEY } from "./summary.js";
import type { TemplateDialect } from "./table.js";

const VARIABLE = /(?<![\w.$@])[$@]?[A-Za-z_]\w*(?:(?:\??\.|->)\w+|\[[^\][]*\]|\(\))*/g;
const STRING = /"[^"\n]*"|'[^'\n]*'/g;

/** A variable that a template writes into its page. */
export interface TemplateOutput {
  /** From the template's variables down, as `["post", "title"]`. */
  path: string[];
  line: number;
  escaped: boolean;
}

export interface Template {
  outputs: TemplateOutput[];
  includes: string[];
}

interface Binding {
  name: string;
  offset: number;
  paths: string[][];
}

export function readTemplate(source: string, dialect: TemplateDialect): Template {
  const blank = (comment: string): string => comment.replace(/[^\n]/g, " ");
  const text = dialect.comments ? source.replace(dialect.comments, blank) : source;
  const bindings = bindingsIn(text, dialect);
  const rawBlocks = dialect.rawBlocks ? [...text.matchAll(dialect.rawBlocks)] : [];
  const outputs: TemplateOutput[] = [];
  let line = 1;
  let counted = 0;
  for (const { groups = {}, index } of text.matchAll(dialect.outputs)) {
    const expression = (groups.raw ?? groups.escaped ?? "").trim();
    if (dialect.safe?.test(expression)) continue;
    for (; counted < index; counted++) if (text[counted] === "\n") line++;
    const inRawBlock = rawBlocks.some((block) => block.index < index && index < block.index + block[0].length);
    const escaped = groups.raw === undefined && !inRawBlock && !dialect.unescaped?.test(expression);
    for (const path of pathsIn(expression, index, bindings, dialect)) outputs.push({ path, line, escaped });
  }
  const included = dialect.includes ? [...text.matchAll(dialect.includes)] : [];
  return { outputs, includes: included.flatMap(({ groups }) => groups?.name ?? []) };
}

function bindingsIn(text: string, dialect: TemplateDialect): Binding[] {
  const found = (dialect.bindings ?? []).flatMap((pattern) => [...text.matchAll(pattern)]);
  const bindings: Binding[] = [];
  for (const { groups = {}, index } of found.sort((a, b) => a.index - b.index)) {
    const values = pathsIn(groups.items ?? groups.value ?? "", index, bindings, dialect);
    const paths = groups.items === undefined ? values : values.map((path) => [...path, ANY_KEY]);
    for (const name of groups.name?.match(/\w+/g) ?? [])
      bindings.push({ name, offset: index, paths: paths.slice(0, 2) });
  }
  return bindings;
}

/** The variables in an expression, each traced back through the loops and assignments above it. */
function pathsIn(expression: string, offset: number, bindings: Binding[], { prefix }: TemplateDialect): string[][] {
  // A filter's name is no variable.
  const code = expression
    .replace(/\[["'](\w+)["']\]/g, ".$1")
    .replace(STRING, "")
    .replace(/(?<!\|)\|\s*\w+/g, "");
  return (code.match(VARIABLE) ?? []).flatMap((variable) => {
    const bare = prefix ? variable.replace(prefix, "") : variable;
    const keys = bare.replace(/\[[^\]]*\]|\.(items|values|all)\b(\(\))?/g, `.${ANY_KEY}`).replaceAll("()", "");
    const [root = "", ...rest] = keys.split(/\??\.|->/);
    const binding = bindings.findLast((each) => each.name === root && each.offset < offset);
    return (binding?.paths ?? [[root]]).map((path) => [...path, ...rest]);
  });
}
