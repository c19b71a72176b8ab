import picomatch from "picomatch";
import { isMarked, item, itemsOf, marked, textOf } from "../evaluate/read.js";
import type { Closure, Site } from "../evaluate/values.js";
import { annotationsOf, methodsIn } from "../routes/declare.js";
import { allOf, anyOf, coversMethod, firstGuard, type Truth } from "../routes/rules.js";
import { calleeName, callsIn, chainOf, conditionalCallsIn, lastName, receiverCall } from "../routes/written.js";
import { type CallExpr, describe, type Expr, isKind, name } from "../syntax/ir.js";
import { reaches } from "./spring-settings.js";

const MATCHER = /^((request|ant|mvc|regex|path|dispatcherType)Matchers|matchers|any(Request|Exchange))$/;
const DECISION =
  /^(permitAll|denyAll|(fullyA|a)uthenticated|anonymous|rememberMe|access|has(Any)?(Role|Authority|Scope)|hasIpAddress)$/;
const CHAIN_MATCHER = /^(security|ant|mvc)Matcher$/;
/** These match the framework's own endpoints and forwards, and never a controller's route. */
const NOT_A_ROUTE =
  /^(PathRequest|EndpointRequest|DispatcherType)\b|^to(H2Console|StaticResources|AnyEndpoint)|CorsUtils/;
const VERB = /^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|TRACE)$/;

/** A route, by its method and its path below the context path. */
type Matcher = (method: string, path: string) => Truth;

interface FilterChain {
  file: string;
  order: number;
  applies: Matcher;
  rules: [Matcher, guard: string][];
}

interface Interceptor {
  file: string;
  guard: string;
  applies: Matcher;
}

/** An Ant pattern. A route's own parameter is a segment like any other. */
function pathMatcher(pattern: string): Matcher {
  if (isMarked(pattern)) return () => undefined;
  const plain = (text: string): string => `/${text}`.replace(/\/+/g, "/").replace(/(.)\/$/, "$1");
  const glob = plain(pattern)
    .replace(/\{\*\w+\}/g, "**")
    .replace(/\{(?:[^{}]|\{[^{}]*\})*\}/g, "*");
  const matches = picomatch(`root${glob}`, { dot: true, noextglob: true, nobracket: true });
  return (_, path) => (isMarked(path) && glob !== "/**" ? undefined : matches(`root${plain(path)}`));
}

/** Reads the configuration in one method, as it is written. */
class ConfigurationReader {
  readonly calls: CallExpr[];
  readonly #conditional: Set<CallExpr>;

  constructor(
    private readonly site: Site,
    private readonly method: Closure,
    private readonly fill: (text: string, file: string) => string,
  ) {
    this.calls = callsIn(method.expr.body);
    this.#conditional = conditionalCallsIn(method.expr.body);
  }

  /** Arguments such as `HttpMethod.GET, "/a", "/b"`, or matchers that are made from such. */
  matcher(args: readonly Expr[]): Matcher {
    const isVerb = (expr: Expr): boolean => VERB.test(typeof expr === "string" ? expr : lastName(expr));
    const verbs = args.filter(isVerb).map((expr) => (typeof expr === "string" ? expr : lastName(expr)));
    const paths = args.filter((expr) => !isVerb(expr)).flatMap((expr) => this.#alternatives(expr));
    return (method, path) =>
      allOf([coversMethod(verbs, method), paths.length === 0 || anyOf(paths.map((matches) => matches(method, path)))]);
  }

  #alternatives(expr: Expr): Matcher[] {
    if (NOT_A_ROUTE.test(describe(expr))) return [() => false];
    if (
      isKind(expr, "call") &&
      /^(antMatcher|pattern|matcher|pathPattern|pathMatchers|(AntPath|Or)RequestMatcher)$/.test(calleeName(expr))
    )
      return [this.matcher(expr.args)];
    const patterns = itemsOf(item(this.site.program.evaluate(expr, this.method), expr));
    return patterns.map((pattern) => pathMatcher(this.fill(textOf(pattern), this.method.file)));
  }

  /** As `antMatcher("/a")` is in `requestMatchers(antMatcher("/a"))`. */
  isArgument(call: CallExpr): boolean {
    return this.calls.some(({ args }) => args.includes(call));
  }

  /** Each matcher with the decision that follows it. */
  rules(): FilterChain["rules"] {
    return this.calls.flatMap((decision): FilterChain["rules"] => {
      const matching = receiverCall(decision);
      if (!matching || !DECISION.test(calleeName(decision)) || !MATCHER.test(calleeName(matching))) return [];
      const matcher = calleeName(matching) === "regexMatchers" ? () => undefined : this.matcher(matching.args);
      const surely = this.#conditional.has(decision) ? undefined : true;
      const guard = describe({ ...decision, callee: name(calleeName(decision)) });
      return [[(method, path) => allOf([surely, matcher(method, path)]), guard]];
    });
  }

  /** One matcher for the arguments of all calls that fit. Without any, it gives `otherwise`. */
  union(calls: readonly CallExpr[], otherwise: boolean): Matcher {
    const matchers = calls.map(({ args }) => this.matcher(args));
    return (method, path) => (matchers.length ? anyOf(matchers.map((matches) => matches(method, path))) : otherwise);
  }

  /** The matchers that follow a call of this name, or that stand in its lambda. */
  matchersAfter(start: RegExp): CallExpr[] {
    const opens = (call: CallExpr): boolean => start.test(calleeName(call)) && typeof call.args[0] !== "string";
    const follows = (call: CallExpr): boolean => {
      const before = receiverCall(call);
      if (!before) return false;
      if (before.args.length === 0) return opens(before);
      return MATCHER.test(calleeName(before)) && follows(before);
    };
    const inLambdas = this.calls
      .filter(opens)
      .flatMap(({ args }) => callsIn(args.filter((arg) => isKind(arg, "function"))));
    return [...this.calls.filter(follows), ...inLambdas].filter((call) => MATCHER.test(calleeName(call)));
  }

  interceptors(): Interceptor[] {
    const continued = new Set(this.calls.map(receiverCall));
    return this.calls.flatMap((last) => {
      const [first, ...rest] = continued.has(last) ? [] : chainOf(last);
      if (!first || calleeName(first) !== "addInterceptor") return [];
      const listed = (wanted: string): CallExpr[] => rest.filter((call) => calleeName(call) === wanted);
      const included = this.union(listed("addPathPatterns"), true);
      const excluded = this.union(listed("excludePathPatterns"), false);
      const applies: Matcher = (method, path) => {
        const isExcluded = excluded(method, path);
        return allOf([included(method, path), isExcluded === undefined ? undefined : !isExcluded]);
      };
      return [{ file: this.method.file, guard: describe(first.args[0] ?? null), applies }];
    });
  }
}

/** The guards that filter chains and interceptors put in front of a route that a file declares. */
export type ConfiguredGuards = (file: string, method: string, path: string) => string[];

export function readSecurity(site: Site, fill: (text: string, file: string) => string): ConfiguredGuards {
  const chains: FilterChain[] = [];
  const interceptors: Interceptor[] = [];
  for (const owner of [...site.program.classes])
    for (const method of methodsIn(owner).filter(({ expr }) => expr.body.length)) {
      const { file } = method;
      const reader = new ConfigurationReader(site, method, fill);
      interceptors.push(...reader.interceptors());
      const ignored = reader.matchersAfter(/^ignoring$/);
      if (ignored.length)
        chains.push({
          file,
          order: -Infinity,
          applies: reader.union(ignored, false),
          rules: [[() => true, "permitAll()"]],
        });
      if (!reader.calls.some((call) => /^authorize((Http)?Requests|Exchange)$/.test(calleeName(call)))) continue;
      const annotations = [...annotationsOf(site, method), ...annotationsOf(site, owner)];
      const order = Number(textOf(annotations.find((found) => found.name === "Order")?.args[0]) || Infinity);
      const surely = annotations.some((found) => /^(Profile|Conditional)/.test(found.name)) ? undefined : true;
      const scopes = [
        ...reader.calls.filter((call) => CHAIN_MATCHER.test(calleeName(call)) && !reader.isArgument(call)),
        ...reader.matchersAfter(/^(security|request)Matchers$/),
      ];
      const inScope = reader.union(scopes, true);
      chains.push({
        file,
        order: order || 0,
        applies: (verb, path) => allOf([surely, inScope(verb, path)]),
        rules: reader.rules(),
      });
    }
  chains.sort((a, b) => Number(a.order > b.order) - Number(a.order < b.order));

  return (file, method, path) => {
    const near = <T extends { file: string }>(all: T[]): T[] =>
      all.filter((own) => reaches(site.program, own.file, file));
    // What no rule of a chain matches is refused or let through, depending on the version.
    const decide = ({ rules }: FilterChain): string =>
      firstGuard(rules.map(([matches, guard]) => [matches(method, path), guard]))[0] ??
      marked("no rule of the filter chain");
    const intercepting = near(interceptors).flatMap(({ applies, guard }) =>
      firstGuard([[applies(method, path), guard]]),
    );
    return [...firstGuard(near(chains).map((chain) => [chain.applies(method, path), decide(chain)])), ...intercepting];
  };
}
