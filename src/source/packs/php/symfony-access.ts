import { valueAt } from "../../../contracts/data.js";
import { isMarked, marked } from "../../evaluate/read.js";
import type { Program } from "../../evaluate/values.js";
import { arrayOf, mappingOf, readDocument, stringOf } from "../../routes/documents.js";
import { allOf, coversMethod, firstGuard, type Truth } from "../../routes/rules.js";
import { methodsIn } from "./symfony-config.js";

const OPEN_ROLE = /^(PUBLIC_ACCESS|IS_AUTHENTICATED_ANONYMOUSLY)$/;
/** The patterns are the repository's, so one that could backtrack for long is not tried. */
const MAY_BACKTRACK = /\)[*+{]|([*+?{|].*){9}|([*+].*){3}/;
const MAX_PARAMETER_DEPTH = 5;

/** Fills `%name%` from the `parameters` of an application's configuration. */
export function parameterFiller(program: Program, root: string): (text: string) => string {
  const files = program.paths.filter(
    (path) => path.startsWith(`${root}config/`) && /(services|parameters)\.ya?ml$/.test(path),
  );
  const parameters = new Map(
    files.flatMap((file) => Object.entries(mappingOf(readDocument(program, file)?.data.parameters))),
  );
  const fill = (text: string, depth: number): string =>
    text.replace(/%([\w.():-]+)%/g, (_, name: string) => {
      const value = depth < MAX_PARAMETER_DEPTH ? stringOf(parameters.get(name)) : undefined;
      return value === undefined ? marked(name) : fill(value, depth + 1);
    });
  return (text) => fill(text, 0);
}

/** A leading `{_locale}` is tried as a locale too. */
function matches(pattern: string, path: string): Truth {
  if (isMarked(pattern) || isMarked(path) || MAY_BACKTRACK.test(pattern)) return undefined;
  try {
    return new RegExp(pattern).test(path.replace("{_locale}", "en"));
  } catch {
    return undefined;
  }
}

/** The first rule of `access_control` that matches a route, as a guard. */
export function accessControl(
  program: Program,
  root: string,
  fill: (text: string) => string,
): (method: string, path: string) => string[] {
  const files = program.paths.filter(
    (path) => path.startsWith(`${root}config/`) && /config\/(packages\/)?security\.ya?ml$/.test(path),
  );
  const rules = files
    .flatMap((file) => arrayOf(valueAt(readDocument(program, file)?.data, ["security", "access_control"])))
    .map(mappingOf);
  return (method, path) =>
    firstGuard(
      rules.map((rule) => {
        const roles = arrayOf(rule.roles ?? rule.role ?? rule.allow_if).map(String);
        const isOpen = roles.length === 0 || roles.some((role) => OPEN_ROLE.test(role));
        const surely = ["ip", "ips", "host", "port", "route", "request_matcher"].some((key) => key in rule)
          ? undefined
          : true;
        const applies = allOf([
          surely,
          coversMethod(methodsIn(rule.methods), method),
          matches(fill(stringOf(rule.path) ?? ""), path),
        ]);
        return [applies, `IsGranted("${isOpen ? "PUBLIC_ACCESS" : roles.join('", "')}")`];
      }),
    );
}
