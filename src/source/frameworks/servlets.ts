import { argument, is, itemsOf, textOf } from "../evaluate/read.js";
import type { Class, Framework, Router, Site } from "../evaluate/values.js";
import { annotationsOf, application, lineage, methodsIn, route } from "../routes/declare.js";
import { coversMethod, firstGuard } from "../routes/rules.js";
import { moduleOf } from "./spring-settings.js";
import { isWebXml, type SecurityConstraint, type WebXml, webXmlFiles } from "./web-xml.js";

/** Servlets that hand each request on to a framework whose routes are read. */
export const JAX_RS_SERVLET = /ServletContainer$|HttpServlet\w*Dispatcher$|CXF\w*Servlet$|\.core\.Application$/;
const SPRING_SERVLET = /\.DispatcherServlet$/;

export function javaClassesWith({ program }: Site, word: string): Class[] {
  const files = new Set(program.mentioning(word).filter((file) => file.endsWith(".java")));
  for (const file of files) program.module(file);
  return program.classes.filter(({ file }) => files.has(file));
}

/** How closely a `url-pattern` fits a path: exactly, by the longest prefix, by its ending, or as the default. 0 if not. */
function closeness(pattern: string, path: string): number {
  if (pattern === path) return Number.MAX_SAFE_INTEGER;
  if (pattern.endsWith("/*")) return `${path}/`.startsWith(pattern.slice(0, -1)) ? pattern.length + 2 : 0;
  if (pattern.startsWith("*.")) return path.endsWith(pattern.slice(1)) ? 2 : 0;
  return pattern === "/" ? 1 : 0;
}

const fits = (patterns: readonly string[], path: string): boolean =>
  patterns.some((pattern) => pattern !== "/" && closeness(pattern, path) > 0);

/** Only the constraints with the closest pattern apply. */
function constraintGuards(constraints: readonly SecurityConstraint[], method: string, path: string): string[] {
  const best = ({ patterns }: SecurityConstraint): number =>
    Math.max(0, ...patterns.map((own) => closeness(own, path)));
  const closest = Math.max(1, ...constraints.map(best));
  const applying = constraints.filter((own) => best(own) === closest && !own.omitted.includes(method));
  // A constraint that names no role lets anybody through, whatever the others say.
  if (applying.some(({ roles, methods }) => !roles && coversMethod(methods, method))) return [];
  return applying.flatMap(({ roles, methods, omitted }) => {
    const applies = omitted.length > 0 && method === "ANY" ? undefined : coversMethod(methods, method);
    return roles ? firstGuard([[applies, `auth-constraint(${roles.join(", ")})`]]) : [];
  });
}

function patternsOf(site: Site, subject: Class, annotation: string): string[] {
  const found = annotationsOf(site, subject).find(({ name }) => name === annotation);
  return itemsOf(found && argument(found, 0, "value", "urlPatterns")).map(textOf);
}

const simpleName = (className: string): string => className.replace(/.*\./, "");

/** Makes applications whose routes have the filters and constraints of the module that holds a file. */
export function webApplications(
  site: Site,
  descriptors: readonly WebXml[],
): (file: string, servlet?: string) => Router {
  const annotated = javaClassesWith(site, "WebFilter").map((filter) => ({
    root: moduleOf(filter.file).replace(/.*\.java$/, ""),
    name: filter.expr.name,
    patterns: patternsOf(site, filter, "WebFilter"),
  }));
  return (file, servlet = "") => {
    const own = descriptors.filter(({ root }) => file.startsWith(root));
    const app = application(site);
    const constraints = own.flatMap((descriptor) => descriptor.constraints);
    const filters = own.flatMap((descriptor) => descriptor.filters);
    app.guardsAt = (method, path) => {
      const listed = filters.filter(({ patterns, servlets }) => fits(patterns, path) || servlets.includes(servlet));
      const inCode = annotated.filter(({ root, patterns }) => file.startsWith(root) && fits(patterns, path));
      return [
        ...constraintGuards(constraints, method, path),
        ...listed.map(({ className }) => simpleName(className)),
        ...inCode.map(({ name }) => name),
      ];
    };
    return app;
  };
}

/** A route for each `doGet` and its like. A servlet with none, or with its own `service`, answers every method. */
function declareServlet(site: Site, app: Router, servlet: Class, patterns: readonly string[]): void {
  const owners = lineage(site, servlet).filter((owner) => is(owner, "class"));
  const methods = owners.flatMap(methodsIn);
  const guards = owners
    .flatMap((owner) => annotationsOf(site, owner))
    .flatMap(({ name, label }) => (name === "ServletSecurity" ? label : []));
  const named = (wanted: string) => methods.find(({ expr }) => expr.name === wanted);
  const verbs = ["Get", "Post", "Put", "Patch", "Delete", "Head", "Options"].filter((verb) => named(`do${verb}`));
  for (const path of patterns)
    for (const verb of verbs.length === 0 || named("service") ? ["any"] : verbs) {
      const method = named(verb === "any" ? "service" : `do${verb}`);
      const handler = [servlet.expr.name, method?.expr.name].filter(Boolean).join(".");
      route(site, app, { methods: verb, path, handler, handledBy: method ?? servlet, guards });
    }
}

export const servlets: Framework = {
  name: "servlet",
  language: "java",
  packages: ["javax.servlet.annotation", "jakarta.servlet.annotation"],
  selfStarting: true,
  detect: (paths) => paths.some(isWebXml),
  finish(site) {
    const descriptors = webXmlFiles(site.program);
    const applicationFor = webApplications(site, descriptors);
    for (const servlet of javaClassesWith(site, "WebServlet")) {
      const at = { ...site, file: servlet.file, line: servlet.expr.line };
      declareServlet(at, applicationFor(servlet.file), servlet, patternsOf(site, servlet, "WebServlet"));
    }
    for (const { file, servlets: listed } of descriptors)
      for (const { name, className, patterns, line } of listed) {
        if (JAX_RS_SERVLET.test(className) || SPRING_SERVLET.test(className)) continue;
        const [at, app] = [{ ...site, file, line }, applicationFor(file, name)];
        const servlet = site.program.import(className, `${file}.java`);
        if (is(servlet, "class")) declareServlet(at, app, servlet, patterns);
        else for (const path of patterns) route(at, app, { methods: "any", path, handler: className });
      }
  },
};
