import { z } from "zod";
import { serviceName } from "../config/services.js";
import { parseYaml, validateYaml, type YamlFile } from "../config/yaml.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import type { JsonSchema } from "../contracts/message.js";
import { didYouMean } from "../contracts/spelling.js";
import type { Budget } from "../contracts/usage.js";
import { DEFAULT_PLAN_TOOLS, READ_TOOLS, WRITE_TOOLS } from "../tools/names.js";
import { SCHEMA_KEYWORDS } from "./answer-schema.js";
import { type CheckTemplate, readCheck } from "./checks.js";
import type { Output, Vocabulary } from "./inputs.js";
import { inlineSchemas, type PhaseFile, PLAN_KEYS, type PlanFile, planFileSchema } from "./plan-file.js";
import {
  entryShape,
  inputAt,
  type ListReference,
  type PlanNames,
  RESERVED_ROOTS,
  type Reference,
  resolveReference,
} from "./references.js";
import { parseTemplate, tagPattern } from "./template.js";

export interface Phase {
  id: string;
  /** As the file has it. */
  written: PhaseFile;
  /** Its opening, if it has one, and then its prompt. */
  prompt: readonly (string | Reference)[];
  /** How many of those parts are the opening's. */
  openingParts: number;
  fork?: string;
  each?: ListReference;
  /** It goes over an input and nothing needs its answers later, so each task is forgotten when it ends. */
  forgetsTasks?: boolean;
  output?: Output;
  check?: CheckTemplate;
  /** The phase to fork instead, if the one item that `fork` takes has no answer. */
  forkOtherwise?: string;
  /** Absent: the default service, and that service's own model. */
  service?: string;
  model?: string;
  /** It forks a phase on another service or model. Set by `placePhases`. */
  cold?: boolean;
  /** Present where it is served for half the price. */
  tier?: "batch" | "flex";
  /** `--batch` would send it in batches. */
  mayBatch?: boolean;
  /** The tools that its conversation is shown, and those of them that may run. */
  shown: readonly string[];
  tools: readonly string[];
  /** Other phases fork it. */
  briefs: boolean;
  /** The phases that must end before it begins. The source of `each` need not. */
  waitsFor: readonly string[];
  /** Every phase that it depends on, however indirectly. */
  upstream: ReadonlySet<string>;
}

export interface Plan {
  name: string;
  written: PlanFile;
  budget?: Budget;
  /** For all the patches together. */
  check?: CheckTemplate;
  /** Each after all that it depends on, and otherwise in the file's order. */
  phases: readonly Phase[];
}

const PROSE: JsonSchema = { type: "string" };

/** Reads a plan and checks all that can be checked without a model. Each complaint names its line in `name`. */
export function readPlan(text: string, name: string, vocabulary: Vocabulary): Plan {
  const file = parseYaml(text, name);
  try {
    assertFinite(file, name);
    const written = validateYaml(file, planFileSchema, PLAN_KEYS);
    const checker = new PlanChecker(file, written, vocabulary);
    const phases = checker.phases();
    return { name: written.name ?? name, written, budget: written.budget, check: checker.check(), phases };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new TroupeError("config", `${name}: a schema is nested too deeply, or holds itself.`);
  }
}

/** A YAML alias can point at the node that holds it. */
function assertFinite(file: YamlFile, name: string): void {
  try {
    JSON.stringify(file.value);
  } catch {
    throw new TroupeError("config", `${name}: a value holds itself, through an alias.`);
  }
}

class PlanChecker {
  readonly #tools: readonly string[];
  readonly #outputs: (Output | undefined)[];
  readonly #names: PlanNames;
  readonly #checked = new Map<string, Phase>();

  constructor(
    private readonly file: YamlFile,
    private readonly plan: PlanFile,
    private readonly vocabulary: Vocabulary,
  ) {
    const usual = vocabulary.defaultTools ?? DEFAULT_PLAN_TOOLS.filter((name) => vocabulary.tools.includes(name));
    // A phase and its forks are shown the same tools, so one phase that edits adds the tools for that to the plan's.
    const writing = plan.phases.some(({ edits }) => edits) ? WRITE_TOOLS : [];
    // The code tools answer from the survey, which knows nothing of a task's edits.
    const wanted = [...(plan.tools ?? (writing.length > 0 ? READ_TOOLS : usual)), ...writing];
    this.#tools = this.#at(["tools"], () => among(wanted, [...vocabulary.tools, ...writing], "Plans"));
    const inline = validateYaml(file, inlineSchemas, SCHEMA_KEYWORDS).phases;
    const shapes = new Map<string, JsonSchema>();
    let reserved = 0;
    this.#outputs = plan.phases.map(({ id, output: named, reserve = 0 }, index) => {
      const refuse = (key: string, problem: string): never => this.#refuse(["phases", index, key], problem);
      if (shapes.has(id)) refuse("id", `two phases are named "${id}".`);
      if (RESERVED_ROOTS.includes(id)) refuse("id", `"${id}" has its own meaning in templates. Choose another id.`);
      reserved += reserve;
      if (reserved >= 1) refuse("reserve", "the reserves must add up to less than 1.");
      const output = this.#at(["phases", index, "output"], () => this.#output(inline[index]?.output ?? named));
      shapes.set(id, output?.shape ?? PROSE);
      return output;
    });
    this.#names = { vocabulary, phases: shapes };
  }

  phases(): Phase[] {
    for (const { id } of this.plan.phases) this.#phase(id, []);
    const phases = [...this.#checked.values()];
    const isNeededLater = ({ id, written }: Phase): boolean =>
      written.edits === true || typeof written.output === "string" || phases.some(({ upstream }) => upstream.has(id));
    return phases.map((phase) =>
      phase.each?.root === "inputs" && !isNeededLater(phase) ? { ...phase, forgetsTasks: true } : phase,
    );
  }

  check(): CheckTemplate | undefined {
    return this.#at(["check"], () => {
      if (this.plan.check !== undefined && !this.plan.phases.some(({ edits }) => edits))
        throw new Error('a check needs a phase with "edits: true".');
      return readCheck(this.plan, (path) => resolveReference(path, this.#names));
    });
  }

  #output(given: PhaseFile["output"]): Output | undefined {
    if (given === undefined) return undefined;
    const { outputs } = this.vocabulary;
    if (typeof given !== "string") {
      const schema = z.fromJSONSchema(given);
      // A schema that is only a reference to itself fails here, and not on a paid answer.
      schema.safeParse(null);
      return { schema, shape: given };
    }
    if (Object.hasOwn(outputs, given)) return outputs[given];
    throw new Error(`unknown output "${given}".${didYouMean(given, Object.keys(outputs))}`);
  }

  /** Checks a phase after those that it depends on. `trail` holds the phases that led here. */
  #phase(id: string, trail: readonly string[]): Phase {
    const known = this.#checked.get(id);
    if (known) return known;
    const index = this.plan.phases.findIndex((phase) => phase.id === id);
    const written = this.plan.phases[index] as PhaseFile;
    const at = <T>(key: keyof PhaseFile, check: () => T, part?: RegExp): T =>
      this.#at(["phases", index, key], check, part);
    const upstream = new Set<string>();
    const dependOn = (other: string): Phase => {
      const chain = [...trail, id];
      if (chain.includes(other))
        throw new Error(`a cycle: ${[...chain.slice(chain.indexOf(other)), other].join(" needs ")}.`);
      const phase = this.#phase(other, chain);
      for (const earlier of [other, ...phase.upstream]) upstream.add(earlier);
      return phase;
    };
    const resolve = (path: readonly string[], item?: JsonSchema): Reference | string => {
      const reference = resolveReference(path, { ...this.#names, item });
      if (typeof reference !== "string" && reference.root === "phase" && dependOn(reference.phase).written.skip_if)
        throw new Error(`"${reference.phase}" has skip_if, so it may give no answer. It can only be forked.`);
      return reference;
    };

    const parent = at("fork", () => (written.fork ? this.#forkable(written.fork, dependOn) : undefined));
    const service = serviceName(written.service ?? parent?.service);
    const listAt = (text: string): { list?: ListReference; item?: JsonSchema } => {
      const path = text.replace(/^\{\{\s*|\s*\}\}$/g, "").split(".");
      const input = inputAt(path, this.#names);
      if (input) return input;
      const list = resolve(path);
      return { list: list as ListReference, item: entryShape(list, this.#names) };
    };
    const { list: each, item } = written.each ? at("each", () => listAt(written.each as string)) : {};
    const template = (key: "opening" | "prompt", text: string): (string | Reference)[] =>
      at(key, () => parseTemplate(text)).map((part) =>
        typeof part === "string" ? part : at(key, () => resolve(part, item), tagPattern(part)),
      );
    const opening = written.opening === undefined ? [] : template("opening", `${written.opening.trimEnd()}\n\n`);
    const prompt = [...opening, ...template("prompt", written.prompt)];
    const tools = at("tools", () => this.#toolsOf(written));
    if (written.check !== undefined && !written.edits)
      this.#refuse(["phases", index, "check"], 'a check needs "edits: true".');
    if (written.take && each?.root !== "repo")
      this.#refuse(["phases", index, "take"], '"take" needs "each" to name a repo list, such as repo.files.');
    const check = at("check", () => readCheck(written, (path) => resolveReference(path, { ...this.#names, item })));
    const briefs = this.plan.phases.some(({ fork }) => fork === id);
    const named = prompt.flatMap((part) => (typeof part !== "string" && part.root === "phase" ? part.phase : []));
    const phase: Phase = {
      id,
      written,
      prompt,
      openingParts: opening.length,
      fork: parent?.id,
      each,
      output: this.#outputs[index],
      check,
      forkOtherwise: parent?.each && parent.fork,
      service,
      model: written.model ?? (service === parent?.service ? parent?.model : undefined),
      shown: parent || briefs ? this.#tools : tools,
      tools,
      briefs,
      waitsFor: [...new Set([...named, ...(parent ? [parent.id] : [])])],
      upstream,
    };
    this.#checked.set(id, phase);
    return phase;
  }

  #toolsOf({ tools, edits }: PhaseFile): string[] {
    const reading = this.#tools.filter((name) => !WRITE_TOOLS.some((writes) => writes === name));
    if (!edits) return among(tools ?? reading, reading, "This plan's phases");
    return among([...(tools ?? reading), ...WRITE_TOOLS], this.#tools, "This plan's phases");
  }

  #forkable(id: string, dependOn: (id: string) => Phase): Phase {
    const ids = [...this.#names.phases.keys()];
    if (!ids.includes(id)) throw new Error(`there is no phase "${id}" to fork.${didYouMean(id, ids)}`);
    const parent = dependOn(id);
    if (parent.each && parent.written.take !== "first")
      throw new Error(`"${id}" has one conversation for each item, so it cannot be forked.`);
    return parent;
  }

  /** Gives a check's complaint the line of the key that it is about, unless it already has one. */
  #at<T>(path: readonly PropertyKey[], check: () => T, part?: RegExp): T {
    try {
      return check();
    } catch (error) {
      if (error instanceof TroupeError || error instanceof RangeError) throw error;
      return this.#refuse(path, messageOf(error), part);
    }
  }

  #refuse(path: readonly PropertyKey[], problem: string, part?: RegExp): never {
    throw new TroupeError("config", `${this.file.at(path, part)}: ${problem}`);
  }
}

function among(tools: readonly string[], allowed: readonly string[], who: string): string[] {
  const stranger = tools.find((name) => !allowed.includes(name));
  if (stranger === undefined) return [...new Set(tools)];
  throw new Error(`${who} cannot use the tool "${stranger}". They have: ${allowed.join(", ") || "none"}.`);
}
