import type { Pack } from "../pack.js";
import { aspnet } from "./aspnet.js";
import { csharpImports } from "./imports.js";
import { rules } from "./lowering.js";
import { table } from "./table.js";

export const csharp: Pack = {
  language: "csharp",
  grammars: { ".cs": "c-sharp" },
  rules,
  modules: "declaration",
  resolver: csharpImports,
  namesBases: true,
  overloads: true,
  flow: table,
  frameworks: [aspnet],
  riskyCalls: {
    query: String.raw`(?:From|Execute)SqlRaw\w*|SqlQueryRaw|\w*(?:Sql|Sqlite|Npgsql)Command|Execute(?:Reader|Scalar|NonQuery)\w*`,
    process: String.raw`Process\.Start|ProcessStartInfo|CSharpScript\.\w+`,
    file: String.raw`File\.(?:Open|Read|Write|Delete|Copy|Move|Create)\w*|FileStream|PhysicalFile|ExtractToDirectory`,
    template: String.raw`Html\.Raw|HtmlString|MarkupString`,
    deserialising: "BinaryFormatter|NetDataContractSerializer|LosFormatter|XmlSerializer|LoadXml",
  },
};
