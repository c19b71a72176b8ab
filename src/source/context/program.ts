import { groupBy } from "../../contracts/data.js";
import { packOf } from "../packs/index.js";
import { isText, type Route, type SourceFile, type SourceFunction, type Survey } from "../types.js";

export interface CodePlace {
  file: string;
  line: number;
}

export interface CodeSpan extends CodePlace {
  endLine: number;
}

/** A function, class or other symbol, with the lines that declare it. */
export interface Definition extends CodeSpan {
  name: string;
}

/** One end of a call: the function there, and the line in the caller at which the call is made. */
export interface CallEnd {
  function: SourceFunction;
  line: number;
}

const TOP_LEVEL = "(top level)";
const indexes = new WeakMap<Survey, ProgramIndex>();

/** Answers who calls what, and what is declared where. It knows only the files that a model may be shown. */
export class ProgramIndex {
  readonly #files: ReadonlyMap<string, SourceFile>;
  readonly #functions: ReadonlyMap<string, SourceFunction[]>;
  readonly #routes: ReadonlyMap<string, Route[]>;
  readonly #callers = new Map<SourceFunction, CallEnd[]>();
  #definitions: Map<string, Definition[]> | undefined;

  static of(survey: Survey): ProgramIndex {
    const index = indexes.get(survey) ?? new ProgramIndex(survey);
    indexes.set(survey, index);
    return index;
  }

  private constructor(private readonly survey: Survey) {
    this.#files = new Map(survey.files.filter(isText).map((file) => [file.path, file]));
    const shown = survey.functions.filter(({ file }) => this.#files.has(file));
    this.#functions = groupBy(shown, ({ file }) => file);
    this.#routes = groupBy(survey.routes, (route) => handlerPlace(route).file);
    for (const caller of shown) {
      for (const { function: callee, line } of this.calleesOf(caller)) {
        const callers = this.#callers.get(callee) ?? [];
        callers.push({ function: caller, line });
        this.#callers.set(callee, callers);
      }
    }
  }

  file(path: string): SourceFile | undefined {
    return this.#files.get(path);
  }

  functionsIn(path: string): readonly SourceFunction[] {
    return this.#functions.get(path) ?? [];
  }

  /** The routes that are handled in a file, and those declared there whose handler is not in the repository. */
  routesIn(path: string): readonly Route[] {
    return this.#routes.get(path) ?? [];
  }

  /** The routes whose handler begins within these lines. */
  routesAt({ file, line, endLine }: CodeSpan): Route[] {
    return this.routesIn(file).filter((route) => within({ line, endLine }, handlerPlace(route).line));
  }

  /** The functions of the call graph round a line, innermost first. */
  functionsAround({ file, line }: CodePlace): SourceFunction[] {
    return this.functionsIn(file)
      .filter((own) => !isTopLevel(own) && within(own, line))
      .sort(byLength);
  }

  /** The innermost function round a line. Outside the call graph, the innermost symbol. */
  definitionAround(place: CodePlace): Definition | undefined {
    const { file, line } = place;
    const symbols = this.file(file)?.symbols.filter((symbol) => within(symbol, line)) ?? [];
    const [symbol] = symbols.sort(byLength);
    return this.functionsAround(place)[0] ?? (symbol && { ...symbol, file });
  }

  callersOf(callee: SourceFunction): readonly CallEnd[] {
    return this.#callers.get(callee) ?? [];
  }

  calleesOf({ calls }: SourceFunction): CallEnd[] {
    return calls.flatMap(({ to, line }) => {
      const callee = this.survey.functions[to];
      return callee && !isTopLevel(callee) && this.#files.has(callee.file) ? { function: callee, line } : [];
    });
  }

  /** What is declared under a name, which may be qualified, as in `Orders.cancel` or `Orders::cancel`. */
  definitionsOf(name: string): Definition[] {
    this.#definitions ??= groupBy(this.#allDefinitions(), (definition) => bareName(definition.name));
    const dotted = name.replace(/::|->|#/g, ".");
    const alike = this.#definitions.get(bareName(dotted)) ?? [];
    const exact = alike.filter((definition) => `.${definition.name}`.endsWith(`.${dotted}`));
    return exact.length > 0 ? exact : alike;
  }

  *#allDefinitions(): Generator<Definition> {
    for (const { path: file, symbols } of this.#files.values()) {
      const functions = this.functionsIn(file);
      const names = new Set(functions.map(({ name }) => bareName(name)));
      yield* functions;
      for (const symbol of symbols) {
        const isSame = (own: SourceFunction): boolean =>
          bareName(own.name) === bareName(symbol.name) && own.line <= symbol.endLine && symbol.line <= own.endLine;
        if (!names.has(bareName(symbol.name)) || !functions.some(isSame)) yield { ...symbol, file };
      }
    }
  }
}

export function hasCallGraph(path: string): boolean {
  return packOf(path)?.flow !== undefined;
}

/** Whether it stands for a file's own code, outside any function. */
export function isTopLevel({ name }: Definition): boolean {
  return name === TOP_LEVEL;
}

/** `cancel` for `Orders.cancel`. */
export function bareName(name: string): string {
  return name.slice(name.lastIndexOf(".") + 1);
}

export function handlerPlace(route: Route): CodePlace {
  return route.handledAt ?? route;
}

export function within({ line, endLine }: Omit<CodeSpan, "file">, wanted: number): boolean {
  return line <= wanted && wanted <= endLine;
}

function byLength(a: Omit<CodeSpan, "file">, b: Omit<CodeSpan, "file">): number {
  return a.endLine - a.line - (b.endLine - b.line);
}
