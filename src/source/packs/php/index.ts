import type { Pack } from "../pack.js";
import { phpImports } from "./imports.js";
import { laravel } from "./laravel.js";
import { rules } from "./lowering.js";
import { symfony } from "./symfony.js";
import { table } from "./table.js";

export const php: Pack = {
  language: "php",
  grammars: { ".php": "php" },
  rules,
  modules: "declaration",
  resolver: phpImports,
  flow: table,
  frameworks: [laravel, symfony],
  riskyCalls: {
    query: String.raw`\w+Raw|raw|DB::(?:select|statement|unprepared)|(?:mysqli?|pg)_query|create(?:Native)?Query|execute(?:Query|Statement)|prepare`,
    process: "(?<![>:])(?:exec|system|eval)|shell_exec|passthru|popen|proc_open|fromShellCommandline",
    file: "file_(?:get|put)_contents|fopen|readfile|unlink|move_uploaded_file|download",
    template: "createTemplate|HtmlString|Blade::(?:render|compileString)",
    deserialising: String.raw`unserialize|simplexml_load_\w+|loadXML|yaml_parse`,
  },
};
