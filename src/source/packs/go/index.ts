import type { Pack } from "../pack.js";
import { goDependencies, goImports } from "./imports.js";
import { rules, withoutInterfaces, withoutVersion } from "./lowering.js";
import { table } from "./table.js";

export const go: Pack = {
  language: "go",
  grammars: { ".go": "go" },
  rules,
  modules: "folder",
  uses: /\b[A-Za-z]\w+/g,
  resolver: goImports,
  dependencies: goDependencies,
  packageName: withoutVersion,
  routeCode: withoutInterfaces,
  flow: table,
  riskyCalls: {
    query: String.raw`(?<!URL\.|\bc\.)Query(?:Row)?x?(?:Context)?|Exec(?:Context)?|Raw|Where`,
    process: String.raw`exec\.Command(?:Context)?|os\.StartProcess`,
    file: String.raw`(?:os|ioutil)\.(?:Open|OpenFile|Create|ReadFile|WriteFile|Remove|RemoveAll)|ServeFile|SaveUploadedFile`,
    template: String.raw`template\.(?:New|HTML|Parse\w+)|ExecuteTemplate`,
    deserialising: String.raw`(?:gob|xml|yaml)\.(?:NewDecoder|Unmarshal)`,
  },
};
