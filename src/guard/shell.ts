// Reads a bash line without running it. What a program does with its arguments is beyond any parser.
import { posix } from "node:path";
import { parse } from "unbash";

/** Linux takes 128 KiB in one argument. */
const MAX_LINE_BYTES = 100 * 1024;
const MAX_INNER_LINES = 32;
const MAX_NESTING = 128;
const TOO_LONG = { problem: "it is longer than 100 KiB", pastLimit: true };
const TOO_DEEP = { problem: "it is nested too deeply", pastLimit: true };

export interface ShellCommand {
  /** As it was written, without its redirections. */
  source: string;
  /** Its assignments, name and arguments, without their quotes. Expansions stay as they were written. */
  words: string[];
  /** The functions in whose bodies it stands, and whether it runs beside another command there. */
  within: readonly string[];
  concurrent: boolean;
}

export interface ShellRedirect {
  source: string;
  target: string;
  writes: boolean;
  /** The target holds an expansion, so only the shell knows the file. */
  computed: boolean;
}

export interface ShellLine {
  /** Every command, those in substitutions, and constructs that can evaluate text as code. */
  commands: ShellCommand[];
  /** Redirections from and to files. Descriptors, here-documents and `/dev/null` are left out. */
  redirects: ShellRedirect[];
  /** Why the line could not be read whole. */
  problem?: string;
  /** The problem is its size, not its syntax, so bash might well run it. */
  pastLimit?: boolean;
}

/** A node of unbash's tree in its JSON form, which is the only one that shows the inside of substitutions. */
interface Node {
  type?: string;
  pos: number;
  end: number;
  text?: string;
  source?: string;
  value?: unknown;
  name?: Node | string;
  prefix?: unknown;
  suffix?: Node[];
  parts?: Node[];
  index?: Node;
  operator?: string;
  operation?: Node;
  target?: Node;
  script?: Node;
  background?: boolean;
  commands?: Node[];
  errors?: { message: string }[];
}

type Place = Pick<ShellCommand, "within" | "concurrent"> & { text: string };

const QUOTING = new Set(["Literal", "SingleQuoted", "DoubleQuoted", "AnsiCQuoted"]);
const NOT_A_FILE = /^\/dev\/(null|stdin|stdout|stderr)$/;

export function parseShell(text: string): ShellLine {
  const line: ShellLine = { commands: [], redirects: [] };
  if (Buffer.byteLength(text) > MAX_LINE_BYTES) return { ...line, ...TOO_LONG };
  if (nestsTooDeeply(text)) return { ...line, ...TOO_DEEP };
  try {
    walk(JSON.parse(JSON.stringify(parse(text))), { text, within: [], concurrent: false }, line);
  } catch {
    return { ...line, ...TOO_DEEP };
  }
  return { ...line, pastLimit: /nesting depth/.test(line.problem ?? "") };
}

/** The parser's time grows with the square of the nesting, so that is measured first, roughly. */
function nestsTooDeeply(text: string): boolean {
  let depth = 0;
  for (const [bracket] of text.matchAll(/[()]|\$\{|\}/g)) {
    depth = ")}".includes(bracket) ? Math.max(0, depth - 1) : depth + 1;
    if (depth > MAX_NESTING) return true;
  }
  return false;
}

function walk(node: Node, outer: Place, line: ShellLine): void {
  const place = placeIn(node, outer);
  const source = (part: Node): string => place.text.slice(part.pos, part.end);
  const add = (written: string, words: string[]): void => {
    line.commands.push({ source: written, words, within: place.within, concurrent: place.concurrent });
  };
  line.problem ??= node.errors?.[0]?.message;
  if (/(CommandExpansion|ProcessSubstitution)$/.test(node.type ?? "") && !node.script)
    line.problem ??= "a substitution cannot be read";
  if (node.type === "Command") {
    const parts = [...(node.prefix as Node[]), node.name as Node | undefined, ...(node.suffix ?? [])];
    const words = parts.filter((part): part is Node => part?.type === "Word" || part?.type === "Assignment");
    if (words.length > 0) add(words.map(source).join(" "), words.map(unquoted));
  } else if (node.type === "Redirect") {
    const redirect = redirectOf(node, source(node));
    if (redirect) line.redirects.push(redirect);
  } else if (node.type === "For" || node.type === "Select") {
    // A loop's variable is an assignment, and those in capitals, such as PATH, change what later commands do.
    const name = unquoted(node.name as Node);
    if (/^[A-Z_][A-Z_\d]+$/.test(name)) add(`${name}=`, [`${name}=`]);
  } else if (evaluatesText(node, source)) add(source(node), [source(node)]);
  for (const child of Object.values(node).flat()) if (child && typeof child === "object") walk(child, place, line);
}

function placeIn(node: Node, outer: Place): Place {
  if (node.type === "Script" && node.source !== undefined) return { ...outer, text: node.source };
  if (node.type === "Function")
    return { ...outer, within: [...outer.within, unquoted(node.name as Node)], concurrent: false };
  const forks = node.background || (node.type === "Pipeline" && (node.commands?.length ?? 0) > 1);
  return forks ? { ...outer, concurrent: true } : outer;
}

function unquoted(word: Node): string {
  if (word.type !== "Assignment") return String(word.value);
  const value = word.value as Node;
  return value.type === "Word" && !word.index ? `${word.name}=${value.value}` : String(word.text);
}

/** Arithmetic, subscripts and some expansions run a substitution that they find inside a quoted string or a variable. */
function evaluatesText(node: Node, source: (node: Node) => string): boolean {
  switch (node.type) {
    case "TestCommand":
    case "ArithmeticCommand":
    case "ArithmeticFor":
    case "FileDescriptorVariable":
      return true;
    case "ArithmeticExpansion":
      return /[^\d\s()+\-*/%]/.test(source(node).slice(1));
    case "ParameterExpansion":
      return node.prefix === "!" || node.index !== undefined || /^(:?=|:|@)$/.test(node.operation?.operator ?? "");
    default:
      return false;
  }
}

function redirectOf({ operator = "", target }: Node, source: string): ShellRedirect | undefined {
  if (!target || target.parts?.[0]?.type === "ProcessSubstitution") return undefined;
  const name = unquoted(target);
  if (NOT_A_FILE.test(name) || (operator.endsWith("&") && /^(\d+-?|-)$/.test(name))) return undefined;
  const literal = (part: Node): boolean => QUOTING.has(part.type ?? "") && (part.parts ?? []).every(literal);
  const computed = source.includes("~") || !(target.parts ?? []).every(literal);
  return { source, target: name, writes: operator.includes(">"), computed };
}

const WRAPPERS = new Set(
  "builtin busybox command doas env exec ionice nice nohup setsid stdbuf sudo time timeout xargs".split(" "),
);
const SHELLS = new Set(["bash", "dash", "ksh", "sh", "zsh"]);
const MAX_WRAPPER_WORDS = 16;

/**
 * What a command may turn out to run, each as a bare program name and its arguments: itself without its assignments
 * and folder, and behind a wrapper such as `sudo` each later word, since wrappers' options cannot all be known.
 */
export function programsOf({ words }: ShellCommand): string[][] {
  const start = words.findIndex((word) => !/^\w+\+?=/.test(word));
  if (start < 0) return [];
  const from = (index: number): string[] => [posix.basename(words[index] ?? ""), ...words.slice(index + 1)];
  const count = WRAPPERS.has(from(start)[0] ?? "") ? Math.min(words.length - start, MAX_WRAPPER_WORDS) : 1;
  return Array.from({ length: count }, (_, offset) => from(start + offset));
}

/** The line together with those that it hands to `eval` or `sh -c`. They are guessed, so use them only to refuse a call. */
export function withInnerLines(line: ShellLine): ShellLine {
  const textsIn = ({ commands }: ShellLine): string[] => commands.flatMap(programsOf).flatMap(innerText);
  const lines = [line];
  const texts = new Set(textsIn(line));
  // A set's loop also visits what is added to it on the way.
  for (const text of texts) {
    if (lines.length > MAX_INNER_LINES) return { ...line, ...TOO_DEEP };
    const inner = parseShell(text);
    lines.push(inner);
    for (const deeper of textsIn(inner)) texts.add(deeper);
  }
  return {
    commands: lines.flatMap(({ commands }) => commands),
    redirects: lines.flatMap(({ redirects }) => redirects),
    problem: lines.find(({ problem }) => problem)?.problem,
    pastLimit: lines.some(({ pastLimit }) => pastLimit),
  };
}

function innerText([name = "", ...args]: string[]): string[] {
  if (name === "eval") return [args.join(" ")];
  const flag = SHELLS.has(name) ? args.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg)) : -1;
  const text = flag < 0 ? undefined : args.slice(flag + 1).find((arg) => !arg.startsWith("-"));
  return text === undefined ? [] : [text];
}
