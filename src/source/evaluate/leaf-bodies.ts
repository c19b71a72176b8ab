import type { Tree } from "../imports/tree.js";
import { type Expr, type FunctionExpr, hasEffect, isKind, type Parameter } from "../syntax/ir.js";

/** The code of this many files is simply held. */
const WHOLE_FILES = 500;
/** Of the other files, the bodies of this many are at hand. */
const RECENT_FILES = 32;
/** A list of parameters whose JSON is longer than this is unlikely to come twice. */
const MAX_SHARED_LENGTH = 200;

/** False for a function such as `(a, b) => a.size > b.size`, which cannot declare a route. */
export function mayDeclare({ body }: FunctionExpr): boolean {
  const acts = (expr: Expr): boolean => {
    if (isKind(expr, "return")) return acts(expr.value);
    return isKind(expr, "operation") ? expr.operands.some(acts) : hasEffect(expr);
  };
  return body.some(acts);
}

/**
 * Gives the evaluator a large repository's code without holding all of it. A leaf is a function with no other inside it
 * that may declare a route. Most leaves run once, so their bodies are dropped, and read again when they are asked for.
 */
export class LeafBodies {
  readonly #recent = new Map<string, Expr[][]>();
  readonly #parameterLists = new Map<string, Parameter[]>();
  #files = 0;

  constructor(
    private readonly tree: Pick<Tree, "code">,
    private readonly wholeFiles: number = WHOLE_FILES,
  ) {}

  code(path: string): Expr {
    return this.#files++ < this.wholeFiles ? this.tree.code(path) : this.#read(path);
  }

  isAtHand(path: string): boolean {
    return this.#recent.has(path);
  }

  bodyOf(path: string, index: number): Expr[] {
    if (!this.isAtHand(path)) this.#read(path);
    return this.#recent.get(path)?.[index] ?? [];
  }

  #read(path: string): Expr {
    const bodies: Expr[][] = [];
    const root = [this.tree.code(path)];
    replaceLeaves(root, ({ body, parameters, ...head }) => {
      bodies.push(body);
      return Object.assign(new Leaf(this, path, bodies.length - 1), head, { parameters: this.#shared(parameters) });
    });
    this.#recent.set(path, bodies);
    const [oldest = ""] = this.#recent.keys();
    if (this.#recent.size > RECENT_FILES) this.#recent.delete(oldest);
    return root[0] ?? null;
  }

  /** Most functions have the same parameters as some other, such as `(request, response)`, so one list serves them all. */
  #shared(parameters: Parameter[]): Parameter[] {
    const spelled = JSON.stringify(parameters);
    if (spelled.length > MAX_SHARED_LENGTH) return parameters;
    if (!this.#parameterLists.has(spelled)) this.#parameterLists.set(spelled, parameters);
    return this.#parameterLists.get(spelled) ?? parameters;
  }
}

/** Says whether `holder` has a function in it that may declare a route. */
function replaceLeaves(holder: object, replace: (leaf: FunctionExpr) => object): boolean {
  const parts = holder as Record<string, Expr>;
  let found = false;
  for (const key of Object.keys(parts)) {
    const part = parts[key];
    if (typeof part !== "object" || part === null) continue;
    const hasInner = replaceLeaves(part, replace);
    const isCandidate = isKind(part, "function") && mayDeclare(part);
    if (isCandidate && !hasInner) parts[key] = replace(part) as Expr;
    found ||= hasInner || isCandidate;
  }
  return found;
}

/** A function whose `body` is read on demand. It is an own property, so that whatever walks over code sees it. */
class Leaf {
  static readonly #BODY: PropertyDescriptor = {
    enumerable: true,
    get(this: Leaf): Expr[] {
      // One for which a file had to be read again keeps its body, so that this happens at most once a function.
      if (!this.#bodies.isAtHand(this.#path)) this.#kept ??= this.#bodies.bodyOf(this.#path, this.#index);
      return this.#kept ?? this.#bodies.bodyOf(this.#path, this.#index);
    },
  };

  readonly #bodies: LeafBodies;
  readonly #path: string;
  readonly #index: number;
  #kept?: Expr[];

  constructor(bodies: LeafBodies, path: string, index: number) {
    this.#bodies = bodies;
    this.#path = path;
    this.#index = index;
    Object.defineProperty(this, "body", Leaf.#BODY);
  }
}
