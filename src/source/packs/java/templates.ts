import type { TemplateDialect } from "../../flow/table.js";

export const THYMELEAF: TemplateDialect = {
  endings: [".html"],
  outputs: /(?:\bth[:-]utext\s*=\s*["'][^"'$]{0,200}|\[\()\$\{(?<raw>[^{}]*)\}/g,
  safe: /^#(strings\.escape|numbers|dates|temporals)/,
  bindings: [/\bth[:-]each\s*=\s*["']\s*(?<name>\w+)[\w ,]{0,40}:\s*\$\{(?<items>[^{}]*)\}/g],
  includes: /\bth[:-](?:insert|replace|include)\s*=\s*["'](?:~\{)?(?<name>[\w/-]+)/g,
};

/** An expression is not escaped, unless it is an attribute of a tag such as `c:out`. */
export const JSP: TemplateDialect = {
  endings: [".jsp", ".jspf"],
  outputs: /(?<!<\w{1,20}:\w[^<>]{0,300})\$\{(?<raw>[^{}]*)\}/g,
  safe: /^fn:(escapeXml|length)|^e:for/,
  comments: /<%--[\s\S]*?(?:--%>|$)/g,
  bindings: [/<c:forEach\b(?=[^<>]*\bvar="(?<name>\w+)")[^<>]*\bitems="\$\{(?<items>[^{}]*)\}/g],
  includes: /<(?:%@\s*include\s+file|jsp:include\s+page)\s*=\s*"(?<name>[^"\n]+)/g,
};
