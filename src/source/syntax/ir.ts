import { shortened } from "../../contracts/text.js";
import type { SourceSymbol } from "../types.js";

/**
 * The one form to which every language's syntax tree is lowered. The route evaluator and the flow pass both read it.
 * A string is a literal, and `null` is anything of no interest. Statements are expressions too. `Lowering` fills in the
 * optional `line`, `lines` and `endLine`.
 */
export type Expr =
  | string
  | null
  | { kind: "name"; name: string }
  | { kind: "member"; of: Expr; key: Expr }
  | CallExpr
  /** `+` and interpolation. */
  | { kind: "join"; parts: Expr[] }
  /** `a || b`: the first that is known. */
  | { kind: "fallback"; options: Expr[] }
  /** `c ? a : b`: either may be the value. */
  | { kind: "choice"; options: Expr[]; test?: Expr }
  | { kind: "list"; items: Expr[] }
  | { kind: "spread"; of: Expr }
  /** A `null` key spreads its value. */
  | { kind: "record"; fields: [Expr, Expr][]; line?: number; lines?: number[] }
  | FunctionExpr
  | ClassExpr
  | { kind: "import"; from: string }
  /** `import *`: names that `into` (by default the scope) lacks are looked for in `from`. */
  | { kind: "inherit"; from: Expr; into?: Expr }
  | SetExpr
  | { kind: "return"; value: Expr; line?: number }
  /** `throw` or `continue`: what follows it in its block does not run. */
  | { kind: "exit"; value: Expr }
  /** With `test`, the flow pass sees which branch has checked a value. The route evaluator runs both. */
  | { kind: "if"; test: Expr; yes: Expr; no: Expr }
  /** Any other operator. Those with a meaning are spelled `!`, `&&`, `==`, `!=`, `in` and `not in` in every language. */
  | { kind: "operation"; operator: string; operands: Expr[]; line?: number }
  | { kind: "each"; target: Expr; over: Expr; body: Expr }
  /** Every branch of a condition runs, as a `maybe` block. */
  | { kind: "block"; body: Expr[]; scoped?: boolean; maybe?: boolean };

/** Also `new`, a struct literal, and with `decorates` a Python decorator applied to its one argument. */
export interface CallExpr {
  kind: "call";
  callee: Expr;
  args: Expr[];
  named?: [string, Expr][];
  line: number;
  decorates?: boolean;
  /** The variables that it writes its result into, as with `Decode(&user)` or an `out` argument. */
  fills?: Expr[];
}

/**
 * The target is a name, a member, or a list or record of targets. Without a `mode` an outer name is assigned.
 * `lazy` declares a value that is computed when first read; `shared` does that for all files of a package.
 */
export interface SetExpr {
  kind: "set";
  target: Expr;
  value: Expr;
  mode?: "local" | "lazy" | "shared";
  type?: Expr;
  line?: number;
}

export interface Parameter {
  target: Expr;
  type?: Expr;
  fallback?: Expr;
  /** Such as `@RequestParam` or `[FromQuery]`. */
  annotations?: Expr[];
  /** Takes the remaining positional or named arguments. */
  rest?: "list" | "record";
}

export interface FunctionExpr {
  kind: "function";
  name?: string;
  line: number;
  endLine?: number;
  /** What a method calls its receiver, and for a method declared outside its class, the class. */
  self?: string;
  selfType?: Expr;
  parameters: Parameter[];
  returns?: Expr;
  annotations?: Expr[];
  /** It is not a public method of an instance, where a framework cares. */
  hidden?: boolean;
  /** It runs when it is read, as a `@property` does. */
  getter?: boolean;
  body: Expr[];
}

/** The constructor is the member named `constructor`. */
export interface ClassExpr {
  kind: "class";
  name: string;
  line: number;
  /** A string names a field whose members it offers as its own, as a Go struct does. */
  bases: Expr[];
  members: Member[];
  annotations?: Expr[];
  abstract?: boolean;
  /** Its methods and annotations see its members without a receiver, as in Java. */
  open?: boolean;
}

export interface Member {
  name: string;
  value: Expr;
  type?: Expr;
  line?: number;
}

/** The name of a language pack. */
export type Language = string;
export type SinkKind = "query" | "process" | "file" | "template" | "deserialising";

/** What the survey shows of a file. */
export interface Outline {
  symbols: SourceSymbol[];
  /** The first line with each kind of risky call. */
  sinks: Partial<Record<SinkKind, number>>;
}

/** How a file refers to others. */
export interface Links {
  imports: string[];
  /** In Go and Java, the files of a package use each other without imports. */
  package?: string;
  uses?: string[];
  declares?: string[];
}

/** The name that stands for `super` in `super.member`. */
export const BASES = "<super>";
/** The function that gives the pairs of key and value over which a loop runs. */
export const ENTRIES = "<entries>";
/** The name that stands for a record of all of a function's variables. */
export const LOCALS = "<locals>";

export const name = (text: string): Expr => ({ kind: "name", name: text });
export const member = (of: Expr, key: Expr): Expr => ({ kind: "member", of, key });
export const set = (target: Expr, value: Expr, mode?: SetExpr["mode"], type?: Expr): Expr => ({
  kind: "set",
  target,
  value,
  mode,
  type: type ?? undefined,
});

export function isKind<K extends Extract<Expr, object>["kind"]>(
  expr: Expr | undefined,
  kind: K,
): expr is Extract<Expr, { kind: K }> {
  return typeof expr === "object" && expr?.kind === kind;
}

/** False for literals and for reads of names, which do nothing as statements. */
export function hasEffect(expr: Expr): boolean {
  if (isKind(expr, "member")) return hasEffect(expr.of);
  return expr !== null && typeof expr !== "string" && expr.kind !== "name";
}

const LABEL_LENGTH = 80;

/** An expression much as it was written, for the names of handlers, guards and unresolved parts. */
export function describe(expr: Expr): string {
  const text = spell(expr, 0);
  if (text.length <= LABEL_LENGTH) return text;
  return isKind(expr, "call") ? `${describe(expr.callee)}(…)` : shortened(text, LABEL_LENGTH);
}

function spell(expr: Expr, depth: number): string {
  if (expr === null || depth > 8) return "…";
  if (typeof expr === "string") return JSON.stringify(expr);
  const inner = (part: Expr): string => spell(part, depth + 1);
  switch (expr.kind) {
    case "name":
      return expr.name;
    case "member":
      return inner(expr.of) + (typeof expr.key === "string" ? `.${expr.key}` : `[${inner(expr.key)}]`);
    case "call": {
      const named = (expr.named ?? []).map(([key, value]) => `${key}=${inner(value)}`);
      return `${inner(expr.callee)}(${[...expr.args.map(inner), ...named].join(", ")})`;
    }
    case "join":
      return expr.parts.map(inner).join(" + ");
    case "fallback":
    case "choice":
      return expr.options.map(inner).join(" or ");
    case "list":
      return `[${expr.items.map(inner).join(", ")}]`;
    case "spread":
      return inner(expr.of);
    case "record":
      return "{…}";
    case "function":
    case "class":
      return expr.name ?? "(inline)";
    case "import":
      return expr.from;
    default:
      return "…";
  }
}
