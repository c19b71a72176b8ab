import { posix } from "node:path";
import { valueAt } from "../../contracts/data.js";
import { argument, callOf, is, isMarked, item, marked, option, textOf } from "../evaluate/read.js";
import type { Framework, FrameworkCall, Router } from "../evaluate/values.js";
import { group, route, VERBS } from "../routes/declare.js";
import { arrayOf, mappingOf, type RouteDocument, readDocument, stringOf } from "../routes/documents.js";
import { fileEndingAs } from "../routes/scripts.js";
import { flask, imported, newApp } from "./flask.js";

function specificationOf({ program, file }: FrameworkCall, app: Router, name: string): RouteDocument | undefined {
  const folder = textOf(app.properties.fields.get("specification_dir")?.item);
  const found = fileEndingAs(program, posix.join(folder, name), file) ?? fileEndingAs(program, name, file);
  return found ? readDocument(program, found) : undefined;
}

function basePathOf(call: FrameworkCall, { data }: RouteDocument): string {
  const given = call.named.get("base_path");
  if (given) return textOf(given);
  const server = arrayOf(data.servers)[0];
  const url = stringOf(data.basePath) ?? stringOf(valueAt(server, ["url"])) ?? "";
  return url
    .replace(
      /\{\{\s*(.*?)\s*\}\}/g,
      (_, name: string) => textOf(option(call.named.get("arguments"), name)) || marked(name),
    )
    .replace(
      /\{(\w+)\}/g,
      (_, name: string) => stringOf(valueAt(server, ["variables", name, "default"])) ?? marked(name),
    )
    .replace(/^(\w+:)?\/\/[^/]*|\/$/g, "");
}

/** The dotted name of an operation's function: its `operationId`, or what a resolver makes of its path. */
function functionOf(call: FrameworkCall, operation: Record<string, unknown>, verb: string, path: string): string {
  const resolver = callOf(call.named.get("resolver")?.value);
  const root = textOf(resolver?.args[0]);
  const controller = stringOf(operation["x-openapi-router-controller"] ?? operation["x-swagger-router-controller"]);
  const id = stringOf(operation.operationId);
  if (id) return [controller ?? (resolver?.name === "RelativeResolver" ? root : ""), id].filter(Boolean).join(".");
  const resources = path.split("/").filter((part) => part && !part.startsWith("{"));
  const action = verb === "get" && resources.length > 0 && !/\}\/?$/.test(path) ? "search" : verb;
  if (resolver?.name?.startsWith("Method")) {
    const view = resources.join(".").replace(/(^|\.)(\w)/g, (_, __, first: string) => first.toUpperCase());
    return `${controller ?? root}.${view}View.${action}`;
  }
  return `${controller ?? [root, ...resources].join(".").replaceAll("-", "_")}.${action}`;
}

/** The entries of `security` are alternatives, so an empty one lets anybody in. */
function guardsOf(security: unknown): string[] {
  if (security === undefined) return [];
  const schemes = arrayOf(security).map((entry) => Object.keys(mappingOf(entry)).join(" and "));
  return schemes.length === 0 || schemes.includes("") ? ["auth=None"] : [`auth=${schemes.join(" or ")}`];
}

/** A path's operations, which a `$ref` may place in another file. */
function operationsAt(call: FrameworkCall, specification: RouteDocument, path: string): [RouteDocument, string[]] {
  const reference = stringOf(valueAt(specification.data, ["paths", path, "$ref"]));
  if (!reference) return [specification, ["paths", path]];
  const [file = "", pointer = ""] = reference.split("#");
  const other = file ? readDocument(call.program, posix.join(posix.dirname(specification.file), file)) : undefined;
  const keys = pointer.split("/").filter(Boolean);
  return [other ?? specification, keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"))];
}

function addApi(app: Router, call: FrameworkCall): void {
  const given = argument(call, 0, "specification");
  const name = textOf(given);
  const specification = specificationOf(call, app, name);
  if (!specification) {
    route(call, app, { methods: "any", path: `/${isMarked(name) ? name : marked(name)}`, handler: name });
    return;
  }
  const api = group(call, app, basePathOf(call, specification));
  for (const path of Object.keys(mappingOf(specification.data.paths)).filter((key) => key.startsWith("/"))) {
    const [document, keys] = operationsAt(call, specification, path);
    const operations = mappingOf(valueAt(document.data, keys));
    for (const verb of [...VERBS, "trace"].filter((candidate) => candidate in operations)) {
      const operation = mappingOf(operations[verb]);
      const dotted = functionOf(call, operation, verb, path);
      const handler = imported(call, dotted);
      route({ ...call, file: document.file, line: document.lineAt(...keys, verb) }, api, {
        methods: verb,
        path,
        handler: is(handler, "unknown") ? dotted : item(handler, { kind: "name", name: dotted }),
        guards: guardsOf(operation.security ?? specification.data.security),
      });
    }
  }
}

function newConnexionApp(call: FrameworkCall): Router {
  const app = newApp(call);
  app.properties.fields.set("specification_dir", { item: call.named.get("specification_dir") });
  return app;
}

/** An OpenAPI file binds paths to functions. The application underneath takes Flask's routes too. */
export const connexion: Framework = {
  name: "connexion",
  language: "python",
  packages: ["connexion"],
  joins: "trailing",
  functions: Object.fromEntries(
    ["App", "FlaskApp", "AsyncApp", "AioHttpApp", "ConnexionMiddleware"].map((name) => [name, newConnexionApp]),
  ),
  types: { FlaskApp: "app", AsyncApp: "app", App: "app" },
  aliases: ["app"],
  methods: { ...flask.methods, add_api: addApi },
};
