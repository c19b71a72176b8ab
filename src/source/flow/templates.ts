import { type CallFacts, callFacts, selected } from "./arguments.js";
import { contentsOf, distinct, type Fact, literalOf, marked, merged, NOTHING } from "./facts.js";
import type { FilePass } from "./file-pass.js";
import type { Sink } from "./linked-file.js";
import { memberOf, outside } from "./members.js";
import { sendTo } from "./sinks.js";
import type { FunctionSummary } from "./summary.js";

interface Rendering {
  name: string;
  context: Fact;
  line: number;
  /** The value of the file at which the template is rendered. */
  at: number;
}

/** If a call renders a template, follows its variables to the template's unescaped outputs. */
export function checkRender(pass: FilePass, call: CallFacts, given?: { context: Fact; at: number }): void {
  const rule = pass.table.renders.first(call.callee.name);
  if (!rule) return;
  const parts = (selectors: typeof rule.template): Fact[] =>
    selectors.flatMap((selector) => selected(pass, call, selector) ?? []);
  const [name] = parts(rule.template).flatMap((fact) => literalOf(fact) ?? []);
  if (!name) return;
  const context = given?.context ?? merged(parts(rule.context));
  render(pass, { name, context, line: call.line, at: given?.at ?? call.index });
}

/** Follows the variables that a class such as Django's `TemplateView` gives to the template that it names. */
export function checkViewClass(pass: FilePass, index: number): void {
  const { viewClasses } = pass.table.data;
  const view = viewClasses && pass.classAt(index);
  const name = view && literalOf(view.member(viewClasses.template) ?? NOTHING);
  if (!name) return;
  const method = view.member(viewClasses.context)?.target;
  const isOwn = method?.kind === "function" && method.file === pass.file;
  const { line = 1, from = index } = (isOwn && pass.summary.functions[method.index]) || {};
  const context = (isOwn && pass.effectsOf(method.index)?.result) || NOTHING;
  render(pass, { name, context, line, at: from });
}

function render(pass: FilePass, { name, context, line: renderLine, at }: Rendering): void {
  const step = pass.step(renderLine, `is given to the template ${name}`);
  const escapesNothing = pass.repository.escapesNothing(pass.file);
  const templates = pass.repository.templates.withIncludes(name, pass.file, pass.table.data.templates ?? []);
  for (const { file, outputs } of templates)
    for (const { path, line, escaped } of outputs) {
      if (escaped && !escapesNothing) continue;
      const sink: Sink = {
        flaw: "xss",
        label: `the unescaped output of ${path.filter((key) => key !== "*").join(".")}`,
        file,
        line,
      };
      sendTo(pass, marked(valueAt(pass, context, path, renderLine), 0, [step]), sink, at);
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
