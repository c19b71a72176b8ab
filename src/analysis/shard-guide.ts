// What a shard opens with: its routes and their guards, its leads, and the code elsewhere that these pass through.
import { oneLine } from "../contracts/text.js";
import { MAX_USERS_OF_COMPANION } from "../source/call-layout.js";
import { routesTo } from "../source/context/context.js";
import { Excerpts } from "../source/context/excerpts.js";
import { type CodePlace, handlerPlace, ProgramIndex } from "../source/context/program.js";
import { describeRoutes } from "../source/context/route-words.js";
import type { Lead, Route, SourceFunction, Survey } from "../source/index.js";
import { FLAW_WORDS } from "./flaw-words.js";

/** A guide's size, as a share of a shard's. */
export const GUIDE_SHARE = 0.4;
/** The routes, the leads and the code from elsewhere each get this share of the room. */
const SHARES = { routes: 0.35, leads: 0.2, code: 0.45 };

/** The code that a task is given. */
export interface GivenCode {
  files: readonly string[];
  holds(place: CodePlace): boolean;
}

/** Empty where there is nothing to say. Otherwise it ends with a blank line. */
export function shardGuide(survey: Survey, given: GivenCode, maxBytes: number): string {
  const program = ProgramIndex.of(survey);
  const leads = survey.leads.filter((lead) => [lead, ...stepsOf(lead)].some(given.holds));
  const handled = given.files.flatMap((path) => program.routesIn(path));
  const own = handled.filter((route) => given.holds(handlerPlace(route)));
  const leading = routesTo(
    survey,
    leads.filter((lead) => lead.route && given.holds(lead)),
  );
  const routes = new Set<Route>([...leading, ...own]);

  const elsewhere = new Excerpts(survey, maxBytes * SHARES.code);
  for (const step of leads.flatMap((lead) => [lead, ...stepsOf(lead)]))
    if (!given.holds(step)) elsewhere.addAround(step, "on the way of a lead");
  for (const callee of calleesOfHandlers(program, given))
    if (!given.holds(callee)) elsewhere.addDefinition(callee, `${callee.name}, called by a handler`);

  const related = block("related", "This code is in other files, and is connected with yours.", elsewhere.text());
  return routeBlock([...routes], maxBytes) + leadBlock(leads, maxBytes) + related;
}

/** The same for a review, where only the routes that lead to the `edits` matter. */
export function changeGuide(
  survey: Survey,
  edits: readonly CodePlace[],
  leads: readonly Lead[],
  maxBytes: number,
): string {
  const program = ProgramIndex.of(survey);
  const onePerFunction = new Map(edits.map((edit) => [program.functionsAround(edit)[0] ?? edit, edit]));
  return routeBlock(routesTo(survey, [...onePerFunction.values()]), maxBytes) + leadBlock(leads, maxBytes);
}

function routeBlock(routes: readonly Route[], maxBytes: number): string {
  return block("routes", "These routes lead into the code.", rows(describeRoutes(routes), maxBytes * SHARES.routes));
}

function leadBlock(leads: readonly Lead[], maxBytes: number): string {
  const lead =
    "A static pass suspects these. Each is reported whatever you say, so you need not repeat it. They are only a " +
    "part of what may be wrong: read all the code as closely as if there were none.";
  return block("leads", lead, rows(leads.map(describeLead), maxBytes * SHARES.leads));
}

/** Without the route's declaration, whose line moves whenever another route is added. */
function stepsOf({ route, trace }: Lead): CodePlace[] {
  return route ? trace.slice(1) : trace;
}

/** What the whole application calls is left out, or an edit to it would change every shard. */
function calleesOfHandlers(program: ProgramIndex, { files, holds }: GivenCode): Set<SourceFunction> {
  const handlers = files.flatMap((path) => program.functionsIn(path)).filter((own) => own.routes?.length && holds(own));
  const callees = handlers.flatMap((handler) => program.calleesOf(handler).map((call) => call.function));
  const usersOf = (path: string): number => {
    const calls = program.functionsIn(path).flatMap((own) => program.callersOf(own));
    return new Set(calls.map((call) => call.function.file).filter((user) => user !== path)).size;
  };
  const paths = [...new Set(callees.map(({ file }) => file))];
  const shared = new Set(paths.filter((path) => usersOf(path) > MAX_USERS_OF_COMPANION));
  return new Set(callees.filter(({ file }) => !shared.has(file)));
}

function describeLead(lead: Lead): string {
  const { flaw, file, line, label, route } = lead;
  const [start] = stepsOf(lead);
  const origin = start ? `, with input from ${start.file}:${start.line}` : "";
  return oneLine(`${file}:${line} ${FLAW_WORDS[flaw].name}: ${label}${origin}${route ? ` on ${route}` : ""}`, 400);
}

function rows(texts: readonly string[], maxBytes: number): string {
  let room = maxBytes;
  const fitting: string[] = [];
  for (const text of texts) {
    room -= Buffer.byteLength(text);
    if (room < 0) break;
    fitting.push(text);
  }
  const more = texts.length > fitting.length ? [`and ${texts.length - fitting.length} more`] : [];
  return [...fitting, ...more].map((text) => `- ${text}`).join("\n");
}

function block(tag: string, lead: string, text: string): string {
  return text && `${lead}\n<${tag}>\n${text}\n</${tag}>\n\n`;
}
