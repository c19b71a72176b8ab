import { posix } from "node:path";
import { valueAt } from "../../../contracts/data.js";
import { core, entriesOf, is, item, itemsOf, nameOf, textOf } from "../../evaluate/read.js";
import type { Call, Site, Thing, ValueWithExpr } from "../../evaluate/values.js";
import { arrayOf, mappingOf, readDocument, stringOf } from "../../routes/documents.js";
import { builder, runBlock, topOf } from "../../routes/scripts.js";
import { isKind } from "../../syntax/ir.js";

/** An entry of a routing file: a route with its paths, or an import with its prefixes. */
export interface RoutingEntry {
  file: string;
  line: number;
  /** One for each locale. */
  paths: string[];
  resource?: string;
  excluded?: string[];
  /** `Class::method`, with the class's full name. */
  controller?: string;
  methods: string[];
  /** Of an import: that `/` below its prefix is the prefix alone. */
  bareRoot?: boolean;
}

const stringsIn = (value: unknown): string[] =>
  typeof value === "string" ? [value] : Object.values(mappingOf(value)).map(String);
export const methodsIn = (value: unknown): string[] =>
  arrayOf(value)
    .flatMap((listed) => String(listed).split(/[|,\s]+/))
    .filter(Boolean);

function yamlEntries({ program }: Site, file: string): RoutingEntry[] {
  const document = readDocument(program, file);
  const read = (entries: unknown, keys: string[]): RoutingEntry[] =>
    Object.entries(mappingOf(entries)).flatMap(([name, value]): RoutingEntry[] => {
      if (name.startsWith("when@")) return name === "when@test" ? [] : read(value, [name]);
      const entry = mappingOf(value);
      const resource = stringOf(entry.resource) ?? stringOf(valueAt(entry, ["resource", "path"]));
      const paths = stringsIn(resource ? (entry.prefix ?? "") : entry.path);
      const controller = stringOf(entry.controller) ?? stringOf(valueAt(entry, ["defaults", "_controller"]));
      const line = document?.lineAt(...keys, name) ?? 1;
      const excluded = arrayOf(entry.exclude).map(String);
      return [
        {
          file,
          line,
          paths,
          resource,
          excluded,
          controller,
          methods: methodsIn(entry.methods),
          bareRoot: entry.trailing_slash_on_root === false,
        },
      ];
    });
  return read(document?.data, []);
}

function xmlEntries({ program }: Site, file: string): RoutingEntry[] {
  const text = (program.text(file) ?? "").replace(/<!--.*?-->/gs, (comment) => comment.replace(/[^\n]/g, ""));
  return [...text.matchAll(/<(route|import)\s([^<>]*)>(?:\s*<default key="_controller">([^<]*))?/g)].map(
    ({ 1: tag, 2: inside = "", 3: fallback, index }) => {
      const attributes = new Map([...inside.matchAll(/([\w-]+)="([^"]*)"/g)].map(([, key, value]) => [key, value]));
      return {
        file,
        line: text.slice(0, index).split("\n").length,
        paths: [attributes.get(tag === "route" ? "path" : "prefix") ?? ""],
        resource: attributes.get("resource"),
        controller: attributes.get("controller") ?? fallback,
        methods: methodsIn(attributes.get("methods")),
      };
    },
  );
}

/** A path, or one for each locale. */
export function pathsIn(given: ValueWithExpr | undefined): string[] {
  return is(given?.value, "thing") ? entriesOf(given.value).map(([, path]) => textOf(path)) : [textOf(given)];
}

/** A class of the repository is named by its file, as `src/A.php#A`. */
function controllerName(given: ValueWithExpr | undefined): string {
  const [owner, method] = itemsOf(given);
  const subject = owner && core(owner.value);
  const name = is(subject, "class") ? `${subject.file}#${subject.expr.name}` : (nameOf(subject) ?? textOf(owner));
  return method ? `${name}::${textOf(method)}` : name;
}

/** Runs a function that takes a `RoutingConfigurator`. */
export function configuredEntries(site: Site, configure: ValueWithExpr | undefined): RoutingEntry[] {
  const entries: RoutingEntry[] = [];
  const prefixed: [own: RoutingEntry[], prefix: ValueWithExpr | undefined][] = [];
  const configurator = (members: RoutingEntry[]): Thing => {
    const begin = ({ file, line }: Call, own: Partial<RoutingEntry>): Thing => {
      const entry: RoutingEntry = { file, line, paths: [""], methods: [], ...own };
      entries.push(entry);
      members.push(entry);
      return builder({
        add,
        controller: ({ args }) => void Object.assign(entry, { controller: controllerName(args[0]) }),
        methods: ({ args }) => void Object.assign(entry, { methods: itemsOf(...args).map(textOf) }),
        prefix: ({ args }) =>
          void Object.assign(entry, { paths: pathsIn(args[0]), bareRoot: nameOf(args[1]?.value) === "false" }),
      });
    };
    const add = (call: Call): Thing => begin(call, { paths: pathsIn(call.args[1]) });
    return builder({
      add,
      import: (call) =>
        begin(call, {
          resource: textOf(
            is(call.args[0]?.value, "thing") ? call.program.member(call.args[0].value, "path") : call.args[0],
          ),
        }),
      collection: () => configurator([]),
      prefix: ({ args }) => void prefixed.push([members, args[0]]),
    });
  };
  runBlock(site, configure, [configurator([])]);
  for (const [members, prefix] of prefixed)
    for (const entry of members)
      entry.paths = pathsIn(prefix).flatMap((start) => entry.paths.map((path) => posix.join(start, path)));
  return entries;
}

/** The entries of a routing file in YAML, XML or PHP. */
export function routingEntries(site: Site, file: string): RoutingEntry[] {
  if (/\.ya?ml$/.test(file)) return yamlEntries(site, file);
  if (file.endsWith(".xml")) return xmlEntries(site, file);
  const code = site.program.code(file);
  const result = isKind(code, "block") ? code.body.find((statement) => isKind(statement, "return")) : undefined;
  return result ? configuredEntries(site, item(site.program.evaluate(result.value, topOf(site, file)))) : [];
}
