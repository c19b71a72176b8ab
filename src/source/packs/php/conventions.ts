import type { Node } from "@vscode/tree-sitter-wasm";
import { type CallExpr, type Expr, isKind, member, name } from "../../syntax/ir.js";
import { operation } from "../../syntax/lowering.js";
import { afterPrefix, callOf, containment, REDIRECT } from "../idioms.js";

const SUPERGLOBAL = /^\$_(GET|POST|REQUEST|COOKIE|FILES|SERVER)$/;
/** The properties that a request really has. Laravel takes any other for a field of the input. */
const REQUEST_PROPERTY = /^(query|request|attributes|cookies|files|server|headers)$/;

/** A superglobal is a member of nothing in particular, so that each use of it has a line. */
export function variableNamed(text: string): Expr {
  return SUPERGLOBAL.test(text) ? member(name("?"), text) : name(text);
}

export function property(of: Expr, key: Expr): Expr {
  const isInput = isKind(of, "name") && of.name === "$request" && !REQUEST_PROPERTY.test(String(key));
  return member(isInput ? member(of, "input") : of, key);
}

/** What a call of a built-in function or of one of Laravel's helpers amounts to. */
export function functionCall(called: string, call: CallExpr, node: Node): Expr {
  const [first = null, second = null] = call.args;
  const leaving: Expr = { kind: "exit", value: call };
  switch (called) {
    case "abort":
    case "die":
    case "exit":
      return leaving;
    case "abort_if":
      return { kind: "if", test: first, yes: { kind: "exit", value: null }, no: null };
    case "abort_unless":
      return { kind: "if", test: operation("!", [first]), yes: { kind: "exit", value: null }, no: null };
    case "compact":
      return {
        kind: "record",
        fields: call.args.map((key) => [key, typeof key === "string" ? name(`$${key}`) : null]),
      };
    case "view":
      return { ...call, args: call.args.map(asRecord) };
    case "request":
      return first === null ? call : { ...call, callee: member(call.callee, "input") };
    case "str_contains":
      return typeof second === "string" && second.includes("..") ? containment(first, second, node) : call;
    case "header": {
      const address = afterPrefix(first, /^location:\s*/i);
      return address === undefined ? call : callOf(name(REDIRECT), [address], node);
    }
    default:
      return call;
  }
}

/** `array_merge($a, $b)` with its keys kept apart. */
function asRecord(expr: Expr): Expr {
  const merges = isKind(expr, "call") && isKind(expr.callee, "name") && expr.callee.name === "array_merge";
  return merges ? { kind: "record", fields: expr.args.map((part) => [null, part]) } : expr;
}

/** `view("page")->with("key", $value)` is `view("page", …, ["key" => $value])`. */
export function methodCall(call: CallExpr): Expr {
  const view = isKind(call.callee, "member") && call.callee.key === "with" ? call.callee.of : null;
  if (!isKind(view, "call") || !isKind(view.callee, "name") || view.callee.name !== "view") return call;
  const [template = null, given = null] = view.args;
  const [first = null, second] = call.args;
  const added: [Expr, Expr] = second === undefined ? [null, first] : [first, second];
  return { ...view, args: [template, { kind: "record", fields: [[null, given], added] }] };
}
