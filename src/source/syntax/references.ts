import { type Expr, name, set } from "./ir.js";
import type { Lowering } from "./lowering.js";

/** Keeps one value for each file that is being lowered. */
export function perFile<State>(create: () => State): (lower: Lowering) => State {
  const states = new WeakMap<Lowering, State>();
  return (lower) => {
    const state = states.get(lower) ?? create();
    states.set(lower, state);
    return state;
  };
}

const referencesOf = perFile(() => new Map<string, string>());

/** A name that the language finds without an import statement, by autoloading or in a namespace. */
export function reference(lower: Lowering, written: string, specifier: string): Expr {
  const references = referencesOf(lower);
  if (!references.has(written)) references.set(written, specifier);
  return name(written);
}

/** An import for each name that a file has referred to and does not declare. They belong at its top. */
export function importsOfReferences(lower: Lowering): Expr[] {
  const declared = new Set(
    lower.symbols.flatMap((symbol) => (symbol.kind === "method" ? [] : symbol.name.replace(/.*:/, ""))),
  );
  const outside = [...referencesOf(lower)].filter(([written]) => !declared.has(written));
  return outside.map(([written, specifier]) => set(name(written), lower.import(specifier), "lazy"));
}
