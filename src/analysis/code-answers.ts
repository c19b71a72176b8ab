// What the tools `definition` and `callers` say, from the static pass.
import { join } from "node:path";
import { oneLine } from "../contracts/text.js";
import type { ToolContext } from "../contracts/tool.js";
import { routesTo } from "../source/context/context.js";
import { Excerpts } from "../source/context/excerpts.js";
import { type Definition, hasCallGraph, ProgramIndex } from "../source/context/program.js";
import { describeRoute } from "../source/context/route-words.js";
import type { Survey } from "../source/index.js";
import { listing, NOTE_BYTES } from "../tools/listing.js";
import { withhold } from "./repository.js";

/** Further definitions of a name are only listed. */
const MAX_SHOWN_DEFINITIONS = 5;

export interface CodeQuestion {
  asks: "definition" | "callers";
  symbol: string;
  /** The file or folder that declares it, or `.` for any. */
  under: string;
}

export async function answerAbout(
  { asks, symbol, under }: CodeQuestion,
  whole: Survey,
  context: ToolContext,
): Promise<string> {
  const survey = await visiblePart(whole, context);
  const found = ProgramIndex.of(survey)
    .definitionsOf(symbol.replace(/\(\)$/, ""))
    .filter(({ file }) => under === "." || `${file}/`.startsWith(`${under}/`));
  if (found.length === 0)
    return `[No definition of ${oneLine(symbol)} was found. It may be a library's or be made at run time. Try grep.]`;
  const answer = asks === "definition" ? showDefinitions : listCallers;
  return answer(survey, found, context.maxResultBytes);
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
