import { argument, core, is, marked, textOf } from "../evaluate/read.js";
import type { Class, Closure, Framework, Router, Site } from "../evaluate/values.js";
import { type Annotation, annotationsOf, lineage, methodsIn, route } from "../routes/declare.js";
import { joinPath } from "../routes/table.js";
import { describe } from "../syntax/ir.js";
import { JAX_RS_SERVLET, javaClassesWith, webApplications } from "./servlets.js";
import { moduleOf, placeholderFiller } from "./spring-settings.js";
import { webXmlFiles } from "./web-xml.js";

const VERB = /^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)$/;
const GUARD = /Role|Permi|Deny|Auth|Secur(ed|e$)|Admin|Requires/;
/** Of these, a method's own stands in place of its class's. */
const STANDARD_GUARD = /^(RolesAllowed|PermitAll|DenyAll|Authenticated)$/;
const CONFIGURED_PATH = ["quarkus.rest.path", "quarkus.resteasy.path", "spring.jersey.application-path"];
const ROOT_PATH = ["quarkus.http.root-path", "server.servlet.context-path"];

/** A path of Spring placeholders, `/${key:}`, each of which is empty if its setting is absent. */
const placeholders = (keys: readonly string[]): string => keys.map((key) => `/\${${key}:}`).join("");

function pathIn(annotations: readonly Annotation[], wanted: string = "Path"): string | undefined {
  const found = annotations.find(({ name }) => name === wanted);
  return found && textOf(argument(found, 0, "value"));
}

function guardsOf(outer: readonly Annotation[], own: readonly Annotation[]): string[] {
  const overrides = own.some(({ name }) => STANDARD_GUARD.test(name));
  const kept = outer.filter(({ name }) => !(overrides && STANDARD_GUARD.test(name)));
  return [...kept, ...own].flatMap(({ name, label }) => (GUARD.test(name) ? label : []));
}

const ownersOf = (site: Site, resource: Class): Class[] =>
  lineage(site, resource).filter((owner) => is(owner, "class"));

/** `within` holds the resources whose locators led here. */
function declareResource(site: Site, app: Router, resource: Class, base: string, within: readonly Class[]): void {
  const owners = ownersOf(site, resource);
  const outer = owners.flatMap((owner) => annotationsOf(site, owner));
  const levels = owners.map(methodsIn);
  const isMapped = (method: Closure): boolean =>
    annotationsOf(site, method).some(({ name }) => name === "Path" || VERB.test(name));
  for (const [level, methods] of levels.entries())
    for (const method of methods.filter(isMapped)) {
      const overrides = levels
        .slice(0, level)
        .flat()
        .filter(({ expr }) => expr.name === method.expr.name);
      if (overrides.some(isMapped)) continue;
      const annotations = [...overrides, method].flatMap((version) => annotationsOf(site, version));
      const path = joinPath(base, pathIn(annotations) ?? "");
      const verbs = annotations.map(({ name }) => name).filter((name) => VERB.test(name));
      // A method with a path and no verb is a locator: it returns the resource that serves what lies below that path.
      const isLocator = verbs.length === 0;
      const returnType = method.expr.returns ?? null;
      const returned = isLocator ? core(site.program.evaluate(returnType, method)) : undefined;
      if (is(returned, "class") && !within.includes(returned)) {
        declareResource(site, app, returned, path, [...within, returned]);
        continue;
      }
      route({ ...site, file: method.file, line: method.expr.line }, app, {
        methods: isLocator ? "any" : verbs,
        path: isLocator ? joinPath(path, marked(describe(returnType))) : path.replace(/(.)\/$/, "$1"),
        handler: `${resource.expr.name}.${method.expr.name}`,
        handledBy: overrides[0] ?? method,
        guards: guardsOf(outer, annotations),
      });
    }
}

export const jaxRs: Framework = {
  name: "jax-rs",
  language: "java",
  packages: ["javax.ws.rs", "jakarta.ws.rs"],
  selfStarting: true,
  finish(site) {
    const { program } = site;
    const descriptors = webXmlFiles(program);
    const applicationFor = webApplications(site, descriptors);
    const fill = placeholderFiller(program);
    const annotated = javaClassesWith(site, "ApplicationPath").flatMap((subject) => {
      const path = pathIn(annotationsOf(site, subject), "ApplicationPath");
      return path === undefined ? [] : [{ root: moduleOf(subject.file), path }];
    });
    const mapped = descriptors.flatMap(({ root, servlets }) =>
      servlets.flatMap(({ className, patterns }) =>
        JAX_RS_SERVLET.test(className) ? patterns.map((path) => ({ root, path })) : [],
      ),
    );
    const isDropwizard = program.paths.some(
      (path) => /(pom\.xml|\.gradle(\.kts)?)$/.test(path) && /dropwizard-core/.test(program.text(path) ?? ""),
    );

    /** A resource in a library's module is served by the applications of the others. */
    const baseOf = (file: string): string => {
      const all = mapped.length ? mapped : annotated;
      const own = all.filter(({ root }) => file.startsWith(root));
      const paths = [...new Set((own.length ? own : all).map(({ path }) => path.replace(/\/?\*$/, "")))];
      if (paths.length > 1 || isDropwizard) return marked("application path");
      const base = `${fill(placeholders(ROOT_PATH), file)}/${paths[0] ?? fill(placeholders(CONFIGURED_PATH), file)}`;
      return base.replace(/\/+/g, "/");
    };

    const withPath = javaClassesWith(site, "Path");
    // A class may have all its annotations from an interface.
    const heirs = withPath.filter(({ expr }) => expr.abstract).flatMap(({ expr }) => javaClassesWith(site, expr.name));
    for (const resource of new Set([...withPath, ...heirs])) {
      const path = pathIn(ownersOf(site, resource).flatMap((owner) => annotationsOf(site, owner)));
      if (path === undefined || resource.expr.abstract) continue;
      declareResource(site, applicationFor(resource.file), resource, joinPath(baseOf(resource.file), path), [resource]);
    }
  },
};
