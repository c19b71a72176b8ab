import { groupBy } from "../../contracts/data.js";
import type { Program } from "../evaluate/values.js";
import { moduleOf } from "./spring-settings.js";

/** A servlet or a filter of a `web.xml`, with the paths that are mapped to it. */
export interface WebComponent {
  name: string;
  className: string;
  patterns: string[];
  /** Of a filter: the servlets that it is mapped to by name. */
  servlets: string[];
  line: number;
}

export interface SecurityConstraint {
  patterns: string[];
  methods: string[];
  omitted: string[];
  /** Undefined if anybody may pass, and empty if nobody may. */
  roles?: string[];
}

export interface WebXml {
  file: string;
  /** The folder of its module. */
  root: string;
  servlets: WebComponent[];
  filters: WebComponent[];
  constraints: SecurityConstraint[];
}

/** What each element of this name holds. None of those that are read here nests in itself. */
function contents(xml: string, tag: string): string[] {
  const [, ...opened] = xml.split(new RegExp(`<${tag}(?:\\s[^<>]{0,200})?>`));
  return opened.map((rest) => rest.split(`</${tag}>`, 1)[0]?.trim() ?? "");
}

function components(xml: string, kind: "servlet" | "filter"): WebComponent[] {
  const nameIn = (element: string): string => contents(element, `${kind}-name`)[0] ?? "";
  const mappings = groupBy(contents(xml, `${kind}-mapping`), nameIn);
  return contents(xml, kind).map((element) => {
    const own = mappings.get(nameIn(element)) ?? [];
    return {
      name: nameIn(element),
      className: contents(element, `${kind}-class`)[0] ?? contents(element, "jsp-file")[0] ?? nameIn(element),
      patterns: own.flatMap((mapping) => contents(mapping, "url-pattern")),
      servlets: own.flatMap((mapping) => contents(mapping, "servlet-name")),
      line: xml.slice(0, xml.indexOf(element)).split("\n").length,
    };
  });
}

function constraintsIn(xml: string): SecurityConstraint[] {
  return contents(xml, "security-constraint").flatMap((element) =>
    contents(element, "web-resource-collection").map((collection) => ({
      patterns: contents(collection, "url-pattern"),
      methods: contents(collection, "http-method"),
      omitted: contents(collection, "http-method-omission"),
      roles: element.includes("<auth-constraint") ? contents(element, "role-name") : undefined,
    })),
  );
}

/** Their line breaks stay, so that lines keep their numbers. */
function withoutComments(xml: string): string {
  return xml.replace(/<!--.*?(-->|$)/gs, (comment) => comment.replace(/[^\n]/g, ""));
}

export const isWebXml = (path: string): boolean => path.endsWith("WEB-INF/web.xml") && !path.includes("src/test/");

export function webXmlFiles(program: Program): WebXml[] {
  return program.paths.filter(isWebXml).map((file) => {
    const xml = withoutComments(program.text(file) ?? "");
    return {
      file,
      root: moduleOf(file).replace(/([^/]+\/)?WEB-INF\/web\.xml$/, ""),
      servlets: components(xml, "servlet"),
      filters: components(xml, "filter"),
      constraints: constraintsIn(xml),
    };
  });
}
