import type { JsonSchema } from "../contracts/message.js";
import { didYouMean } from "../contracts/spelling.js";
import type { Vocabulary } from "./inputs.js";

/** `results` holds every task's outcome, failures included, and `patches` those that changed a file. */
export interface PhaseReference {
  root: "phase";
  phase: string;
  part: "results" | "patches" | "text" | "output";
  path: readonly string[];
}

export type Reference =
  | { root: "item"; path: readonly string[] }
  | { root: "repo"; name: string; background: boolean; perItem: boolean }
  | PhaseReference;

/** What `each` names. */
export type ListReference = Exclude<Reference, { root: "item" }> | { root: "inputs"; name: string };

/** What a phase can name. */
export interface PlanNames {
  vocabulary: Vocabulary;
  /** The shape of each phase's output. Prose is a string. */
  phases: ReadonlyMap<string, JsonSchema>;
  /** Absent outside a fan-out. */
  item?: JsonSchema;
}

export const RESERVED_ROOTS: readonly string[] = ["repo", "item", "vars"];

const ANYTHING: JsonSchema = {};

/** What a path means, or a variable's text. Throws, naming the nearest that exists, if it means nothing. */
export function resolveReference(path: readonly string[], names: PlanNames): Reference | string {
  const [root = "", name = "", ...rest] = path;
  const { repo, vars } = names.vocabulary;
  const unknown = (word: string, known: Iterable<string>, otherwise: string = ""): Error =>
    new Error(`unknown reference "${path.join(".")}".${didYouMean(word, [...known]) || otherwise}`);
  if (root === "item") {
    if (!names.item) throw new Error('"item" means nothing in a phase without "each".');
    shapeAt(names.item, path);
    return { root, path: path.slice(1) };
  }
  if (root === "repo") {
    if (!Object.hasOwn(repo, name) || rest.length > 0) throw unknown(name, Object.keys(repo));
    return { root, name, background: repo[name]?.background === true, perItem: repo[name]?.perItem === true };
  }
  const shape = names.phases.get(root);
  if (shape) return phaseReference(path, shape);
  const variable = root === "vars" ? path.slice(1).join(".") : path.join(".");
  if (Object.hasOwn(vars, variable)) return vars[variable] ?? "";
  if (root === "inputs" && name) throw new Error(`only "each" can name an input. A prompt gets its row as {{ item }}.`);
  if (root === "vars") throw new Error(`the variable "${variable}" has no value. Give --var ${variable}=VALUE.`);
  const known = [...names.phases.keys(), ...Object.keys(vars), ...RESERVED_ROOTS];
  throw unknown(root, known, path.length === 1 ? ` If it is a variable, give --var ${root}=VALUE.` : "");
}

function phaseReference(path: readonly string[], shape: JsonSchema): PhaseReference {
  const [phase = "", first = "output", ...rest] = path;
  const isField = Object.hasOwn(shape.properties ?? {}, first);
  if (!isField && (first === "results" || first === "patches" || first === "text") && rest.length === 0)
    return { root: "phase", phase, part: first, path: [] };
  const inside = !isField && first === "output" ? rest : [first, ...rest];
  shapeAt(shape, [phase, ...inside]);
  return { root: "phase", phase, part: "output", path: inside };
}

/** The input that a path names, with the shape of its rows. Nothing for any other path. */
export function inputAt(
  path: readonly string[],
  names: PlanNames,
): { list: ListReference; item: JsonSchema } | undefined {
  const [root, ...rest] = path;
  // The word is not reserved, since plans from before there were inputs may have a phase of that name.
  if (root !== "inputs" || names.phases.has(root)) return undefined;
  const { inputs = {} } = names.vocabulary;
  const name = rest.join(".");
  if (Object.hasOwn(inputs, name)) return { list: { root, name }, item: inputs[name] as JsonSchema };
  const cure = didYouMean(name, Object.keys(inputs)) || ` Give --input ${name || "NAME"}=FILE.`;
  throw new Error(`there is no input "${name}".${cure}`);
}

/** The shape of one entry of the list that `each` names. */
export function entryShape(list: Reference | string, { vocabulary, phases }: PlanNames): JsonSchema {
  if (typeof list !== "string" && list.root === "repo") {
    const item = vocabulary.repo[list.name]?.item;
    if (item) return item;
  } else if (typeof list !== "string" && list.root === "phase" && list.part !== "text") {
    if (list.part === "results" || list.part === "patches") return ANYTHING;
    const shape = shapeAt(phases.get(list.phase) ?? ANYTHING, [list.phase, ...list.path]);
    if ([shape.type ?? "array"].flat().includes("array")) return (shape.items as JsonSchema | undefined) ?? ANYTHING;
  }
  throw new Error(
    '"each" needs a list: repo.shards, repo.files, repo.routes, repo.changes, inputs.NAME, or one in the output of a phase.',
  );
}

/** Follows a path, after its root, as far as the schema spells its shape out. */
function shapeAt(root: JsonSchema, path: readonly string[]): JsonSchema {
  let shape = root;
  for (const key of path.slice(1)) {
    const fields = shape.properties as Record<string, JsonSchema> | undefined;
    const open = !fields && [shape.type ?? "object"].flat().includes("object");
    if (shape.type === "array" && /^\d+$/.test(key)) shape = (shape.items as JsonSchema | undefined) ?? ANYTHING;
    else if (fields && Object.hasOwn(fields, key)) shape = fields[key] ?? ANYTHING;
    else if (open) return ANYTHING;
    else throw new Error(`unknown reference "${path.join(".")}".${didYouMean(key, Object.keys(fields ?? {}))}`);
  }
  return shape;
}
