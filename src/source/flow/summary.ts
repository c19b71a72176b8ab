/**
 * What the flow pass keeps of a file: every value that its code computes, and what each is made from. A summary depends
 * on the file's content alone, so it is cached. What a name means, or a call does, is settled when files are linked.
 */
export interface FileSummary {
  values: ValueNode[];
  /** The first is the file's top level. A function comes before those inside it. */
  functions: FunctionSummary[];
  /** What each top-level name holds once the file has run. */
  names: [name: string, value: Operand][];
  /** Modules in which names that the file lacks are looked for. */
  inherits: Operand[];
}

/** An index into `values`, a literal, or `null` for anything of no interest. */
export type Operand = number | string | null;

export function isComputed(operand: Operand): boolean {
  return typeof operand === "number";
}

export interface FunctionSummary {
  /** A method is `Class.method`. Empty for a function that is given no name. */
  name: string;
  line: number;
  endLine: number;
  /** Its values, with those of the functions inside it, run from `from` up to `to`. */
  from: number;
  to: number;
  parameters: number[];
  /** Its receiver as it comes in, and as the function leaves it. */
  self?: [before: number, after: Operand];
  results: [value: Operand, line: number][];
  returns?: Operand;
  annotations?: Operand[];
  /** It has no body, as in an interface. */
  abstract?: boolean;
  /** It was cut off at `MAX_FUNCTION_VALUES`. */
  cut?: boolean;
}

export type ValueNode =
  /** A name that no enclosing function declares. With `self`, it may be a member of that receiver. */
  | { kind: "free"; name: string; self?: number }
  | { kind: "import"; from: string }
  | ParameterNode
  | { kind: "member"; of: Operand; key: Operand; line: number }
  | CallNode
  | { kind: "join"; parts: Operand[]; line: number }
  | { kind: "either"; options: Operand[] }
  /** Also a list, whose keys are its indexes. */
  | { kind: "record"; fields: Field[] }
  /** `of` after one of its members was assigned. */
  | { kind: "with"; of: Operand; key: string; value: Operand }
  /** `before` after one of its methods was called. */
  | { kind: "changed"; before: Operand; by: number }
  /** A value where a condition is known to hold of it: the call `by`, or without one, equality to a fixed value. */
  | { kind: "checked"; value: Operand; by?: number }
  | BoundNode
  | { kind: "function"; index: number }
  | ClassNode;

export type Field = [key: string, value: Operand, line: number];

/** The key of an item whose key is not known, and of fields that are spread into a record. */
export const ANY_KEY = "*";
export const SPREAD_KEY = "...";
/** The items of a list after these share `ANY_KEY`, and the literals among them are left out. */
export const MAX_INDEXES = 8;
/** The index of the parameter that is a method's receiver. */
export const RECEIVER = -1;

export interface ParameterNode {
  kind: "parameter";
  function: number;
  index: number;
  name: string;
  type?: Operand;
  fallback?: Operand;
  annotations?: Operand[];
  rest?: "list" | "record";
  /** Of a callback: the method that it was passed to, as `rows.map` in `rows.map((row) => …)`. */
  passedTo?: Operand;
}

export interface CallNode {
  kind: "call";
  callee: Operand;
  args: Operand[];
  named?: [string, Operand][];
  line: number;
}

/** A value as it is given to a name or a member, or with `compared`, a literal as it is compared with one. */
export interface BoundNode {
  kind: "bound";
  name: string;
  value: Operand;
  line: number;
  /** What holds the member. */
  of?: Operand;
  type?: Operand;
  compared?: boolean;
}

export interface ClassNode {
  kind: "class";
  name: string;
  bases: Operand[];
  /** Its methods and fields, and whatever its methods assign to their receiver. A name may come several times. */
  members: [string, Operand][];
}

/** The values that a value is directly made from. */
export function inputsOf(node: ValueNode): Operand[] {
  switch (node.kind) {
    case "member":
      return [node.of, node.key];
    case "call":
      return [node.callee, ...node.args, ...(node.named ?? []).map(([, value]) => value)];
    case "join":
      return node.parts;
    case "either":
      return node.options;
    case "record":
      return node.fields.map(([, value]) => value);
    case "changed":
      return [node.before, node.by];
    case "checked":
    case "bound":
      return [node.value];
    default:
      return [];
  }
}
