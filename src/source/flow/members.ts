import { posix } from "node:path";
import { BASES } from "../syntax/ir.js";
import {
  distinct,
  type Fact,
  MARKS,
  mapTaints,
  marked,
  merged,
  NOTHING,
  safeFor,
  type Target,
  taintsAt,
} from "./facts.js";
import { entersFields } from "./field-depth.js";
import type { FilePass } from "./file-pass.js";
import { lastPart } from "./patterns.js";
import { ANY_KEY } from "./summary.js";

const MAX_NAME_LENGTH = 160;
/** How many bases, or modules that pass on another's names, are searched in a row. */
const MAX_LOOKUP_DEPTH = 8;

/** Columns that hold keys and times, and no text that a user wrote. */
const PLAIN_COLUMN = /^(id|pk|date|created|updated)$|(_id|_at|[a-z]Id|[a-z]At)$/;

type ClassTarget = Extract<Target, { kind: "class" | "instance" }>;
type ModuleTarget = Extract<Target, { kind: "module" }>;

/** A value that is known by name only. If the table lists the name as a source, the value is input. */
export function outside(pass: FilePass, written: string, line: number): Fact {
  const name = pass.table.objects.first(written) ?? written;
  const source = pass.table.sources.first(name);
  if (!source) return { name };
  const note = `${source.shape === "stored" ? "stored data is read by" : "input arrives in"} ${spoken(name)}`;
  const marks = (source.shape ? MARKS[source.shape] : 0) | safeFor(source.safeFor ?? []);
  return { name, taints: [{ marks, steps: [pass.step(line, note)] }] };
}

/** A dotted name for people: its last parts, without the signs that only rules need. */
export function spoken(name: string): string {
  return name
    .replace(/\.<new>$|^\?\.|^\$(?=\w)|[<>]/g, "")
    .split(".")
    .slice(-2)
    .join(".");
}

/** `of[key]`: what was assigned to it, or else what the repository declares, or else a name from outside. */
export function memberOf(pass: FilePass, of: Fact, key: string, line: number): Fact {
  const own = of.fields?.get(key);
  const unnamed = of.fields?.get(ANY_KEY) ?? NOTHING;
  if (own && key !== ANY_KEY) return merged([own, unnamed]);
  const declared = of.target && key !== ANY_KEY ? declaredIn(pass, of.target, key) : undefined;
  if (declared?.plain || (declared?.target && declared.target.kind !== "instance")) return declared;
  // A module without a default export is its own.
  if (key === "default" && !declared && !of.taints) return of;

  const written = declared?.name ?? nameOfMember(pass, of, key);
  const isInput = of.taints?.some(({ parameter }) => !parameter);
  const named = isInput ? { name: written } : outside(pass, written, line);
  if (named.taints) return named;
  // A member that a library made, such as a form's field, does not hold what the constructor was given.
  const given = declared?.name?.includes(".") ? NOTHING : unnamed;
  const held = key === ANY_KEY && entersFields(0) ? [...(of.fields?.values() ?? [])] : [given];
  const taints = taintsAt(of, key);
  const fact = merged([declared ?? NOTHING, ...held, { name: named.name, taints: taints && distinct(taints) }]);
  if (key === ANY_KEY) return fact;
  const result = PLAIN_COLUMN.test(key) ? withoutStored(fact) : fact;
  const safe = pass.table.safeMembers.first(named.name);
  return { ...(safe ? marked(result, safeFor(safe.flaws)) : result), name: named.name };
}

function withoutStored(fact: Fact): Fact {
  return mapTaints(fact, (taints) => taints.filter(({ marks }) => !(marks & MARKS.stored)));
}

function nameOfMember(pass: FilePass, of: Fact, key: string): string {
  const base = of.target?.kind === "class" || of.target?.kind === "instance" ? outsideBases(pass, of.target) : [];
  const owner = of.name?.startsWith("<") ? of.name : (base[0] ?? of.name ?? "?");
  if (key === ANY_KEY) return owner;
  return `${owner.length > MAX_NAME_LENGTH ? "?" : owner}.${key}`;
}

/** The names of the classes from outside the repository that a class descends from. */
export function outsideBases(pass: FilePass, { file, index }: ClassTarget, depth: number = 0): string[] {
  const bases = depth < MAX_LOOKUP_DEPTH ? (pass.linked(file)?.classAt(index)?.bases() ?? []) : [];
  return bases.flatMap(({ target, name }) =>
    target?.kind === "class" ? outsideBases(pass, target, depth + 1) : (name ?? []),
  );
}

/** A member that the repository declares. */
export function declaredIn(pass: FilePass, target: Target, key: string, depth: number = 0): Fact | undefined {
  if (depth > MAX_LOOKUP_DEPTH || target.kind === "function") return undefined;
  return target.kind === "module" ? inModule(pass, target, key, depth) : inClass(pass, target, key, depth);
}

function inClass(pass: FilePass, target: ClassTarget, key: string, depth: number): Fact | undefined {
  const linked = pass.linked(target.file)?.classAt(target.index);
  if (!linked) return undefined;
  // A method may be declared outside its class, under the name `Class.method`.
  const beside = (): Fact | undefined =>
    pass.pack.modules === "class" ? undefined : inFolder(pass, target.file, `${linked.name}.${key}`);
  const own = !target.inherited && (linked.member(key) ?? beside());
  if (own) return own;
  for (const base of linked.bases()) {
    // A base that is text names a field whose members the class offers as its own.
    const holder = base.text === undefined ? base : linked.member(base.text);
    const found = holder?.target && declaredIn(pass, holder.target, key, depth + 1);
    if (found) return found;
  }
  return undefined;
}

function inModule(
  pass: FilePass,
  { file, specifier, from }: ModuleTarget,
  key: string,
  depth: number,
): Fact | undefined {
  const { modules, packageFile } = pass.pack;
  if (file && modules === "folder") return inFolder(pass, file, key);
  const linked = file === undefined ? undefined : pass.linked(file);
  const own = modules === "exports" ? undefined : linked?.named(key);
  if (own && own !== NOTHING) return own;
  for (const module of linked?.inherits() ?? []) {
    const found = module.fields?.get(key) ?? (module.target && declaredIn(pass, module.target, key, depth + 1));
    if (found && !isOutsideModule(found)) return found;
  }
  const passedOn = modules === "exports" ? undefined : fromOutsideModules(pass, linked?.inherits() ?? [], key, 0);
  if (passedOn) return passedOn;
  // What a package does not declare may be one of its modules.
  const holdsModules = file ? posix.basename(file) === packageFile : Boolean(packageFile) || modules === "class";
  if (!holdsModules) return undefined;
  const separator = specifier === "" || specifier.endsWith(".") ? "" : ".";
  const inner = moduleFact(pass, specifier + separator + key, from);
  return isOutsideModule(inner) && !pass.repository.holdsModules(inner.name ?? "", from) ? undefined : inner;
}

/** After `from flask import *`, a name is taken to be Flask's if the table mentions it as that. */
function fromOutsideModules(pass: FilePass, modules: Fact[], key: string, line: number): Fact | undefined {
  const names = modules.filter(isOutsideModule).map(({ name }) => `${name}.${key}`);
  const name = names.findLast((each) => pass.table.mentions(each));
  return name === undefined ? undefined : outside(pass, name, line);
}

function isOutsideModule({ target }: Fact): boolean {
  return target?.kind === "module" && target.file === undefined;
}

function inFolder(pass: FilePass, neighbour: string, name: string): Fact | undefined {
  const file = pass.repository.declaring(name, posix.dirname(neighbour));
  return file === undefined ? undefined : pass.linked(file)?.named(name);
}

export function imported(pass: FilePass, specifier: string): Fact {
  return moduleFact(pass, specifier, pass.file);
}

function moduleFact(pass: FilePass, specifier: string, from: string): Fact {
  const { modules, packageName } = pass.pack;
  const file = pass.repository.resolve(specifier, from);
  const target: Target = { kind: "module", file, specifier, from };
  if (file === undefined) {
    const name = packageName?.(specifier) ?? specifier;
    return { name: pass.table.objects.first(name) ?? name, target };
  }
  if (modules === "class") return pass.linked(file)?.named(posix.parse(file).name) ?? NOTHING;
  if (modules === "declaration")
    return pass.linked(file)?.named(lastPart(packageName?.(specifier) ?? specifier)) ?? { target };
  if (modules !== "exports") return { target };
  const linked = pass.linked(file);
  const exported = merged([
    linked?.named("module")?.fields?.get("exports") ?? NOTHING,
    linked?.named("exports") ?? NOTHING,
  ]);
  const name = /^(module\.)?exports$/.test(exported.name ?? "") ? undefined : exported.name;
  return { ...exported, name, target: exported.target ?? target };
}

/** A name that no enclosing function declares: a member of the receiver, the file's own, another file's, or built in. */
export function freeName(pass: FilePass, name: string, self: number | undefined): Fact {
  const receiver = pass.fact(self);
  const { target } = receiver;
  const line = self === undefined ? 0 : (pass.summary.functions[pass.ownerOf(self)]?.line ?? 0);
  if (target?.kind === "instance") {
    const bases: Fact = { ...receiver, target: { ...target, inherited: true } };
    if (name === BASES) return bases;
    if (name === "super") return memberOf(pass, bases, "constructor", line);
    if (declaredIn(pass, target, name)) return memberOf(pass, receiver, name, line);
  }
  const own = pass.named(name);
  if (own && own !== NOTHING) return own;
  if (!pass.namesElsewhere.has(name)) pass.namesElsewhere.set(name, inOtherFiles(pass, name));
  return (
    pass.namesElsewhere.get(name) ?? fromOutsideModules(pass, pass.inherits(), name, line) ?? outside(pass, name, line)
  );
}

function inOtherFiles(pass: FilePass, name: string): Fact | undefined {
  if (pass.pack.modules !== "exports")
    for (const module of pass.inherits()) {
      const found = module.target && declaredIn(pass, module.target, name);
      if (found && !isOutsideModule(found)) return found;
    }
  const file = pass.repository.declaringFor(name, pass.file);
  return file === undefined ? undefined : pass.linked(file)?.named(name);
}
