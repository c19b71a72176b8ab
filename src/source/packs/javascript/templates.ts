import type { TemplateDialect } from "../../flow/table.js";

const SCRIPT_BINDINGS = [
  /\bfor\s*\((?:const|let|var)?\s*(?<name>\w+)\s+of\s(?<items>[^()]*)\)/g,
  /(?<![\w.])(?<items>[\w.]+)\.(?:forEach|map)\(\s*(?:function\s*)?\(?\s*(?<name>\w+)/g,
  /\b(?:const|let|var)\s+(?<name>\w+)\s*=(?<value>[^;%\n]*)/g,
];

export const EJS: TemplateDialect = {
  endings: [".ejs"],
  outputs: /<%-(?<raw>(?:(?!<%|%>)[\s\S])*)%>/g,
  safe: /^(include|partial|escape\w*|encodeURI\w*|Number|parseInt)\b|\.length\b/,
  comments: /<%#[\s\S]*?(?:%>|$)/g,
  bindings: SCRIPT_BINDINGS,
  includes: /<%[-_]?\s*include\s*\(?\s*["']?(?<name>[\w./-]+)/g,
  prefix: /^locals\./,
};

export const PUG: TemplateDialect = {
  endings: [".pug", ".jade"],
  outputs: /(?:!\{|(?<=[\w)]|^[ \t]{0,80})!= ?)(?<raw>[^{}\n]*)/gm,
  safe: /^(escape\w*|encodeURI\w*|Number|parseInt)\b|\.length\b/,
  bindings: [/^[ \t]*(?:each|for)\s+(?<name>\w+)(?:, ?\w+)?\s+(?:in|of)\s(?<items>.*)/gm],
  includes: /^[ \t]*(?:include|extends)\s+(?<name>[\w./-]+)/gm,
};

/** Handlebars and Mustache. */
export const HANDLEBARS: TemplateDialect = {
  endings: [".hbs", ".handlebars", ".mustache"],
  outputs: /\{\{[{&](?<raw>[^{}]*)\}\}/g,
  bindings: [
    /\{\{#each\s+(?<items>[\w.]+)\s+as\s+\|(?<name>\w+)/g,
    /\{\{#each\s+(?<items>[\w.]+)\s*\}\}(?=[^#]{0,2000}?\b(?<name>this)\b)/g,
  ],
  includes: /\{\{>\s*(?<name>[\w./-]+)/g,
};
