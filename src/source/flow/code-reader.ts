import type { Expr } from "../syntax/ir.js";
import type { ClassNode, FunctionSummary, Operand, ValueNode } from "./summary.js";
import type { Variables } from "./variables.js";

/** What a method calls `this` or `self`. */
export interface Receiver {
  name: string;
  value: number;
  class?: ClassNode;
  /** Its members can be used without naming it. */
  implicit?: boolean;
}

/** The summariser, at the place that it has come to. */
export interface CodeReader {
  readonly line: number;
  readonly variables: Variables;
  readonly receiver: Receiver | undefined;
  add(node: ValueNode): number;
  value(expr: Expr | undefined): Operand;
  read(name: string): Operand;
  either(values: Operand[]): Operand;
}

/** The function whose body is being read. */
export interface Body {
  summary: FunctionSummary;
  variables: Variables;
  /** How many values it has computed so far. */
  count: number;
  /** The functions that it declares. They are read at its end, when every name that they may use has a value. */
  declared: (() => void)[];
  receiver?: Receiver;
}

/** Where a function stands, which its own syntax does not say. */
export interface Placing {
  name?: string;
  owner?: { node: ClassNode; value: Operand; open?: boolean };
  decorators?: Operand[];
  passedTo?: Operand;
}
