import type { TemplateDialect } from "../../flow/table.js";

/** Jinja, and the templates of Django, Tornado and Bottle, which differ little from it. Nunjucks is its port. */
export const JINJA: TemplateDialect = {
  endings: [".html", ".htm", ".jinja", ".jinja2", ".j2", ".tpl", ".njk", ".twig"],
  outputs: /(?:\{\{!|\{%\s*raw\s)(?<raw>[^{}]*?)(?:\}\}|%\})|\{\{-?(?<escaped>[^{}]*?)-?\}\}/g,
  unescaped: /\|\s*(safe|safeseq|raw)\b/,
  safe: /\|\s*(e|escape|forceescape|force_escape|escapejs|tojson|json_script|urlencode|int|float|length|date|striptags)\b|^(url_for|url|csrf_token)\b/,
  rawBlocks: /\{%-?\s*autoescape\s+(?:off|[fF]alse|None)\b[\s\S]*?(?:\{%-?\s*endautoescape|$)/g,
  comments: /\{#[\s\S]*?(?:#\}|$)|\{%\s*comment\b[\s\S]*?(?:\{%\s*endcomment|$)/g,
  bindings: [
    /\{%-?\s*for\s(?<name>[\w, ()]{1,80}?)\sin\s(?<items>[^%]*)%\}/g,
    /\{%-?\s*(?:set|with)\s+(?<name>\w+)\s*=(?<value>[^%]*)%\}/g,
  ],
  includes: /\{%-?\s*(?:include|extends)\s+["'](?<name>[^"'\n]+)/g,
};

/** Mako escapes only what is filtered with `h`. */
export const MAKO: TemplateDialect = {
  endings: [".mako", ".mak"],
  outputs: /\$\{(?<raw>[^{}]*)\}/g,
  safe: /\|.*\b[hux]\b/,
  bindings: [/^[ \t]*%\s*for\s(?<name>[\w, ()]{1,80}?)\sin\s(?<items>.*):/gm],
  includes: /<%(?:include|inherit)\s+file=["'](?<name>[^"'\n]+)/g,
};
