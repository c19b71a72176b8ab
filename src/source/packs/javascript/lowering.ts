import type { Node } from "@vscode/tree-sitter-wasm";
import {
  BASES,
  type Expr,
  type FunctionExpr,
  isKind,
  type Member,
  member,
  name,
  type Parameter,
  set,
} from "../../syntax/ir.js";
import {
  assignedValue,
  binary,
  block,
  branch,
  childrenOf,
  conditional,
  endLineOf,
  exit,
  firstChild,
  forTypes,
  identifier,
  type Lowering,
  lineOf,
  list,
  literal,
  none,
  nothing,
  type Rule,
  type Rules,
  returning,
  spread,
  textOf,
  unary,
  unescaped,
} from "../../syntax/lowering.js";

const EXPORTS = name("exports");

const hasToken = (node: Node, type: string): boolean => node.children.some((token) => token?.type === type);

const functionOf = (node: Node, lower: Lowering): FunctionExpr =>
  lower.inside(null, () => {
    const single = node.childForFieldName("parameter");
    const declared = single ? [single] : childrenOf(node.childForFieldName("parameters"));
    const body = node.childForFieldName("body");
    return {
      kind: "function",
      name: textOf(node, "name"),
      line: lineOf(node),
      endLine: endLineOf(node),
      self: node.type === "arrow_function" ? undefined : "this",
      parameters: declared.map((parameter) => parameterOf(parameter, lower)),
      returns: lower.field(node, "return_type") ?? undefined,
      body: body?.type === "statement_block" ? hoisted(body, lower) : [{ kind: "return", value: lower.expr(body) }],
    };
  });

function parameterOf(node: Node, lower: Lowering): Parameter {
  const pattern = lower.expr(node.childForFieldName("pattern") ?? node);
  if (isKind(pattern, "spread")) return { target: pattern.of, rest: "list" };
  return {
    target: pattern,
    type: lower.field(node, "type") ?? undefined,
    fallback: lower.field(node, "value") ?? undefined,
    annotations: node.firstChild?.type === "decorator" ? decoratorsOf(node, lower) : undefined,
  };
}

/** Imports and function declarations can be used above the line that declares them. */
function hoisted(node: Node, lower: Lowering): Expr[] {
  const body = lower.statements(node);
  return [...body.filter(isDeclaration), ...body.filter((expr) => !isDeclaration(expr))];
}

function isDeclaration(expr: Expr): boolean {
  if (isKind(expr, "block")) return !expr.scoped && expr.body.every(isDeclaration);
  return isKind(expr, "set") && (expr.mode === "lazy" || (expr.mode === "local" && isKind(expr.value, "function")));
}

function keyOf(node: Node | null, lower: Lowering): Expr {
  return node?.type === "computed_property_name" || node?.type === "string" ? lower.expr(node) : (node?.text ?? null);
}

function decoratorsOf(node: Node | null, lower: Lowering): Expr[] {
  return childrenOf(node).flatMap((child) => (child.type === "decorator" ? [firstChild(child, lower)] : []));
}

const classOf: Rule = (node, lower) => {
  const className = textOf(node, "name") ?? "default";
  lower.symbol(className, "class", node);
  const members: Member[] = [];
  const fields: Expr[] = [];
  let pending: Expr[] = [];
  for (const child of childrenOf(node.childForFieldName("body"))) {
    const key = textOf(child, "name") ?? textOf(child, "property") ?? "";
    if (child.type === "decorator") pending.push(firstChild(child, lower));
    else if (child.type === "method_definition") {
      lower.inside(className, () => lower.symbol(key, "function", child));
      const annotations = [...pending, ...decoratorsOf(child, lower)];
      const getter = hasToken(child, "get") || undefined;
      if (!hasToken(child, "set"))
        members.push({ name: key, value: { ...functionOf(child, lower), annotations, getter } });
      pending = [];
      if (key === "constructor") fields.unshift(...parameterProperties(child));
    } else if (child.type.endsWith("field_definition")) {
      const value = lower.field(child, "value");
      const isStatic = hasToken(child, "static");
      members.push({ name: key, value: isStatic ? value : null, type: lower.field(child, "type") ?? undefined });
      if (!isStatic && value !== null)
        fields.push({ kind: "set", target: member(name("this"), key), value, line: lineOf(child) });
    }
  }
  if (fields.length) initialise(members, fields, lineOf(node));
  const heritage = childrenOf(childrenOf(node).find((child) => child.type === "class_heritage"))[0];
  const base = heritage?.type === "extends_clause" ? lower.field(heritage, "value") : lower.expr(heritage);
  const exported = node.parent?.type === "export_statement" ? decoratorsOf(node.parent, lower) : [];
  const annotations = [...exported, ...decoratorsOf(node, lower)];
  return { kind: "class", name: className, line: lineOf(node), bases: base ? [base] : [], members, annotations };
};

/** Fields are set at the start of the constructor. A class without one hands its arguments to its base. */
function initialise(members: Member[], fields: Expr[], line: number): void {
  const own = members.find((candidate) => candidate.name === "constructor")?.value;
  if (isKind(own, "function")) return void own.body.unshift(...fields);
  const body: Expr[] = [
    { kind: "call", callee: name("super"), args: [{ kind: "spread", of: name("args") }], line },
    ...fields,
  ];
  const parameters: Parameter[] = [{ target: name("args"), rest: "list" }];
  members.push({ name: "constructor", value: { kind: "function", line, self: "this", parameters, body } });
}

/** TypeScript's `constructor(private app)` sets a field. */
function parameterProperties(method: Node): Expr[] {
  return childrenOf(method.childForFieldName("parameters"))
    .filter((parameter) => /\b(private|public|protected|readonly)\s/.test(parameter.text))
    .map((parameter) => textOf(parameter, "pattern") ?? "")
    .map((field) => set(member(name("this"), field), name(field)));
}

const call: Rule = (node, lower) => {
  const target = node.childForFieldName("function") ?? node.childForFieldName("constructor");
  const callee = lower.expr(target);
  const args = lower.each(node.childForFieldName("arguments"));
  const loads = target?.type === "import" || (isKind(callee, "name") && callee.name === "require");
  if (loads && typeof args[0] === "string") return lower.import(args[0]);
  return { kind: "call", callee, args, line: lineOf(target?.childForFieldName("property") ?? node) };
};

const importStatement: Rule = (node, lower) => {
  const clause = childrenOf(node)[0];
  const source = lower.expr(node.childForFieldName("source") ?? clause?.childForFieldName("source"));
  if (typeof source !== "string") return null;
  const from = lower.import(source);
  const bindings = childrenOf(clause).flatMap((part): Expr[] => {
    if (part.type === "identifier") return [set(name(part.text), member(from, "default"), "lazy")];
    if (part.type === "namespace_import") return [set(firstChild(part, lower), from, "lazy")];
    return part.type === "named_imports"
      ? specifiers(part).map(([own, as]) => set(name(as), member(from, own), "lazy"))
      : [];
  });
  return block(bindings);
};

function specifiers(node: Node): [string, string][] {
  return childrenOf(node).map((child) => {
    const own = textOf(child, "name") ?? "";
    return [own, textOf(child, "alias") ?? own];
  });
}

const exportStatement: Rule = (node, lower) => {
  const source = lower.field(node, "source");
  const from = typeof source === "string" ? lower.import(source) : null;
  const isDefault = hasToken(node, "default");
  const declaration = lower.field(node, "declaration");
  if (declaration) {
    const declared = isKind(declaration, "block") ? declaration.body : [declaration];
    const names = declared.flatMap((expr) => (isKind(expr, "set") ? namesIn(expr.target) : []));
    return block([
      ...declared,
      ...names.map((own) => set(member(EXPORTS, isDefault ? "default" : own), name(own), "lazy")),
    ]);
  }
  if (isDefault) return set(member(EXPORTS, "default"), lower.field(node, "value"));
  const clause = childrenOf(node)[0];
  if (clause?.type === "namespace_export") return set(member(EXPORTS, childrenOf(clause)[0]?.text ?? ""), from, "lazy");
  if (clause?.type !== "export_clause")
    return from ? { kind: "inherit", from, into: EXPORTS } : set(member(name("module"), "exports"), lower.expr(clause));
  return block(
    specifiers(clause).map(([own, as]) => set(member(EXPORTS, as), from ? member(from, own) : name(own), "lazy")),
  );
};

function namesIn(target: Expr): string[] {
  if (isKind(target, "name")) return [target.name];
  if (isKind(target, "fallback")) return namesIn(target.options[0] ?? null);
  return isKind(target, "record") ? target.fields.flatMap(([, inner]) => namesIn(inner)) : [];
}

const record: Rule = (node, lower) => ({
  kind: "record",
  fields: childrenOf(node).map((child): [Expr, Expr] => {
    if (child.type.startsWith("shorthand")) return [child.text, name(child.text)];
    if (child.type === "method_definition") return [textOf(child, "name") ?? "", functionOf(child, lower)];
    if (child.type === "object_assignment_pattern") return [textOf(child, "left") ?? "", withDefault(child, lower)];
    if (!child.type.startsWith("pair")) return [null, firstChild(child, lower)];
    return [keyOf(child.childForFieldName("key"), lower) ?? "", lower.field(child, "value")];
  }),
});

const withDefault: Rule = (node, lower) => ({
  kind: "fallback",
  options: [lower.field(node, "left"), lower.field(node, "right")],
});

const declarator: Rule = (node, lower) => {
  const [target, value] = [lower.field(node, "name"), lower.field(node, "value")];
  if (isKind(target, "name") && !isKind(value, "import"))
    lower.symbol(target.name, isKind(value, "function") ? "function" : "constant", node);
  return set(target, value, "local", lower.field(node, "type"));
};

const assignment: Rule = (node, lower) => {
  const [target, value] = [lower.field(node, "left"), lower.field(node, "right")];
  if (isKind(target, "member") && isKind(value, "function")) lower.symbol(textOf(node, "left"), "function", node);
  return set(target, assignedValue(node, target, value));
};

const enumeration: Rule = (node, lower) => {
  lower.symbol(textOf(node, "name"), "type", node);
  const cases = childrenOf(node.childForFieldName("body"));
  const fields = cases.map((child): [Expr, Expr] => [textOf(child, "name") ?? child.text, lower.field(child, "value")]);
  return set(lower.field(node, "name"), { kind: "record", fields }, "local");
};

const USE_SERVER = "use server";

/** React's directive makes functions callable from outside, so it is kept, as a call of that name. */
const statement: Rule = (node, lower) => {
  const expr = firstChild(node, lower);
  return expr === USE_SERVER ? { kind: "call", callee: name(USE_SERVER), args: [], line: lineOf(node) } : expr;
};

const RAW_HTML = "dangerouslySetInnerHTML";

/** Of JSX, only server actions are kept, and what React writes unescaped, as an assignment to `innerHTML`. */
const markup: Rule = (node, lower) => {
  const { text } = node;
  const actions = text.includes(USE_SERVER) ? lower.statements(node) : [];
  const attributes = text.includes(RAW_HTML) ? node.descendantsOfType("jsx_attribute").map(childrenOf) : [];
  const writes = attributes.flatMap(([key, value]): Expr[] => {
    if (key?.text !== RAW_HTML || !value) return [];
    const html = member(firstChild(value, lower), "__html");
    return [{ kind: "set", target: member(name("element"), "innerHTML"), value: html, line: lineOf(key) }];
  });
  return block([...actions, ...writes]);
};

/** JavaScript, and the TypeScript that adds to it. */
export const rules: Rules = {
  ...forTypes(
    "identifier type_identifier predefined_type this super true false shorthand_property_identifier_pattern",
    identifier,
  ),
  ...forTypes("type_arguments type_parameters ambient_declaration", nothing),
  ...forTypes("object_type function_type literal_type array_type tuple_type function_signature decorator", nothing),
  expression_statement: statement,
  ...forTypes("parenthesized_expression await_expression as_expression", firstChild),
  ...forTypes("satisfies_expression non_null_expression computed_property_name template_substitution", firstChild),
  ...forTypes("type_annotation generic_type union_type instantiation_expression", firstChild),
  ...forTypes("arrow_function function_expression generator_function", functionOf),
  ...forTypes("call_expression new_expression", call),
  ...forTypes("array array_pattern", list),
  ...forTypes("object object_pattern", record),
  ...forTypes("spread_element rest_pattern", spread),
  ...forTypes("switch_body switch_case switch_default catch_clause", branch),
  ...forTypes("throw_statement continue_statement", exit),
  ...forTypes("jsx_element jsx_self_closing_element", markup),
  if_statement: conditional,
  unary_expression: unary,
  ...forTypes("assignment_expression augmented_assignment_expression", assignment),
  ...forTypes("null undefined", none),
  ...forTypes("string_fragment number", literal),
  ...forTypes("function_declaration generator_function_declaration", (node, lower) => {
    lower.symbol(textOf(node, "name"), "function", node);
    return set(lower.field(node, "name"), functionOf(node, lower), "local");
  }),
  ...forTypes("class_declaration abstract_class_declaration", (node, lower) =>
    set(lower.field(node, "name"), classOf(node, lower), "local"),
  ),
  ...forTypes("interface_declaration type_alias_declaration", (node, lower) => {
    lower.symbol(textOf(node, "name"), "type", node);
    return set(lower.field(node, "name"), lower.field(node, "value"), "lazy");
  }),
  program: (node, lower) => block(hoisted(node, lower)),
  statement_block: (node, lower) => block(hoisted(node, lower), { scoped: true }),
  class: classOf,
  import_statement: importStatement,
  export_statement: exportStatement,
  enum_declaration: enumeration,
  variable_declarator: declarator,
  assignment_pattern: withDefault,
  binary_expression: binary,
  return_statement: returning,
  meta_property: () => name("import.meta"),
  string: (node) => unescaped(node.text.slice(1, -1)),
  regex: (node) => name(node.text),
  escape_sequence: (node) => unescaped(node.text),
  template_string: (node, lower) => ({ kind: "join", parts: ["", ...lower.each(node)] }),
  member_expression: (node, lower) => {
    const of = lower.field(node, "object");
    return member(isKind(of, "name") && of.name === "super" ? name(BASES) : of, textOf(node, "property") ?? "");
  },
  nested_type_identifier: (node, lower) => member(lower.field(node, "module"), textOf(node, "name") ?? ""),
  subscript_expression: (node, lower) => member(lower.field(node, "object"), lower.field(node, "index")),
  ternary_expression: (node, lower) => ({
    kind: "choice",
    test: lower.field(node, "condition"),
    options: [lower.field(node, "consequence"), lower.field(node, "alternative")],
  }),
  for_in_statement: (node, lower) => {
    const over = lower.field(node, "right");
    const keys: Expr = { kind: "call", callee: member(name("Object"), "keys"), args: [over], line: lineOf(node) };
    const target = lower.field(node, "left");
    return {
      kind: "each",
      target,
      over: textOf(node, "operator") === "in" ? keys : over,
      body: lower.field(node, "body"),
    };
  },
};
