import {
  BASES,
  type CallExpr,
  type ClassExpr,
  type Expr,
  type FunctionExpr,
  isKind,
  LOCALS,
  type SetExpr,
} from "../syntax/ir.js";
import { assign, labelOf, replace } from "./assignments.js";
import type { Body, CodeReader, Placing, Receiver } from "./code-reader.js";
import { checksIn } from "./conditions.js";
import {
  ANY_KEY,
  type ClassNode,
  type Field,
  type FileSummary,
  type FunctionSummary,
  isComputed,
  MAX_INDEXES,
  type Operand,
  RECEIVER,
  SPREAD_KEY,
  type ValueNode,
} from "./summary.js";
import { Variables } from "./variables.js";

/** What a function computes after this many values, not counting the functions inside it, is left out. */
export const MAX_FUNCTION_VALUES = 20_000;
const MAX_LITERAL_LENGTH = 300;

export function summarise(code: Expr, lines: number): FileSummary {
  return new Summariser(lines).file(code);
}

/** Reads code in order, and gives each assignment a value of its own, so that a name can be checked or overwritten. */
class Summariser implements CodeReader {
  readonly #summary: FileSummary = { values: [], functions: [], names: [], inherits: [] };
  readonly #free = new Map<string, Operand>();
  readonly #calls = new Map<CallExpr, Operand>();
  variables = new Variables();
  #body: Body;
  line = 1;

  constructor(lines: number) {
    this.#body = { summary: this.#newFunction("", 1, lines), variables: this.variables, count: 0, declared: [] };
  }

  get receiver(): Receiver | undefined {
    return this.#body.receiver;
  }

  file(code: Expr): FileSummary {
    this.value(code);
    this.#endBody();
    this.#summary.names = [...this.variables.assigned];
    return this.#summary;
  }

  add(node: ValueNode): number {
    this.#body.count++;
    return this.#summary.values.push(node) - 1;
  }

  value(expr: Expr | undefined, placing: Placing = {}): Operand {
    if (expr === null || expr === undefined) return null;
    if (typeof expr === "string") return expr.slice(0, MAX_LITERAL_LENGTH);
    if (this.#body.count >= MAX_FUNCTION_VALUES) {
      this.#body.summary.cut = true;
      return null;
    }
    if ("line" in expr && expr.line) this.line = expr.line;
    const line = this.line;
    switch (expr.kind) {
      case "name":
        return expr.name === LOCALS ? this.#locals() : this.read(expr.name);
      case "member":
        return this.add({ kind: "member", of: this.value(expr.of), key: this.value(expr.key), line });
      case "call":
        return expr.decorates ? this.#decorated(expr, placing) : this.#call(expr);
      case "join":
        return this.add({ kind: "join", parts: this.#values(expr.parts), line });
      case "fallback":
        return this.either(this.#values(expr.options));
      case "choice":
        return this.either(this.#branches(expr.test ?? null, expr.options));
      case "if":
        return this.either(this.#branches(expr.test, [expr.yes, expr.no]));
      case "operation":
        return this.#operation(expr.operator, expr.operands);
      case "list":
        return this.#list(expr.items);
      case "spread":
        return this.#item(this.value(expr.of));
      case "record":
        return this.#record(expr.fields, expr.lines ?? []);
      case "function":
        return this.#function(expr, placing);
      case "class":
        return this.#class(expr);
      case "import":
        return this.add({ kind: "import", from: expr.from });
      case "inherit":
        this.#summary.inherits.push(this.value(expr.from));
        return null;
      case "set":
        return this.#set(expr);
      case "return":
        this.#body.summary.results.push([this.value(expr.value), line]);
        this.variables.ended = true;
        return null;
      case "exit":
        this.value(expr.value);
        this.variables.ended = true;
        return null;
      case "each":
        return this.#each(expr.target, this.value(expr.over), expr.body);
      case "block":
        return expr.maybe ? this.#maybe(() => this.#statements(expr.body)) : this.#statements(expr.body);
    }
  }

  #values(exprs: Expr[]): Operand[] {
    return exprs.map((expr) => this.value(expr));
  }

  #optional(expr: Expr | undefined): Operand | undefined {
    return this.value(expr) ?? undefined;
  }

  read(name: string): Operand {
    const { receiver } = this.#body;
    const known = this.variables.get(name);
    // A member of the receiver hides what the file imports under that name.
    const mayBeHidden =
      receiver?.implicit && typeof known === "number" && this.#summary.values[known]?.kind === "import";
    if (known !== undefined && !mayBeHidden) return known;
    const ofBases = name === BASES || name === "super";
    const self = receiver?.implicit || ofBases ? receiver?.value : undefined;
    const key = `${self} ${name}`;
    if (!this.#free.has(key)) this.#free.set(key, this.add({ kind: "free", name, self }));
    return this.#free.get(key) ?? null;
  }

  #locals(): Operand {
    const names = this.variables.namesUpTo(this.#body.variables);
    return this.add({ kind: "record", fields: names.map((name): Field => [name, this.read(name), this.line]) });
  }

  either(values: Operand[]): Operand {
    const options = [...new Set(values)].filter((value) => value !== null);
    return options.length > 1 ? this.add({ kind: "either", options }) : (options[0] ?? null);
  }

  #item(of: Operand): Operand {
    return this.add({ kind: "member", of, key: null, line: this.line });
  }

  #list(items: Expr[]): Operand {
    const fields = items.map((item, index): Field => {
      const key = index < MAX_INDEXES && !isKind(item, "spread") ? String(index) : ANY_KEY;
      return [key, this.value(item), this.line];
    });
    return this.add({ kind: "record", fields: fields.filter(([key, value]) => key !== ANY_KEY || isComputed(value)) });
  }

  #record(entries: [Expr, Expr][], lines: number[]): Operand {
    const fields = entries.map(([key, value], index): Field => {
      this.line = lines[index] ?? this.line;
      const line = this.line;
      if (typeof key === "string") return [key, this.value(value, { name: key }), line];
      this.value(key);
      return [key === null ? SPREAD_KEY : ANY_KEY, this.value(value), line];
    });
    return this.add({ kind: "record", fields });
  }

  #operation(operator: string, operands: Expr[]): Operand {
    const [left = null, right = null] = operands;
    if (operator === "&&") return this.#branches(left, [right, null])[0] ?? null;
    const values = this.#values(operands);
    if (operator === "==" || operator === "!=") {
      const name = labelOf(typeof right === "string" ? left : right);
      const value = values[typeof right === "string" ? 1 : 0];
      if (name && typeof value === "string") this.add({ kind: "bound", name, value, line: this.line, compared: true });
    }
    // Some languages join paths with `/`, and types or records with `|`.
    return operator === "/" || operator === "|" ? this.either(values.filter(isComputed)) : null;
  }

  #call(expr: CallExpr): Operand {
    const callee = this.value(expr.callee);
    const args = expr.args.map((arg) => this.value(arg, { passedTo: callee }));
    const named = expr.named?.map(([key, value]): [string, Operand] => [key, this.value(value)]);
    const call = this.add({ kind: "call", callee, args, named: named?.length ? named : undefined, line: expr.line });
    this.#calls.set(expr, call);
    for (const target of expr.fills ?? []) replace(this, target, (before) => this.either([before, call]));
    return call;
  }

  /** A decorated function is taken to be the function itself. */
  #decorated(expr: CallExpr, placing: Placing): Operand {
    const decorators = [...(placing.decorators ?? []), this.value(expr.callee)];
    return this.value(expr.args[0], { ...placing, decorators });
  }

  #statements(body: Expr[]): Operand {
    let last: Operand = null;
    for (const statement of body) {
      last = this.value(statement);
      if (isKind(statement, "call") && typeof last === "number") this.#noteChange(statement, last);
    }
    return last;
  }

  /** A method that is called for its effect, as in `parts.push(text)`, may put its arguments into its receiver. */
  #noteChange(call: CallExpr, by: number): void {
    if (!isKind(call.callee, "member") || call.args.length + (call.named?.length ?? 0) === 0) return;
    let receiver = call.callee.of;
    while (isKind(receiver, "call") && isKind(receiver.callee, "member")) receiver = receiver.callee.of;
    if (isKind(receiver, "name") && this.variables.get(receiver.name) === undefined) return;
    replace(this, receiver, (before) => this.add({ kind: "changed", before, by }));
  }

  #within<T>(variables: Variables, read: () => T): T {
    const outer = this.variables;
    this.variables = variables;
    const result = read();
    this.variables = outer;
    return result;
  }

  #maybe(read: () => Operand): Operand {
    const [taken, skipped] = [new Variables(this.variables), new Variables(this.variables)];
    const result = this.#within(taken, read);
    // What a loop assigned before a `continue` lives on.
    taken.ended = false;
    this.variables.rejoin([taken, skipped], (options) => this.either(options));
    return result;
  }

  /** The first option runs where the test holds, and the others where it does not. Gives the value of each. */
  #branches(test: Expr, options: Expr[]): Operand[] {
    this.value(test);
    const layers: Variables[] = [];
    const results = options.map((option, index) => {
      const layer = new Variables(this.variables);
      layers.push(layer);
      return this.#within(layer, () => {
        this.#assume(test, index === 0);
        return this.#statements([option]);
      });
    });
    this.variables.rejoin(layers, (values) => this.either(values));
    return results;
  }

  #assume(test: Expr, outcome: boolean): void {
    for (const check of checksIn(test, outcome)) {
      const by = check.by && this.#calls.get(check.by);
      if (check.by && typeof by !== "number") continue;
      replace(this, check.subject, (value) => this.add({ kind: "checked", value, by: by as number | undefined }));
    }
  }

  #each(target: Expr, over: Operand, body: Expr): Operand {
    const item = this.#maybe(() => {
      assign(this, target, this.#item(over), "local");
      return this.#statements([body]);
    });
    return item === null ? null : this.add({ kind: "record", fields: [[ANY_KEY, item, this.line]] });
  }

  #set({ target, value, mode, type }: SetExpr): Operand {
    const line = this.line;
    const assigned = this.value(value, { name: labelOf(target) });
    this.line = line;
    assign(this, target, assigned, mode, this.#optional(type));
    return assigned;
  }

  #class(expr: ClassExpr): Operand {
    const bases = this.#values(expr.bases);
    const node: ClassNode = { kind: "class", name: expr.name, bases, members: [] };
    const owner = { node, value: this.add(node), open: expr.open };
    for (const { name, value: declared, type, line = this.line } of expr.members) {
      const value = this.value(declared, { name: `${expr.name}.${name}`, owner });
      node.members.push([name, this.add({ kind: "bound", name, value, line, type: this.#optional(type) })]);
    }
    return owner.value;
  }

  #newFunction(name: string, line: number, endLine: number): FunctionSummary {
    const summary: FunctionSummary = { name, line, endLine, from: 0, to: 0, parameters: [], results: [] };
    this.#summary.functions.push(summary);
    return summary;
  }

  #function(expr: FunctionExpr, placing: Placing): Operand {
    const index = this.#summary.functions.length;
    const summary = this.#newFunction(placing.name || (expr.name ?? ""), expr.line, expr.endLine ?? expr.line);
    const annotations = [...(placing.decorators ?? []), ...this.#values(expr.annotations ?? [])];
    if (annotations.length) summary.annotations = annotations;
    if (expr.body.length === 0) summary.abstract = true;
    const outer = this.variables;
    const read = (): Variables => this.#readBody(expr, index, placing);
    if (placing.passedTo === undefined) this.#body.declared.push(() => this.#within(outer, read));
    else this.#keepAssignments(read(), expr);
    return this.add({ kind: "function", index });
  }

  /** A callback may assign to the variables around it, as in `(chunk) => { body += chunk }`. */
  #keepAssignments(inner: Variables, { body }: FunctionExpr): void {
    for (const statement of body) {
      const set = isKind(statement, "return") ? statement.value : statement;
      if (!isKind(set, "set") || set.mode || !isKind(set.target, "name")) continue;
      const after = inner.get(set.target.name) ?? null;
      replace(this, set.target, (before) => this.either([before, after]));
    }
  }

  #readBody(expr: FunctionExpr, index: number, placing: Placing): Variables {
    const summary = this.#summary.functions[index] as FunctionSummary;
    const outer = this.#body;
    const variables = new Variables(this.variables);
    this.#body = { summary, variables, count: 0, declared: [], receiver: outer.receiver };
    this.line = expr.line;
    summary.from = this.#summary.values.length;
    this.#within(variables, () => {
      const receiver = this.#declareReceiver(expr, index, placing);
      this.#declareParameters(expr, index, placing);
      summary.returns = this.#optional(expr.returns);
      this.#statements(expr.body);
      if (receiver) summary.self = [receiver.value, this.read(receiver.name)];
      this.#endBody();
    });
    this.#body = outer;
    return variables;
  }

  #endBody(): void {
    for (const read of this.#body.declared) read();
    this.#body.summary.to = this.#summary.values.length;
  }

  #declareReceiver(expr: FunctionExpr, index: number, { owner }: Placing): Receiver | undefined {
    const name = expr.self ?? (owner?.open ? "this" : undefined);
    if (!name) return undefined;
    const type = owner?.value ?? this.#optional(expr.selfType);
    const value = this.add({ kind: "parameter", function: index, index: RECEIVER, name, type });
    this.variables.assigned.set(name, value);
    this.#body.receiver = { name, value, class: owner?.node, implicit: owner?.open };
    return this.#body.receiver;
  }

  #declareParameters({ parameters }: FunctionExpr, owner: number, { passedTo }: Placing): void {
    const values = parameters.map(({ target, type, fallback, annotations, rest }, index) =>
      this.add({
        kind: "parameter",
        function: owner,
        index,
        name: isKind(target, "name") ? target.name : "",
        type: this.#optional(type),
        fallback: this.#optional(fallback),
        annotations: annotations?.length ? this.#values(annotations) : undefined,
        rest,
        passedTo: passedTo ?? undefined,
      }),
    );
    this.#body.summary.parameters = values;
    for (const [index, { target }] of parameters.entries()) assign(this, target, values[index] ?? null, "lazy");
  }
}
