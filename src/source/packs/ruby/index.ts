import type { Pack } from "../pack.js";
import { constantOf, rubyImports } from "./imports.js";
import { rules } from "./lowering.js";
import { rails } from "./rails.js";
import { sinatra } from "./sinatra.js";
import { table } from "./table.js";

export const ruby: Pack = {
  language: "ruby",
  grammars: { ".rb": "ruby", ".ru": "ruby", ".rake": "ruby" },
  rules,
  modules: "declaration",
  resolver: rubyImports,
  packageName: constantOf,
  flow: table,
  frameworks: [rails, sinatra],
  riskyCalls: {
    query: "find_by_sql|execute|exec_query|select_(?:all|rows|values?)|where|order|joins|update_all",
    process: String.raw`(?<!\.)(?:system|exec|spawn|eval)|(?:IO|Open3)\.(?:popen|capture)\w*|(?:instance|class)_eval|public_send`,
    file: String.raw`(?:File|IO)\.(?:open|new|read|write|binread|delete)|FileUtils\.\w+|send_file`,
    template: String.raw`raw|ERB\.new|render_to_string`,
    deserialising: String.raw`(?:Marshal|YAML|Psych|Oj)\.(?:unsafe_)?load`,
  },
};
