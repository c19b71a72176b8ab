// Whether a rule's conditions hold for one value.
import { homedir } from "node:os";
import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import picomatch from "picomatch";
import { escapeRegex } from "../contracts/text.js";
import type { Condition } from "./rules.js";

/**
 * A value that can be spelt in several ways. To let a call through, a test must hold for what the value `is`; to stop
 * it, one of its `aliases` is enough. So a deny rule about `rm *` stops `sudo rm x`, but an allow rule does not allow
 * it. Each `not` swaps the two ways of matching, so that doubt always counts against the call.
 */
export class Spellings {
  constructor(
    readonly kind: "path" | "command" | "url" | "text",
    readonly is: readonly string[],
    readonly aliases: readonly string[] = [],
    /** A path's absolute form, for patterns that are absolute, or a command's whole line, for exact ones. */
    readonly whole?: string,
  ) {}
}

type TextTest = "regex" | "glob" | "startsWith" | "contains" | "equals";
const TEXT_TESTS = ["regex", "glob", "startsWith", "contains"] as const;
/** A path, a glob or a regular expression that begins with a slash. */
const ABSOLUTE_PATTERN = /^\^?\\?\//;

/** `wary` is set for a deny or ask rule, for which an alias, or any one item of a list, is enough. */
export function holds(condition: Condition, value: unknown, wary: boolean): boolean {
  if (Array.isArray(value) && !Array.isArray(condition.equals)) {
    const each = (item: unknown): boolean => holds(condition, item, wary);
    return wary ? value.some(each) : value.length > 0 && value.every(each);
  }
  const subject = typeof value === "string" ? new Spellings("text", [value]) : value;
  const passes = (test: TextTest, operand: unknown): boolean =>
    subject instanceof Spellings
      ? typeof operand === "string" && anySpellingPasses(subject, test, operand, wary)
      : test === "equals" && isDeepStrictEqual(subject, operand);
  return (
    TEXT_TESTS.every((test) => condition[test] === undefined || passes(test, condition[test])) &&
    (condition.equals === undefined || passes("equals", condition.equals)) &&
    (condition.in?.some((operand) => passes("equals", operand)) ?? true) &&
    (condition.not === undefined || !holds(condition.not, value, !wary))
  );
}

function anySpellingPasses(
  { kind, is, aliases, whole }: Spellings,
  test: TextTest,
  written: string,
  wary: boolean,
): boolean {
  const isPathPattern = kind === "path" && test !== "regex" && test !== "contains";
  const operand = isPathPattern ? written.replace(/^\.\/(?=.)/, "").replace(/^~(?=\/)/, homedir) : written;
  const usesWhole = kind === "path" ? ABSOLUTE_PATTERN.test(operand) : test === "equals";
  const texts = [...is, ...(wary ? aliases : []), ...(whole !== undefined && usesWhole ? [whole] : [])];
  return texts.some((text) => {
    switch (test) {
      case "equals":
        return text === operand;
      case "contains":
        return text.includes(operand);
      case "startsWith":
        return text.startsWith(operand) && (wary || kind !== "url" || !extendsHost(operand, text));
      case "regex":
        return compiled("regex", operand).test(text);
      default:
        if (kind === "path")
          return pathGlobs(operand, wary, written.startsWith("./")).some((glob) => compiled(kind, glob).test(text));
        return compiled(kind === "url" && wary ? "command" : kind, operand).test(text);
    }
  });
}

/**
 * What a path's glob stands for. `private/` is a folder with all that it holds. In a rule that stops a call, as in
 * `.gitignore`, so is any folder that the glob matches, and a plain name matches at every depth unless it is `atTop`.
 */
function pathGlobs(glob: string, wary: boolean, atTop: boolean): string[] {
  const name = glob.replace(/(?<=.)\/+$/, "");
  const coversContents = wary || name !== glob;
  // `!src/**` may match a folder above files that it is meant to spare, so a negation never covers a folder's contents.
  if (!coversContents || glob.includes("!") || name === ".") return [glob];
  const isPlainName = /^[^/*?[{]+$/.test(name);
  const anchored = wary && !atTop && isPlainName ? `**/${name}` : name;
  return [name, anchored, `${anchored}/**`];
}

/** `https://example.com` is the start of `https://example.com.evil.test/`, but does not mean it. */
function extendsHost(prefix: string, url: string): boolean {
  return /^\w+:\/\/[^/]*\w$/.test(prefix) && !"/:".includes(url.charAt(prefix.length));
}

const patterns = new LRUCache<string, RegExp>({ max: 8192 });

/** In a path `*` stops at a slash. In a command it does not, and in a URL it does only within the host. */
export function compiled(kind: Spellings["kind"] | "regex", pattern: string): RegExp {
  const key = `${kind} ${pattern}`;
  const found = patterns.get(key) ?? compile(kind, pattern);
  patterns.set(key, found);
  return found;
}

function compile(kind: Spellings["kind"] | "regex", pattern: string): RegExp {
  if (kind === "regex") return new RegExp(pattern);
  if (kind === "path" || kind === "text") return new RegExp(picomatch.makeRe(pattern, { dot: true }).source, "s");
  const origin = (kind === "url" && /^[^/]*\/\/[^/]*(?=\/)/.exec(pattern)?.[0]) || "";
  const source = (part: string, star: string): string => part.split(/\*+/).map(escapeRegex).join(star);
  return new RegExp(`^${source(origin, "[^/]*")}${source(pattern.slice(origin.length), ".*")}$`, "s");
}

/** Whether a condition spells out this host, and does not just happen to cover it. */
export function spellsOut(condition: Condition, host: string): boolean {
  const texts = [...TEXT_TESTS.map((test) => condition[test]), condition.equals, ...(condition.in ?? [])];
  const whole = new RegExp(`(?<![\\w.-])${escapeRegex(host)}(?![\\w-]|\\.\\w)`, "i");
  return texts.some((text) => typeof text === "string" && whole.test(text.replaceAll("\\", "")));
}
