import { receiverOf } from "./arguments.js";
import { type Fact, literalOf, MARKS, merged, NOTHING, safeFor, type Taint } from "./facts.js";
import type { FilePass } from "./file-pass.js";
import { memberOf, outsideBases } from "./members.js";
import { lastPart, matches, type Names } from "./patterns.js";
import { sendTo } from "./sinks.js";
import { ANY_KEY, type FunctionSummary, inputsOf, type Operand, type ParameterNode, RECEIVER } from "./summary.js";
import type { HandlerRule } from "./table.js";
import { checkDecoratedRender } from "./templates.js";

const MAX_TYPE_DEPTH = 6;
const EMPTY_TYPES = /^(null|undefined|None)$/;
/** Path parameters that the router lets through only as numbers or identifiers. */
const NARROW_CONVERTER = /int|float|uuid|slug|long|guid|\\d|\[0-9\]/;
const ONE_SEGMENT = /^[<{](str:|string:)?[>}]$/;

/** A function that answers requests, and the paths at which it does. */
interface Handling {
  rule: HandlerRule;
  paths: string[];
}

export function parameterFact(pass: FilePass, node: ParameterNode): Fact {
  const { file, table } = pass;
  const parameter = { file, function: node.function, index: node.index, path: [] };
  const passed: Fact = pass.reached ? { taints: [{ parameter, marks: 0, steps: [] }] } : {};
  const declared = typed(pass, passed, node.type);
  if (declared.plain) return declared;
  const handling = node.index === RECEIVER ? undefined : handlingOf(pass, node.function);
  const byType = declared.name?.startsWith("<") ? declared.name : undefined;
  const object = byType ?? handling?.rule.objects?.[node.index] ?? table.objects.first(`$${node.name}`);
  const fact = { ...declared, name: object ?? declared.name ?? `$${node.name}` };
  const annotation = [...(node.annotations ?? []), node.fallback].find((part) =>
    matches(table.data.inputAnnotations, pass.fact(part).name),
  );
  if (mentions(pass, annotation, table.data.plainTypes) && annotation !== node.fallback) return { plain: true };
  if (annotation !== undefined || (handling && !object && isInput(pass, node, handling)))
    return { ...fact, taints: [inputIn(pass, node, declared, handling)] };
  if (object) return fact;
  if (node.passedTo !== undefined) return merged([fact, givenBy(pass, node.passedTo)]);
  // A framework may supply what another function gives, as in `filters = Depends(read_filters)`.
  const { taints, fields } = handling ? pass.fact(node.fallback) : NOTHING;
  return taints || fields ? merged([fact, { taints, fields }]) : fact;
}

function inputIn(pass: FilePass, node: ParameterNode, declared: Fact, handling: Handling | undefined): Taint {
  const line = pass.summary.functions[node.function]?.line ?? 0;
  const steps = [pass.step(line, `input arrives in ${node.name ? `the parameter ${node.name}` : "a parameter"}`)];
  const isDocument = declared.target || !node.name || matches(pass.table.data.documentTypes, declared.name);
  const isOneSegment = handling && isSlashFree(node, handling);
  return { marks: (isDocument ? MARKS.document : 0) | (isOneSegment ? safeFor(["path"]) : 0), steps };
}

/** What a callback gets from the method that it was passed to: its receiver, or the items of that. */
function givenBy(pass: FilePass, method: Operand): Fact {
  const receiver = receiverOf(pass, method);
  const isInputItself = pass.table.sources.has(pass.fact(method).name);
  if (isInputItself) return { taints: pass.fact(method).taints };
  if (receiver.target || pass.fact(method).target) return NOTHING;
  const { taints, fields } = memberOf(pass, receiver, ANY_KEY, 0);
  return { taints, fields };
}

function isInput(pass: FilePass, node: ParameterNode, { rule, paths }: Handling): boolean {
  const { supplied } = pass.table.data;
  if ([node.fallback, node.type, ...(node.annotations ?? [])].some((part) => mentions(pass, part, supplied)))
    return false;
  if (rule.inputs === undefined) return false;
  if (node.rest) return true;
  const named = convertersOf(node, paths);
  const converters = named.length ? named : unnamedGroupsAt(node.index - (rule.objects?.length ?? 0), paths);
  if (converters.length) return converters.some((converter) => !NARROW_CONVERTER.test(converter));
  return rule.inputs === "all";
}

function isSlashFree(node: ParameterNode, { rule, paths }: Handling): boolean {
  const converters = rule.slashFreePaths ? convertersOf(node, paths) : [];
  return converters.length > 0 && converters.every((converter) => ONE_SEGMENT.test(converter));
}

/** Each place where the paths name a parameter, without that name: `<int:>` for `<int:page>`. */
function convertersOf({ name }: ParameterNode, paths: string[]): string[] {
  const word = new RegExp(`\\b${name.replace(/\W/g, "")}\\b`);
  const parts = paths.flatMap((path) => path.match(/\(\?P?<\w+>[^)]*\)|<[^>]*>|\{[^}]*\}|:\w+/g) ?? []);
  return parts.filter((part) => word.test(part)).map((part) => part.replace(word, ""));
}

/** A path that is a regular expression passes its groups without names by position. */
function unnamedGroupsAt(position: number, paths: string[]): string[] {
  return paths.flatMap((path) => path.match(/\((?!\?)[^)]*\)/g)?.[position] ?? []);
}

/** Whether a type, a default or a decorator is one of these names, or is made with one. */
function mentions(pass: FilePass, operand: Operand | undefined, names: Names | undefined, depth: number = 0): boolean {
  const node = pass.node(operand);
  if (!node || depth > MAX_TYPE_DEPTH) return false;
  if (matches(names, pass.fact(operand).name)) return true;
  return inputsOf(node).some((input) => mentions(pass, input, names, depth + 1));
}

function handlingOf(pass: FilePass, index: number): Handling | undefined {
  const rules = pass.table.data.handlers ?? [];
  const routes = pass.repository.routesOf(pass.file, index);
  const routed = routes.length && rules.find(({ frameworks }) => matches(frameworks, routes[0]?.framework));
  if (routed) return { rule: routed, paths: routes.map(({ path }) => path) };

  const { annotations = [], self, name = "" } = pass.summary.functions[index] ?? {};
  const owner = self && pass.fact(self[0]).target;
  const inherited =
    owner?.kind === "instance" ? outsideBases(pass, owner).map((base) => `${base}.${lastPart(name)}`) : [];
  const names = [...inherited, ...annotations.map((annotation) => pass.fact(annotation).name)];
  const rule = rules.find(({ declaredBy }) => declaredBy && names.some((own) => matches(declaredBy, own)));
  const paths = annotations.flatMap((annotation) => {
    const node = pass.node(annotation);
    return (node?.kind === "call" && literalOf(pass.fact(node.args[0]))) || [];
  });
  return rule && { rule, paths };
}

/** A value with its declared type: an instance of one of the repository's classes, or named after a type from outside. */
export function typed(pass: FilePass, value: Fact, type: Operand | undefined): Fact {
  if (type === undefined) return value;
  const { plainTypes } = pass.table.data;
  const options = typesIn(pass, type, 0).filter(({ name }) => !EMPTY_TYPES.test(name ?? ""));
  const isPlain = ({ name, target }: Fact): boolean =>
    (target?.kind === "class" ? outsideBases(pass, target) : [name]).some((own) => matches(plainTypes, own));
  if (options.length && options.every(isPlain)) return { plain: true };
  const { name, target } = options[0] ?? NOTHING;
  if (value.target && value.target.kind !== "module") return value;
  if (target?.kind === "class") return { ...value, target: { ...target, kind: "instance" } };
  return value.name?.startsWith("<") || !name ? value : { ...value, name };
}

/** The types within `Optional[T]`, `Annotated[T, …]` and `A | B`. */
function typesIn(pass: FilePass, type: Operand | undefined, depth: number): Fact[] {
  const node = depth < MAX_TYPE_DEPTH ? pass.node(type) : undefined;
  if (node?.kind === "member" && typeof node.key === "number") return typesIn(pass, node.key, depth + 1);
  if (node?.kind === "call" && typeof node.args[0] === "number") return typesIn(pass, node.args[0], depth + 1);
  if (node?.kind === "either") return node.options.flatMap((option) => typesIn(pass, option, depth + 1));
  return [pass.fact(type)];
}

/** What a handler returns may be sent as a page, or rendered by a decorator. */
export function followResults(pass: FilePass, summary: FunctionSummary, index: number): void {
  const returned = summary.results.filter(([value]) => pass.fact(value).taints || pass.fact(value).fields);
  if (returned.length === 0) return;
  const { returnsMarkup, returnsMarkupWith } = handlingOf(pass, index)?.rule ?? {};
  const sendsMarkup =
    returnsMarkup || summary.annotations?.some((annotation) => mentions(pass, annotation, returnsMarkupWith));
  for (const [value, line] of returned) {
    const fact = pass.fact(value);
    const at = value as number;
    checkDecoratedRender(pass, summary, fact, at);
    // A page may come first in a pair with its status.
    const page = fact.fields?.get("0") ?? fact;
    const isText = page.text !== undefined || page.name?.startsWith("<request>");
    const needs = isText ? "string" : "markup";
    if (sendsMarkup) sendTo(pass, page, { flaw: "xss", needs, label: "the response", file: pass.file, line }, at);
  }
}
