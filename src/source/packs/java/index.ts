import type { Pack } from "../pack.js";
import { javaDependencies, javaImports } from "./imports.js";
import { rules } from "./lowering.js";
import { routeCode } from "./route-code.js";
import { table } from "./table.js";

export const java: Pack = {
  language: "java",
  grammars: { ".java": "java" },
  rules,
  modules: "class",
  uses: /\b[A-Z]\w*/g,
  resolver: javaImports,
  dependencies: javaDependencies,
  namesBases: true,
  overloads: true,
  routesNeedImport: true,
  routeCode,
  separateTests: /(^|\/)src\/(test|[a-z]+Test|testFixtures|it)\/java\//,
  flow: table,
  riskyCalls: {
    query: String.raw`create(?:Native|SQL)?Query|execute(?:Query|Update)|prepare(?:Statement|Call)|queryFor\w+|[jJ]dbc\w*\.(?:query|update|execute)`,
    process: String.raw`ProcessBuilder|getRuntime\(\)\.exec|parseExpression`,
    file: String.raw`File(?:InputStream|OutputStream|Reader|Writer)|Files\.(?:read|write|copy|delete|new)\w*|transferTo`,
    template: String.raw`[tT]emplateEngine\.process|getTemplate|Velocity\.evaluate`,
    deserialising: "ObjectInputStream|XMLDecoder|readObject|fromXML|unmarshal|newDocumentBuilder|enableDefaultTyping",
  },
};
