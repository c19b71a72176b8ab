import { type CallFacts, callFacts, selected } from "./arguments.js";
import { contentsOf, distinct, type Fact, literalOf, marked, merged, NOTHING } from "./facts.js";
import type { FilePass } from "./file-pass.js";
import type { Sink } from "./linked-file.js";
import { memberOf, outside } from "./members.js";
import { sendTo } from "./sinks.js";
import type { FunctionSummary } from "./summary.js";

/** If a call renders a template, follows its variables to the template's unescaped outputs. */
export function checkRender(pass: FilePass, call: CallFacts, given?: { context: Fact; at: number }): void {
  const rule = pass.table.renders.first(call.callee.name);
  if (!rule) return;
  const parts = (selectors: typeof rule.template): Fact[] =>
    selectors.flatMap((selector) => selected(pass, call, selector) ?? []);
  const [name] = parts(rule.template).flatMap((fact) => literalOf(fact) ?? []);
  if (!name) return;
  const context = given?.context ?? merged(parts(rule.context));
  const step = pass.step(call.line, `is given to the template ${name}`);
  const escapesNothing = pass.repository.escapesNothing(pass.file);
  for (const { file, outputs } of pass.repository.templates.withIncludes(
    name,
    pass.file,
    pass.table.data.templates ?? [],
  ))
    for (const { path, line, escaped } of outputs) {
      if (escaped && !escapesNothing) continue;
      const sink: Sink = {
        flaw: "xss",
        label: `the unescaped output of ${path.filter((key) => key !== "*").join(".")}`,
        file,
        line,
      };
      sendTo(pass, marked(valueAt(pass, context, path, call.line), 0, [step]), sink, given?.at ?? call.index);
    }
}

/** A decorator such as `@template("page.html")` renders what its function returns. */
export function checkDecoratedRender(
  pass: FilePass,
  { annotations = [] }: FunctionSummary,
  context: Fact,
  at: number,
): void {
  for (const annotation of annotations) {
    const node = pass.node(annotation);
    if (node?.kind === "call") checkRender(pass, callFacts(pass, node, annotation as number), { context, at });
  }
}

function valueAt(pass: FilePass, context: Fact, [root = "", ...keys]: string[], line: number): Fact {
  // Frameworks give every template the request.
  const object = pass.table.objects.first(`$${root}`);
  let fact = object ? { name: object } : memberOf(pass, context, root, line);
  if (!object && !fact.taints && !fact.fields) fact = outside(pass, `<template>.${root}`, line);
  for (const key of keys) {
    fact = memberOf(pass, fact, key, line);
    if (pass.table.sanitisers.all(fact.name).some((rule) => !rule.when)) return NOTHING;
  }
  return fact.fields && !fact.target ? { taints: distinct(contentsOf(fact)) } : fact;
}
