import type { Pack } from "../pack.js";
import { pythonImports } from "./imports.js";
import { rules } from "./lowering.js";
import { table } from "./table.js";

export const python: Pack = {
  language: "python",
  grammars: { ".py": "python" },
  rules,
  modules: "file",
  packageFile: "__init__.py",
  resolver: pythonImports,
  flow: table,
  riskyCalls: {
    query: "execute(?:many|script)?|raw|extra|query|RawSQL|fetch(?:row|val)|find_one|aggregate",
    process: String.raw`subprocess\.\w+|os\.(?:system|popen|exec\w+)|Popen|create_subprocess_\w+|(?<!\.)(?:eval|exec)`,
    file: String.raw`(?<!\.)open|send_file|send_from_directory|FileResponse|shutil\.\w+|os\.(?:remove|unlink)|(?:read|write)_(?:text|bytes)|extractall`,
    template: "render_template(?:_string)?|render_to_string|Template(?:Response)?|from_string|mark_safe|Markup",
    deserialising: String.raw`(?:pickle|marshal|dill|joblib|torch)\.loads?|yaml\.(?:unsafe_)?load|jsonpickle\.decode|fromstring`,
  },
};
