import { argument, core, entriesOf, is, item, marked, routerOf, textOf, UNKNOWN } from "../../evaluate/read.js";
import type {
  Closure,
  Framework,
  FrameworkCall,
  Method,
  Program,
  Router,
  Site,
  Value,
  ValueWithExpr,
} from "../../evaluate/values.js";
import { nearest } from "../../imports/tree.js";
import {
  annotationsOf,
  application,
  forVerbs,
  group,
  labels,
  methodsIn,
  methodsOf,
  route,
  router,
  use,
} from "../../routes/declare.js";
import { argumentsAt, runBlock, topOf } from "../../routes/scripts.js";
import { calleeName, callsIn, nodesIn } from "../../routes/written.js";
import { type CallExpr, describe, type Expr, isKind } from "../../syntax/ir.js";
import {
  type ControllerConventions,
  type ConventionalRoute,
  declareControllers,
  guardsIn,
} from "./aspnet-controllers.js";
import { EXTENDS } from "./declarations.js";

const VERBS = ["Get", "Post", "Put", "Patch", "Delete"];
const MAPS_A_ROUTE = [...VERBS, "Methods"].map((verb) => `Map${verb}`);
const STARTS = ["WebApplication", "UseEndpoints", "UseMvc", "UseMvcWithDefaultRoute"];
/** These serve routes that are declared in a package or in another form. */
const MAPS_ELSEWHERE =
  /^Map(RazorPages|RazorComponents|IdentityApi|GrpcService|GraphQL|ReverseProxy|Forwarder|BlazorHub)$/;
const DEFAULT_PATTERN = "{controller=Home}/{action=Index}/{id?}";
const FALLBACK = "FallbackPolicy";

/** What has been seen of the start-up code. */
interface Startup {
  /** Where `MapControllers` was called, and the conventional routes, with the file of each. */
  controllers: { file: string; target: Router }[];
  conventional: (ConventionalRoute & { file: string })[];
  /** The places of the `MapGet`s and their like that have run. */
  mapped: Set<string>;
}

const startups = new WeakMap<Program, Startup>();

function startupOf({ program }: Site): Startup {
  const known = startups.get(program) ?? { controllers: [], conventional: [], mapped: new Set<string>() };
  startups.set(program, known);
  return known;
}

const csharpFiles = ({ program }: Site, words: readonly string[]): string[] =>
  [...new Set(words.flatMap((word) => program.mentioning(word)))].filter((file) => file.endsWith(".cs"));

/** The folder of the innermost project that holds a file. */
function projectOf({ program }: Site, file: string): string {
  const folders = program.paths.flatMap((path) => (path.endsWith(".csproj") ? path.replace(/[^/]+$/, "") : []));
  return folders.filter((folder) => file.startsWith(folder)).sort((a, b) => b.length - a.length)[0] ?? "";
}

/** Each endpoint is a group of its own, so that `RequireAuthorization` works alike on both. */
function endpoint(
  self: Router,
  call: FrameworkCall,
  methods: string[],
  handler: ValueWithExpr | undefined,
  path: string = textOf(argument(call, 0, "pattern")),
): Router {
  const own = group(call, self);
  const subject = core(handler?.value ?? UNKNOWN);
  startupOf(call).mapped.add(`${call.file}:${call.line}`);
  route(call, own, {
    methods,
    path,
    handler,
    guards: is(subject, "closure") ? guardsIn(annotationsOf(call, subject)) : [],
  });
  return own;
}

const guarding =
  (name: string): Method =>
  (self, call) =>
    use(call, self, [call.args.length ? `${name}(${labels(...call.args).join(", ")})` : name], { always: true });

function conventional(
  self: Router,
  call: FrameworkCall,
  pattern: string,
  defaults?: ValueWithExpr,
  area?: ValueWithExpr,
): Router {
  const target = group(call, self);
  const values = new Map(entriesOf(defaults?.value).map(([key, value]) => [key.toLowerCase(), textOf(value)]));
  if (area) values.set("area", textOf(area));
  startupOf(call).conventional.push({ file: call.file, pattern, defaults: values, target });
  startupOf(call).controllers.push({ file: call.file, target });
  return target;
}

const mapRoute: Method = (self, call) =>
  conventional(self, call, textOf(argument(call, 1, "pattern", "template")), argument(call, 2, "defaults"));
const mapDefault: Method = (self, call) => conventional(self, call, DEFAULT_PATTERN);
const withEndpoints: Method = (self, call) => void runBlock(call, call.args.at(-1), [self]);

/** A function that is given to `Map` is an endpoint, unless it builds a pipeline of its own. */
const map: Method = (self, call) => {
  const body = call.args[1]?.value;
  const isBranch =
    is(body, "closure") &&
    callsIn(body.expr.body).some((inner) => /^(Use[A-Z]\w*|Run|Map\w*)$/.test(calleeName(inner)));
  if (!isBranch) return endpoint(self, call, ["any"], call.args[1]);
  runBlock(call, call.args[1], [group(call, self, textOf(call.args[0]))]);
};

/** The repository's extension method of this name, if it has one. */
function extensionNamed(call: FrameworkCall, name: string): Closure | undefined {
  const isExtension = (expr: Expr): boolean =>
    isKind(expr, "function") &&
    expr.name === name &&
    (expr.parameters[0]?.annotations ?? []).some((own) => describe(own) === EXTENDS);
  const extenders = new Set(csharpFiles(call, [EXTENDS]));
  const files = csharpFiles(call, [name]).filter(
    (file) => extenders.has(file) && nodesIn(call.program.code(file)).some(isExtension),
  );
  const file = nearest(files, call.file, String);
  if (!file) return undefined;
  call.program.module(file);
  const overloads = call.program.classes
    .filter((owner) => owner.file === file)
    .flatMap(methodsIn)
    .filter(({ expr }) => isExtension(expr));
  return overloads.find(({ expr }) => expr.parameters.length === call.args.length + 1) ?? overloads[0];
}

/** Most other methods describe an endpoint, and return it. */
function otherMethod(self: Router, name: string, call: FrameworkCall): Value {
  const extension = extensionNamed(call, name);
  const result = extension && call.program.invoke(extension, { ...call, args: [item(self), ...call.args] });
  if (!extension && MAPS_ELSEWHERE.test(name)) return endpoint(self, call, ["any"], undefined, `/${marked(name)}`);
  if (!extension && /^Require(?!Host|Cors|RateLimiting)/.test(name)) guarding(name)(self, call);
  return routerOf(result) ?? self;
}

/** Runs the programs, then the methods with routes that none of them was seen to call. */
function runStartup(site: Site): void {
  const { program } = site;
  const { mapped } = startupOf(site);
  const words = [...STARTS, ...MAPS_A_ROUTE];
  const files = csharpFiles(site, words);
  for (const file of files) program.module(file);
  const methods = program.classes.filter(({ file }) => files.includes(file)).flatMap(methodsIn);
  const unmapped = (file: string, code: Expr): CallExpr[] =>
    callsIn(code).filter(
      (call) => MAPS_A_ROUTE.includes(calleeName(call)) && call.args.length > 1 && !mapped.has(`${file}:${call.line}`),
    );
  const starts = ({ expr }: Closure): boolean => /^(Main|Configure)$/.test(expr.name ?? "");
  for (const method of methods.filter(starts)) {
    const { file, expr } = method;
    const takesApp = expr.name === "Configure" && describe(expr.parameters[0]?.type ?? null) === "IApplicationBuilder";
    runBlock(site, item(method), takesApp ? [newApp({ ...site, file })] : []);
  }
  for (const method of methods) if (unmapped(method.file, method.expr).length > 0) runBlock(site, item(method));
  for (const file of files)
    for (const written of unmapped(file, program.code(file))) {
      const call = { ...site, file, line: written.line, ...argumentsAt(site, written, topOf(site, file)) };
      site.framework.methods?.[calleeName(written)]?.(router(site), call);
    }
}

/** Settings that apply to a whole project are read as they are written. A library takes those of every program. */
function conventionsOf(site: Site, project: string): ControllerConventions {
  const { controllers, conventional: patterns } = startupOf(site);
  const inProject = (file: string): boolean => projectOf(site, file) === project;
  const isProgram = csharpFiles(site, STARTS).some(inProject);
  const near = <T extends { file: string }>(all: T[]): T[] => all.filter(({ file }) => !isProgram || inProject(file));
  const mentions = (word: string): boolean => csharpFiles(site, [word]).some((file) => !isProgram || inProject(file));
  const target = near(controllers)[0]?.target ?? withFallbackPolicy(site, application(site), project);
  if (mentions("AuthorizeFilter"))
    for (const own of [target, ...near(patterns).map((found) => found.target)])
      use(site, own, ["AuthorizeFilter"], { always: true });
  return {
    target,
    conventional: near(patterns),
    rewritesTokens: mentions("RouteTokenTransformerConvention"),
    // The setting is true by default, so code names it only to switch it off.
    keepsAsyncSuffix: mentions("SuppressAsyncSuffixInActionNames"),
    prefix: mentions("CombineAttributeRouteModel") ? marked("route convention") : "",
  };
}

function withFallbackPolicy(site: Site, app: Router, project: string): Router {
  const setsIt = (node: Expr): boolean => {
    if (isKind(node, "set")) return describe(node.target).endsWith(FALLBACK) && describe(node.value) !== "null";
    return isKind(node, "call") && /^(Set|Add)FallbackPolicy$/.test(calleeName(node));
  };
  const files = csharpFiles(site, [FALLBACK, "SetFallbackPolicy", "AddFallbackPolicy"]).filter((file) =>
    nodesIn(site.program.code(file)).some(setsIt),
  );
  const programs = new Set(csharpFiles(site, STARTS).map((file) => projectOf(site, file)));
  if (files.some((file) => projectOf(site, file) === project)) use(site, app, [FALLBACK], { always: true });
  // A library sets it, and which programs call that library is not known.
  else if (files.some((file) => !programs.has(projectOf(site, file))))
    use(site, app, [programs.size > 1 ? marked(FALLBACK) : FALLBACK], { always: true });
  return app;
}

const newApp = (site: Site): Router => withFallbackPolicy(site, application(site), projectOf(site, site.file));

export const aspnet: Framework = {
  name: "aspnetcore",
  language: "csharp",
  packages: [
    "Microsoft.AspNetCore",
    "WebApplication",
    "IApplicationBuilder",
    "IEndpointRouteBuilder",
    "RouteGroupBuilder",
    "ApiControllerAttribute",
    "ControllerBase",
  ],
  selfStarting: true,
  // The builder is the application from the start, so that the repository's extension methods on it are followed.
  functions: { CreateBuilder: newApp, CreateSlimBuilder: newApp, Create: newApp },
  types: {
    WebApplication: "app",
    IApplicationBuilder: "app",
    IEndpointRouteBuilder: "router",
    RouteGroupBuilder: "router",
  },
  methods: {
    ...Object.fromEntries(
      VERBS.map((verb): [string, Method] => [
        `Map${verb}`,
        (self, call) => endpoint(self, call, [verb], argument(call, 1, "handler")),
      ]),
    ),
    ...forVerbs(
      ["MapHub", "MapHealthChecks"],
      (name) => (self, call) => endpoint(self, call, ["any"], item(UNKNOWN, { kind: "name", name })),
    ),
    ...forVerbs(["RequireAuthorization", "AllowAnonymous", "AddEndpointFilter"], guarding),
    ...forVerbs(["UseEndpoints", "UseMvc"], () => withEndpoints),
    MapMethods: (self, call) => endpoint(self, call, methodsOf(call.args[1]), call.args[2]),
    MapGroup: (self, call) => group(call, self, textOf(call.args[0])),
    Map: map,
    MapControllers: (self, call) => {
      const target = group(call, self);
      startupOf(call).controllers.unshift({ file: call.file, target });
      return target;
    },
    MapControllerRoute: mapRoute,
    MapRoute: mapRoute,
    MapDefaultControllerRoute: mapDefault,
    UseMvcWithDefaultRoute: mapDefault,
    MapAreaControllerRoute: (self, call) =>
      conventional(
        self,
        call,
        textOf(argument(call, 2, "pattern")),
        argument(call, 3, "defaults"),
        argument(call, 1, "areaName"),
      ),
    UsePathBase: (self, call) => {
      // It is optional in a request, so a base that is not known takes nothing from the paths without it.
      if (typeof call.args[0]?.value === "string") self.prefix = call.args[0].value;
    },
  },
  otherMethod,
  /** `AllowAnonymous` wins wherever it stands, and the fallback policy is for endpoints that say nothing. */
  guardsInForce(guards) {
    const opening = guards.filter((guard) => guard.startsWith("AllowAnonymous"));
    const saysSomething = guards.some((guard) => /Authoriz|^AllowAnonymous/.test(guard));
    return [
      ...guards.filter((guard) => !opening.includes(guard) && !(saysSomething && guard.includes(FALLBACK))),
      ...opening,
    ];
  },
  finish(site) {
    runStartup(site);
    const conventions = new Map<string, ControllerConventions>();
    declareControllers(site, (file) => {
      const project = projectOf(site, file);
      const known = conventions.get(project) ?? conventionsOf(site, project);
      conventions.set(project, known);
      return known;
    });
  },
};
