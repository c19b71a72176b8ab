import type { TemplateDialect } from "../../flow/table.js";

export const BLADE: TemplateDialect = {
  endings: [".blade.php"],
  outputs: /\{!!(?<raw>(?:(?!\{!!|!!\})[\s\S])*)!!\}/g,
  safe: /^(nl2br\()?(e|htmlspecialchars|htmlentities|strip_tags|clean|json_encode|route|url|count|Js::from|Purif\w+::clean)\(|->(links|render|count)\(|^(Form|Html)::/,
  comments: /\{\{--[\s\S]*?(?:--\}\}|$)/g,
  bindings: [/@for(?:each|else)\s*\((?<items>[^\n@]{1,200}?)\sas\s(?:\$\w+\s*=>\s*)?(?<name>\$\w+)/g],
  includes: /@(?:include|includeIf|extends)\s*\(\s*["'](?<name>[^"'\n]+)/g,
  // A view of a package is written `package::folder.view`.
  spellings: (name) => [name.replace(/.*::/, "").replaceAll(".", "/")],
  prefix: /^\$/,
};

export const TWIG: TemplateDialect = {
  endings: [".twig"],
  outputs: /\{\{[-~]?(?<escaped>[^{}]*?)[-~]?\}\}/g,
  unescaped: /\|\s*raw\b/,
  safe: /\|\s*(e|escape|sanitize_html|json_encode|url_encode|length|number_format|date|striptags)\b|^(path|url|csrf_token|form\w*)\(/,
  rawBlocks: /\{%-?\s*autoescape\s+false\b[\s\S]*?(?:\{%-?\s*endautoescape|$)/g,
  comments: /\{#[\s\S]*?(?:#\}|$)/g,
  bindings: [
    /\{%-?\s*for\s(?:\w+,\s*)?(?<name>\w+)\sin\s(?<items>[^%]*)%\}/g,
    /\{%-?\s*set\s+(?<name>\w+)\s*=(?<value>[^%]*)%\}/g,
  ],
  includes: /\b(?:include|extends|embed)[\s(]+["'](?:@\w+\/)?(?<name>[^"'\n]+)/g,
  prefix: /^app\.(?=request\b)/,
};
