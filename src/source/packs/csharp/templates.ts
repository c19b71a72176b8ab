import type { TemplateDialect } from "../../flow/table.js";

export const RAZOR: TemplateDialect = {
  endings: [".cshtml"],
  outputs: /(?<!@@)\b(?:Html\.Raw|new\s+HtmlString)\((?<raw>(?:[^()]|\([^()]{0,300}\)){0,300})\)/g,
  safe: /Json|Serialize|Encode|Sanitize|Localizer|^(Url|Html)\./,
  comments: /@\*[\s\S]*?(?:\*@|$)/g,
  bindings: [
    /\bforeach\s*\(\s*[\w.<>?]+\s+(?<name>\w+)\s+in\s(?<items>[^(){}\n]*)/g,
    /\b(?:var|string)\s+(?<name>\w+)\s*=(?<value>[^;(){}\n]*);/g,
  ],
  prefix: /^(Http)?Context\.(?=Request\b)/,
};
