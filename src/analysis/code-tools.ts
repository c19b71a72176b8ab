// The tools `definition` and `callers`, which answer from the static pass.
import { join } from "node:path";
import { z } from "zod";
import { oneLine } from "../contracts/text.js";
import { type Tool, type ToolContext, tool } from "../contracts/tool.js";
import { routesTo } from "../source/context/context.js";
import { Excerpts } from "../source/context/excerpts.js";
import { type Definition, hasCallGraph, ProgramIndex } from "../source/context/program.js";
import { describeRoute } from "../source/context/route-words.js";
import type { Survey } from "../source/index.js";
import { listing, NOTE_BYTES } from "../tools/listing.js";
import { READS_WORKSPACE } from "../tools/security.js";
import { locate, pathSchema, shownPath } from "../tools/workspace.js";
import { withhold } from "./repository.js";

/** Further definitions of a name are only listed. */
const MAX_SHOWN_DEFINITIONS = 5;

const symbolSchema = z.object({
  name: z.string().trim().min(1).max(300).describe("Such as findUser or Orders.cancel."),
  path: pathSchema.optional().describe("The file or folder that declares it, if several do."),
});

type Answerer = (survey: Survey, definitions: readonly Definition[], maxBytes: number) => string;

/** `surveyNow` gives the folder as the tools should see it. */
export function codeTools(surveyNow: (signal: AbortSignal) => Promise<Survey>): Tool[] {
  const symbolTool = (name: string, description: string, answer: Answerer): Tool =>
    tool(
      name,
      description,
      symbolSchema,
      async ({ name: symbol, path }, context) => {
        const under = path === undefined ? "." : shownPath(context, await locate(context, path));
        const survey = await visiblePart(await surveyNow(context.signal), context);
        const found = ProgramIndex.of(survey)
          .definitionsOf(symbol.replace(/\(\)$/, ""))
          .filter(({ file }) => under === "." || `${file}/`.startsWith(`${under}/`));
        if (found.length > 0) return answer(survey, found, context.maxResultBytes);
        return `[No definition of ${oneLine(symbol)} was found. It may be a library's or be made at run time. Try grep.]`;
      },
      READS_WORKSPACE,
    );
  return [
    symbolTool("definition", "Show the code of a function, method, class or constant, by its name.", showDefinitions),
    symbolTool("callers", "List the calls of a function or method, and the routes that lead to it.", listCallers),
  ];
}

async function visiblePart(survey: Survey, context: ToolContext): Promise<Survey> {
  const visible = new Set(await context.visible(survey.files.map(({ path }) => join(survey.dir, path))));
  if (visible.size === survey.files.length) return survey;
  return withhold(survey, (path) => !visible.has(join(survey.dir, path)));
}

function showDefinitions(survey: Survey, definitions: readonly Definition[], maxBytes: number): string {
  const excerpts = new Excerpts(survey, maxBytes / 2 - NOTE_BYTES);
  const unshown = definitions.filter(
    (definition, index) => index >= MAX_SHOWN_DEFINITIONS || !excerpts.addDefinition(definition, definition.name),
  );
  const others = listing(
    unshown.map((definition) => `Not shown: ${nameAndPlace(definition)}`),
    maxBytes / 2,
    "Give a path.",
  );
  return [excerpts.text(), others].filter(Boolean).join("\n");
}

function listCallers(survey: Survey, definitions: readonly Definition[], maxBytes: number): string {
  const lines = definitions.flatMap((definition) => [`${nameAndPlace(definition)}:`, ...callRows(survey, definition)]);
  return listing(lines, maxBytes, "Give a path or a fuller name.");
}

function callRows(survey: Survey, definition: Definition): string[] {
  if (!hasCallGraph(definition.file)) return ["  [Its language has no call graph. Use grep.]"];
  const program = ProgramIndex.of(survey);
  // A class is called through its methods.
  const isWithin = ({ name }: Definition): boolean => name.startsWith(`${definition.name}.`);
  const targets = program.functionsIn(definition.file).filter((own) => own === definition || isWithin(own));
  const calls = targets.flatMap((target) => program.callersOf(target));
  const source = new Excerpts(survey, 0);
  const rows = calls.map(({ function: { name, file }, line }) =>
    oneLine(`${file}:${line} in ${name}: ${source.lineAt({ file, line })}`),
  );
  const routes = routesTo(survey, targets).map((route) => `route ${describeRoute(route)}`);
  const none = rows.length === 0 ? ["[No call was found. The graph misses tests and dynamic calls. Try grep.]"] : [];
  return [...routes, ...new Set(rows), ...none].map((row) => `  ${row}`);
}

function nameAndPlace({ name, file, line, endLine }: Definition): string {
  return oneLine(`${name} at ${file}:${line}-${endLine}`);
}
