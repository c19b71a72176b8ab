import { argument, is, itemsOf, textOf } from "../evaluate/read.js";
import type { Class, Closure, Framework, Router, Site } from "../evaluate/values.js";
import {
  type Annotation,
  annotationsOf,
  application,
  lineage,
  methodsIn,
  methodsOf,
  route,
} from "../routes/declare.js";
import { joinPath } from "../routes/table.js";
import { describe } from "../syntax/ir.js";
import { declareFunctional } from "./spring-functional.js";
import { pathPrefixes } from "./spring-prefixes.js";
import { readSecurity } from "./spring-security.js";
import { placeholderFiller } from "./spring-settings.js";

const MAPPING = /^(Get|Post|Put|Patch|Delete|Request)(?:Mapping|Exchange)$/;
const CONTROLLER = /^(Rest|RepositoryRest|BasePathAware)?Controller$/;
const DESCRIPTIVE =
  /^(Override|Deprecated|SuppressWarnings|Response(Body|Status)|Api\w*|Operation\w*|Tags?|Parameters?|Hidden|Schema|Transactional|Validated|Component|Slf4j|Log\w*|\w*ArgsConstructor|Timed|Generated|Conditional\w*|Profile|JsonView|Nullable)$/;
const BASE_PATH = ["server.servlet.context-path", "spring.mvc.servlet.path", "spring.webflux.base-path"]
  .map((key) => `\${${key}:}`)
  .join("");

/** With the annotations on annotations that the repository declares, as Spring reads them. */
function allAnnotations(site: Site, subject: Class | Closure): Annotation[] {
  return annotationsOf(site, subject).flatMap((found) => {
    const meta = is(found.type, "class")
      ? annotationsOf(site, found.type).filter(({ name }) => MAPPING.test(name) || CONTROLLER.test(name))
      : [];
    const own = (inner: Annotation): Annotation =>
      pathsIn(found).some(Boolean)
        ? { ...found, name: inner.name, named: new Map([...inner.named, ...found.named]) }
        : { ...inner, line: found.line };
    return meta.length ? meta.map(own) : [found];
  });
}

const mappingIn = (annotations: Annotation[]): Annotation | undefined =>
  annotations.find(({ name }) => MAPPING.test(name));
const guardsIn = (annotations: Annotation[]): string[] =>
  annotations
    .filter(({ name }) => ![MAPPING, CONTROLLER, DESCRIPTIVE].some((kind) => kind.test(name)))
    .map(({ label }) => label);

function pathsIn(mapping: Annotation | undefined): string[] {
  const paths = itemsOf(mapping && argument(mapping, 0, "value", "path")).map(textOf);
  return paths.length ? paths : [""];
}

function verbsIn(mapping: Annotation | undefined): string[] {
  const verb = MAPPING.exec(mapping?.name ?? "")?.[1];
  return verb && verb !== "Request" ? [verb] : methodsOf(mapping?.named.get("method"));
}

/** What the application's configuration says of one controller. */
interface Configured {
  fill(path: string): string;
  prefix: string;
}

/** Mappings are inherited from base classes and interfaces, and the nearest one counts. */
function declareController(site: Site, app: Router, controller: Class, { fill, prefix }: Configured): void {
  const owners = lineage(site, controller).filter((owner) => is(owner, "class"));
  const outer = owners.flatMap((owner) => allAnnotations(site, owner));
  const methods = owners.map(methodsIn);
  const mappedBelow = new Set<string | undefined>();
  for (const [level, declared] of methods.entries()) {
    const mapped = declared.filter(
      (method) => !mappedBelow.has(method.expr.name) && mappingIn(allAnnotations(site, method)),
    );
    for (const method of mapped) {
      mappedBelow.add(method.expr.name);
      const overrides = methods
        .slice(0, level)
        .flat()
        .filter((other) => other.expr.name === method.expr.name);
      const annotations = [...overrides, method].flatMap((subject) => allAnnotations(site, subject));
      const mapping = mappingIn(annotations);
      const verbs = [...verbsIn(mappingIn(outer)), ...verbsIn(mapping)];
      const bases = pathsIn(mappingIn(outer)).map((base) => joinPath(prefix, fill(base), "trailing"));
      for (const path of bases.flatMap((base) => pathsIn(mapping).map((own) => joinPath(base, fill(own), "trailing"))))
        route({ ...site, file: method.file, line: mapping?.line ?? 1 }, app, {
          methods: verbs.length ? verbs : "any",
          path,
          handler: `${controller.expr.name}.${method.expr.name}`,
          handledBy: overrides[0] ?? method,
          guards: [...guardsIn(outer), ...guardsIn(annotations)],
        });
    }
  }
}

export const spring: Framework = {
  name: "spring",
  language: "java",
  packages: [
    "org.springframework.web.bind.annotation",
    "org.springframework.stereotype.Controller",
    "org.springframework.security.config",
    "org.springframework.web.servlet.config",
    "org.springframework.web.reactive.config",
    "org.springframework.web.servlet.function",
    "org.springframework.web.reactive.function.server",
  ],
  joins: "trailing",
  finish(site) {
    const filler = placeholderFiller(site.program);
    const security = readSecurity(site, filler);
    const prefixOf = pathPrefixes(site);
    for (const subject of site.program.classes) {
      const fill = (text: string): string => filler(text, subject.file);
      const app = (): Router => {
        const made = application(site, fill(BASE_PATH).replace(/\/+/g, "/"));
        made.guardsAt = (method, path) => security(subject.file, method, path);
        return made;
      };
      for (const method of methodsIn(subject))
        if (describe(method.expr.returns ?? null) === "RouterFunction")
          declareFunctional({ ...site, file: subject.file }, app(), method);
      if (subject.expr.abstract) continue;
      const annotations = lineage(site, subject).flatMap((owner) =>
        is(owner, "class") ? allAnnotations(site, owner) : [],
      );
      if (!annotations.some(({ name }) => CONTROLLER.test(name))) continue;
      const written = annotationsOf(site, subject);
      const names = [...written, ...annotations].map(({ name }) => name);
      const prefix = fill(prefixOf({ controller: subject, annotations: names }));
      declareController(site, app(), subject, { fill, prefix });
    }
  },
};
