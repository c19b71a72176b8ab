import type { Pack } from "../pack.js";
import { javascriptImports } from "./imports.js";
import { rules } from "./lowering.js";
import { table } from "./table.js";

export const javascript: Pack = {
  language: "javascript",
  grammars: {
    ".js": "javascript",
    ".jsx": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".ts": "typescript",
    ".mts": "typescript",
    ".cts": "typescript",
    ".tsx": "tsx",
  },
  rules,
  modules: "exports",
  resolver: javascriptImports,
  flow: table,
  riskyCalls: {
    query: String.raw`\$?(?:query|execute)Raw\w*|query|execute|\w*[rR]aw|aggregate|find(?:One\w*|Many|Unique|First|ById\w*|All)|createQueryBuilder`,
    process: String.raw`(?<!\.)(?:exec|spawn|eval|execa|Function)|(?:cp|child_process|childProcess|shell)\.\w+|(?:exec|spawn)Sync|execFile\w*|runIn\w*Context`,
    file: String.raw`(?:read|write|append|send)File(?:Sync)?|create(?:Read|Write)Stream|unlink(?:Sync)?|res\.download`,
    template: String.raw`(?:res|ctx|reply|ejs|pug|nunjucks|[mM]ustache)\.(?:render\w*|view)|[hH]andlebars\.compile|insertAdjacentHTML`,
    deserialising: String.raw`(?:un|de)serialize|(?:yaml|YAML)\.load|parseXml\w*`,
  },
};
