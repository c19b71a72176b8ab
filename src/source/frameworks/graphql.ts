import { posix } from "node:path";
import { entriesOf, is, item, marked, option, textOf, UNKNOWN } from "../evaluate/read.js";
import type { Class, Framework, FrameworkCall, Program, Router, Site, Value } from "../evaluate/values.js";
import { foldersAbove } from "../imports/tree.js";
import {
  type Annotation,
  annotationsOf,
  application,
  labels,
  methodsIn,
  mount,
  route,
  router,
} from "../routes/declare.js";
import { argumentsAt, topOf } from "../routes/scripts.js";
import { callsIn, nodesIn } from "../routes/written.js";
import { describe, type Expr, isKind } from "../syntax/ir.js";

const OPERATIONS = ["Query", "Mutation", "Subscription"];
/** Decorators that describe a field, and stand guard over nothing. */
const DESCRIBES = /^(Resolver|Query|Mutation|Subscription|Service|Injectable|Extensions|UseFilters|UsePipes)$/;

const schemas = new WeakMap<Program, Map<string, Router>>();

/** The resolvers of one package are taken to be one schema, which that package's servers serve. */
function schemaOf(site: Site, file: string): Router {
  const { program } = site;
  const folder = foldersAbove(file).find((above) => program.paths.includes(posix.join(above, "package.json"))) ?? ".";
  const known = schemas.get(program) ?? new Map<string, Router>();
  const schema = known.get(folder) ?? router(site);
  known.set(folder, schema);
  schemas.set(program, known);
  return schema;
}

function serveAt(site: Site, endpoint: string): Value {
  mount(site, application(site, endpoint), schemaOf(site, site.file));
  return UNKNOWN;
}

/** Middleware that another framework mounts. */
function middleware(call: FrameworkCall): Router {
  const own = router(call);
  mount(call, own, schemaOf(call, call.file));
  return own;
}

const scriptsWith = ({ program }: Site, words: readonly string[]): string[] =>
  [...new Set(words.flatMap((word) => program.mentioning(word)))].filter((file) => /\.[cm]?[jt]sx?$/.test(file));

/** The fields of one root type. Those that come from something unknown are one route with a mark. */
function declareFields(site: Site, type: string, fields: Expr): void {
  const { program, file } = site;
  const read = (expr: Expr): Value => program.evaluate(expr, topOf(site, file));
  const spread = isKind(fields, "record") ? fields.fields.flatMap(([key, of]) => (key === null ? [of] : [])) : [fields];
  const unread = spread.filter((expr) => is(read(expr), "unknown"));
  const entries = [
    ...entriesOf(read(fields)),
    ...unread.map((expr) => [marked(describe(expr)), item(UNKNOWN, expr)] as const),
  ];
  for (const [name, field] of entries) {
    const handler = option(field, "subscribe") ?? option(field, "resolve") ?? field;
    const { value } = handler;
    // A client's cache has records of the same shape, which hold no resolver.
    if (is(value, "thing")) continue;
    const line = is(value, "closure") && value.file === file ? value.expr.line : site.line;
    route({ ...site, line }, schemaOf(site, file), { methods: "post", path: `#${type}.${name}`, handler });
  }
}

/** Records such as `{ Query: { book() {} } }`. */
function declareResolverMaps(site: Site, file: string): void {
  for (const node of nodesIn(site.program.code(file))) {
    if (node.kind !== "record") continue;
    for (const [type, fields] of node.fields)
      if (typeof type === "string" && OPERATIONS.includes(type))
        declareFields({ ...site, file, line: node.line ?? 1 }, type, fields);
  }
}

function guardsIn(annotations: readonly Annotation[]): string[] {
  return annotations.flatMap(({ name, label, args }) => {
    if (DESCRIBES.test(name)) return [];
    return /^Use(Guards|Middleware)$/.test(name) ? labels(...args) : label;
  });
}

/** The `@Resolver` classes of NestJS and TypeGraphQL. */
function declareResolverClass(site: Site, resolver: Class, global: string[]): void {
  const outer = annotationsOf(site, resolver);
  if (!outer.some(({ name }) => name === "Resolver")) return;
  for (const method of methodsIn(resolver)) {
    const annotations = annotationsOf(site, method);
    const operation = annotations.find(({ name }) => OPERATIONS.includes(name));
    if (!operation) continue;
    const given = operation.args
      .map((arg) => (typeof arg.value === "string" ? arg : option(arg, "name")))
      .find(Boolean);
    route({ ...site, file: resolver.file, line: operation.line }, schemaOf(site, resolver.file), {
      methods: "post",
      path: `#${operation.name}.${textOf(given) || method.expr.name}`,
      handler: `${resolver.expr.name}.${method.expr.name}`,
      handledBy: method,
      guards: [...global, ...guardsIn(outer), ...guardsIn(annotations)],
    });
  }
}

/** NestJS's `GraphQLModule.forRoot({ path })`. */
function serveModules(site: Site, file: string): void {
  for (const call of callsIn(site.program.code(file))) {
    if (!isKind(call.callee, "member") || describe(call.callee.of) !== "GraphQLModule") continue;
    const [options = item(UNKNOWN)] = argumentsAt(site, call, topOf(site, file)).args;
    const isPlain = call.callee.key === "forRoot" && is(options.value, "thing") && !option(options, "useGlobalPrefix");
    serveAt({ ...site, file }, isPlain ? textOf(option(options, "path")) || "/graphql" : marked("endpoint"));
  }
}

/** Each field of `Query`, `Mutation` and `Subscription` is a route, as `POST /graphql#Query.book`. */
export const graphql: Framework = {
  name: "graphql",
  language: "javascript",
  packages: [
    "@apollo/server",
    "@as-integrations",
    "@graphql-tools/schema",
    "@nestjs/graphql",
    "apollo-server",
    "apollo-server-express",
    "express-graphql",
    "graphql-http",
    "graphql-yoga",
    "mercurius",
    "type-graphql",
  ],
  functions: {
    expressMiddleware: middleware,
    graphqlHTTP: middleware,
    startStandaloneServer: (call) => serveAt(call, "/"),
    createYoga: (call) => serveAt(call, textOf(option(call.args[0], "graphqlEndpoint")) || "/graphql"),
  },
  finish(site) {
    for (const file of scriptsWith(site, ["GraphQLModule"])) serveModules(site, file);
    for (const file of scriptsWith(site, OPERATIONS)) declareResolverMaps(site, file);
    const hasGlobalGuards = scriptsWith(site, ["APP_GUARD", "useGlobalGuards"]).length > 0;
    const global = hasGlobalGuards ? [marked("global guards")] : [];
    for (const subject of [...site.program.classes]) declareResolverClass(site, subject, global);
  },
};
