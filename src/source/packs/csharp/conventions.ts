import type { Node } from "@vscode/tree-sitter-wasm";
import { type CallExpr, type Expr, isKind, name } from "../../syntax/ir.js";
import { textOf } from "../../syntax/lowering.js";
import { asOperator, callOf, VIEW } from "../idioms.js";

/** The value of a property that ASP.NET Core fills from the request. */
export const BOUND = "<boundProperty>";

/** Types that cannot carry text. Every enum descends from `Enum`. */
export const PLAIN_TYPES =
  "int uint long ulong short byte float double decimal bool Int32 Int64 Guid DateTime DateTimeOffset DateOnly TimeSpan Enum".split(
    " ",
  );

/** Entity Framework binds the values in an interpolated string that is given straight to one of these. */
const BINDS_INTERPOLATION = /^(FromSql|SqlQuery|ExecuteSql(Command)?(Async)?)$/;

/** Whether a handler's parameter of this type comes from the container of services. */
export function isService(type: string): boolean {
  if (/^I(FormFile|FormCollection|Enumerable|List|Collection|ReadOnly|Dictionary)/.test(type)) return false;
  return /^I[A-Z][a-z]|(Context|Db|Services?|Manager|Repository|Client|Factory|Provider|Principal|Token)\b/.test(type);
}

function enclosingName(node: Node, type: string): string {
  let outer = node.parent;
  while (outer && outer.type !== type) outer = outer.parent;
  return textOf(outer, "name") ?? "";
}

function view(template: string, model: Expr, node: Node): Expr {
  // `ViewBag` and `ViewData` are two ways into one dictionary.
  const data: Expr = { kind: "record", fields: ["ViewBag", "ViewData"].map((own) => [null, name(own)]) };
  const fields = Object.entries({ Model: model, ViewBag: data, ViewData: data });
  return callOf(name(VIEW), [template, { kind: "record", fields }], node);
}

/** `View()`, `View(model)` and `View("Name", model)` look in the folder that is named for the controller. */
function controllerView({ args }: CallExpr, node: Node): Expr {
  const [first = null, second = null] = args;
  const action = enclosingName(node, "method_declaration").replace(/Async$/, "");
  const [own, model] = typeof first === "string" ? [first, second] : [action, first];
  const folder = enclosingName(node, "class_declaration").replace(/Controller$/, "");
  return view(own.includes("/") ? own.replace(/^~/, "") : `${folder}/${own}`, model, node);
}

/** A Razor page has its handler's receiver as its model. */
function pageView(node: Node): Expr {
  return view(enclosingName(node, "class_declaration").replace(/Model$/, ""), name("this"), node);
}

/** A page's handler that returns nothing ends by showing the page. */
export function implicitPage(method: Node): Expr[] {
  const isHandler = /^On(Get|Post|Put|Delete)/.test(textOf(method, "name") ?? "");
  return isHandler && /^(void|Task)$/.test(textOf(method, "returns") ?? "") ? [pageView(method)] : [];
}

/** What a call amounts to, where a framework gives it a meaning of its own. */
export function conventionalCall(call: CallExpr, node: Node): Expr {
  const { callee, args } = call;
  if (isKind(callee, "name") && /^(Partial)?View$/.test(callee.name)) return controllerView(call, node);
  if (isKind(callee, "name") && callee.name === "Page") return pageView(node);
  const binds = isKind(callee, "member") && BINDS_INTERPOLATION.test(String(callee.key));
  const query = node.childForFieldName("arguments")?.firstNamedChild?.firstNamedChild;
  if (binds && query?.type === "interpolated_string_expression")
    return { ...call, args: [{ kind: "list", items: args }] };
  return asOperator(call, node);
}
