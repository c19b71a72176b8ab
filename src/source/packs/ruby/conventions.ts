import type { Node } from "@vscode/tree-sitter-wasm";
import { type CallExpr, type Expr, isKind, type Member, member, name, set } from "../../syntax/ir.js";
import { binary, block, operation, type Rule, textOf } from "../../syntax/lowering.js";
import { callOf, containment, VIEW } from "../idioms.js";

/** What Rails and Sinatra give a handler as methods of its own. */
const REQUEST_PARTS = new Set(["params", "request", "cookies"]);
const SELF = name("self");

/** What a call without a receiver calls. */
export function calleeNamed(own: string): Expr {
  if (own === "new") return SELF;
  return REQUEST_PARTS.has(own) ? member(SELF, own) : name(own);
}

export function underscored(constant: string): string {
  return constant
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replaceAll("::", "/")
    .toLowerCase();
}

/** The folder of a controller's views, such as `admin/users`. */
function viewFolder(nesting: readonly string[]): string | undefined {
  const owner = /^(.+)Controller$/.exec(nesting.join("::"))?.[1];
  return owner && underscored(owner);
}

/** An action of Rails renders the view of its name, inside the application's layout. */
export function implicitViews(action: string, nesting: readonly string[], node: Node): Expr[] {
  const folder = viewFolder(nesting);
  return folder ? [`${folder}/${action}`, "layouts/application"].map((view) => callOf(name(VIEW), [view], node)) : [];
}

/** A `render` or an `erb` that names its template also shows it the receiver's variables. */
export function withView(call: CallExpr, own: string, nesting: readonly string[], node: Node): Expr {
  if (own !== "render" && own !== "erb") return call;
  const option = (keys: RegExp): Expr => call.named?.find(([key]) => keys.test(key))?.[1] ?? null;
  const given = call.args[0] ?? option(/^(template|action|partial)$/);
  const template = isKind(given, "fallback") ? given.options[0] : given;
  if (typeof template !== "string") return call;
  const folder = own === "render" && !template.includes("/") ? viewFolder(nesting) : undefined;
  return block([
    callOf(name(VIEW), [folder ? `${folder}/${template}` : template, SELF, option(/^locals$/)], node),
    call,
  ]);
}

/** The methods that `attr_reader` and `attr_accessor` declare. */
export function readersIn(statement: Expr): Member[] {
  if (!isKind(statement, "call") || !isKind(statement.callee, "name")) return [];
  if (!/^attr_(reader|accessor)$/.test(statement.callee.name)) return [];
  const keys = statement.args.flatMap((arg) => (isKind(arg, "fallback") ? arg.options : [arg]));
  return keys
    .filter((key) => typeof key === "string")
    .map((key) => {
      const { line } = statement;
      const body: Expr[] = [{ kind: "return", value: member(SELF, `@${key}`), line }];
      return { name: key, value: { kind: "function", name: key, line, self: "self", parameters: [], body } };
    });
}

/** The methods that other languages have operators for. */
export function membershipTest(of: Expr, own: string, [argument = null]: Expr[], node: Node): Expr | undefined {
  if (own === "in?") return containment(argument, of, node);
  if (own === "exclude?") return operation("!", [containment(of, argument, node)]);
  return /^(include|member|key|has_key)\?$/.test(own) ? containment(of, argument, node) : undefined;
}

/** The operators that are methods of a string or a list. */
export const operator: Rule = (node, lower) => {
  const sign = textOf(node, "operator") ?? "";
  if (!["%", "<<", "=~", "!~"].includes(sign)) return binary(node, lower);
  const [left, right] = [lower.field(node, "left"), lower.field(node, "right")];
  const method = (own: string): Expr => callOf(member(left, own), [right], node);
  if (sign === "%") return method("%");
  if (sign !== "<<") return sign === "=~" ? method("match?") : operation("!", [method("match?")]);
  // Words are added to a text. Anything else is more likely an item of a list.
  const isWords = isKind(right, "join") && right.parts.some((part) => typeof part === "string" && /[\s<]/.test(part));
  const isPlace = isKind(left, "name") || isKind(left, "member");
  return isWords && isPlace ? set(left, { kind: "join", parts: [left, right] }) : method("push");
};
