import type { TemplateDialect } from "../../flow/table.js";

/** A variable and what is read from it, such as `@post.author.name` or `params[:q]`. */
const CHAIN = String.raw`(?<![\w.@:])@?[a-z_]\w*(?:\.(?!html_safe\b)\w+|\[[^\][\n]*\]){0,8}`;
/** What a helper makes of its arguments is not known, so only a chain that stands alone counts. */
const ALONE = String.raw`${CHAIN}(?=\s*(?:\)|-?%>|,|\s(?:if|unless)\s))`;
const UNESCAPED = [
  String.raw`(?<=<%==\s{0,4}|\braw[ (]\s{0,4})${ALONE}`,
  String.raw`${CHAIN}(?=\.html_safe\b)`,
  String.raw`(?<=#\{)${CHAIN}(?=\}[^"\n]{0,200}"\.html_safe\b)`,
];

const COMMON = {
  comments: /<%#[\s\S]*?(?:%>|$)/g,
  bindings: [
    new RegExp(
      String.raw`(?<items>${CHAIN})\.(?:each|each_with_index|find_each|map)\s*(?:do|\{)\s*\|(?<name>\w+)`,
      "g",
    ),
    new RegExp(String.raw`<%-?\s*(?<name>\w+)\s*=\s*(?<value>${ALONE})`, "g"),
  ],
  safe: /\.(to_json|to_i|size|count|length|id)$/,
};

/** Rails escapes every output that is not marked as safe. */
export const RAILS_ERB: TemplateDialect = {
  ...COMMON,
  endings: [".html.erb"],
  outputs: new RegExp(`(?<raw>${UNESCAPED.join("|")})`, "g"),
  includes: /\brender[ (]\s*(?:partial:\s*|:partial\s*=>\s*)?["'](?<name>[\w/]+)["']/g,
  // The file of a partial starts with an underscore.
  spellings: (name) => [name, name.replace(/\w+$/, "_$&")],
};

/** Outside Rails, ERB escapes nothing. */
export const PLAIN_ERB: TemplateDialect = {
  ...COMMON,
  endings: [".erb"],
  outputs: new RegExp(String.raw`<%=\s*(?<raw>${ALONE})`, "g"),
  includes: /\berb[ (]\s*:["']?(?<name>[\w/]+)/g,
};
