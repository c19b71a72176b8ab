import { posix } from "node:path";
import picomatch from "picomatch";
import { foldersAbove } from "../imports/tree.js";
import {
  anyEntry,
  argument,
  entriesOf,
  is,
  isMarked,
  item,
  itemsOf,
  listOf,
  MAX_LIST_ITEMS,
  MAX_TEXT_LENGTH,
  NULL,
  native,
  option,
  own,
  textOf,
  thing,
  UNKNOWN,
} from "./read.js";
import type { Call, List, Program, Thing, Unknown, Value, ValueWithExpr } from "./values.js";

type Builtin<Subject> = (subject: Subject, call: Call) => Value;

const first = ({ args }: Call): Value => args[0]?.value ?? UNKNOWN;
const pairs = (value: Value): List => listOf(entriesOf(value).map(([key, entry]) => item(listOf([item(key), entry]))));
const keys = (value: Value): List => listOf(entriesOf(value).map(([key]) => item(key)));
const values = (value: Value): List => listOf(entriesOf(value).map(([, entry]) => entry));
const same = <T extends Value>(subject: T): T => subject;

function percent(template: string, parts: ValueWithExpr[]): string {
  let next = 0;
  return template.replace(/%[svd]/g, () => textOf(parts[next++]));
}

function strip(text: string, characters: string, sides: "left" | "right" | "both"): string {
  let [start, end] = [0, text.length];
  while (sides !== "right" && start < end && characters.includes(text.charAt(start))) start++;
  while (sides !== "left" && start < end && characters.includes(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

const stripping =
  (sides: "left" | "right" | "both"): Builtin<string> =>
  (text, { args }) =>
    strip(text, textOf(args[0]) || " ", sides);

const STRING: Record<string, Builtin<string>> = {
  lower: (text) => (isMarked(text) ? text : text.toLowerCase()),
  toLowerCase: (text) => (isMarked(text) ? text : text.toLowerCase()),
  upper: (text) => text.toUpperCase(),
  toUpperCase: (text) => text.toUpperCase(),
  trim: stripping("both"),
  strip: stripping("both"),
  lstrip: stripping("left"),
  rstrip: stripping("right"),
  toString: (text: string) => text,
  removesuffix: (text, { args }) =>
    text.endsWith(textOf(args[0])) ? text.slice(0, text.length - textOf(args[0]).length) : text,
  replace: (text, { args: [from, to] }) =>
    typeof from?.value === "string" ? text.split(from.value).join(textOf(to)) : UNKNOWN,
  split: (text, { args }) =>
    typeof args[0]?.value === "string" ? listOf(text.split(args[0].value).map((part) => item(part))) : UNKNOWN,
  join: (text, { args }) => itemsOf(args[0]).map(textOf).join(text),
  "%": (text, { args }) => percent(text, itemsOf(...args)),
  format: (text, call) => {
    let next = 0;
    return text.replace(/\{\{|\}\}|\{(\w*)\}/g, (whole, key?: string) =>
      key === undefined ? whole.charAt(0) : textOf(argument(call, key, key ? Number(key) : next++)),
    );
  },
};

function append(list: List, items: ValueWithExpr[]): Value {
  list.items.push(...items.slice(0, MAX_LIST_ITEMS - list.items.length));
  return UNKNOWN;
}

const map: Builtin<List> = (list, call) =>
  listOf([...list.items].map((entry) => item(call.program.call(first(call), [entry.value], call), entry.expr)));

const LIST: Record<string, Builtin<List>> = {
  push: (list, { args }) => append(list, args),
  append: (list, { args }) => append(list, args),
  insert: (list, { args }) => append(list, args.slice(1)),
  extend: (list, { args }) => append(list, itemsOf(...args)),
  concat: (list, { args }) => listOf([...list.items, ...itemsOf(...args)]),
  join: (list, { args }) => list.items.map(textOf).join(args[0] ? textOf(args[0]) : ","),
  pop: (list) => list.items.pop()?.value ?? UNKNOWN,
  forEach: map,
  map,
  // Conditions are not evaluated, so a filter keeps everything.
  filter: same,
  sort: same,
};

const RECORD: Record<string, Builtin<Thing>> = {
  items: pairs,
  values,
  keys,
  get: (record, { args: [key, fallback], program }) => {
    const found = program.member(record, textOf(key))?.value;
    const picked = isMarked(textOf(key)) ? anyEntry(values(record).items.map(({ value }) => value)) : UNKNOWN;
    return found ?? (picked === UNKNOWN ? fallback?.value : picked) ?? UNKNOWN;
  },
};

export function builtinMethod(subject: string | List | Thing, name: string): ValueWithExpr | undefined {
  const bind = <T>(table: Record<string, Builtin<T>>, self: T): ValueWithExpr | undefined => {
    const method = own(table, name);
    return method && item(native((call) => method(self, call)));
  };
  if (typeof subject === "string" && subject.length > MAX_TEXT_LENGTH) return undefined;
  // The value of an enum's member.
  if (typeof subject === "string") return name === "value" ? item(subject) : bind(STRING, subject);
  if (is(subject, "list")) return /^\d+$/.test(name) ? subject.items[Number(name)] : bind(LIST, subject);
  return subject.class ? undefined : bind(RECORD, subject);
}

const onText =
  (method: Builtin<string>): ((call: Call) => Value) =>
  (call) =>
    method(textOf(call.args[0]), { ...call, args: call.args.slice(1) });
const joinPaths = ({ args }: Call): string => posix.join(...args.map(textOf));

/** Files are at `/` and their relative path, so that `__dirname` and its like can be followed. */
function listFolder({ args, program }: Call): Value {
  const folder = posix.join("/", textOf(args[0]), "/").slice(1);
  const names = program.paths.flatMap((path) =>
    path.startsWith(folder) ? path.slice(folder.length).split("/", 1) : [],
  );
  return names.length ? listOf([...new Set(names)].map((name) => item(name))) : UNKNOWN;
}

function glob(call: Call): Value {
  const pattern = posix.normalize(textOf(call.args[0]));
  if (!pattern.startsWith("/") || isMarked(pattern)) return UNKNOWN;
  const paths = new Set(call.program.paths.flatMap((path) => [`/${path}`, posix.dirname(`/${path}`)]));
  const matches = picomatch(pattern);
  const found = listOf([...paths].filter((path) => matches(path)).map((path) => item(path)));
  const callback = call.args.at(-1)?.value;
  if (is(callback, "closure")) call.program.call(callback, [NULL, found], call);
  return found;
}

/** A program is taken to start in the folder of its `package.json`. */
function workingFolder({ file, program }: Call): Value {
  const folder = foldersAbove(file).find((above) => program.text(posix.join(above, "package.json")) !== undefined);
  return folder ? posix.join("/", folder) : UNKNOWN;
}

/** `requireDirectory(module, folder, { visit })`. */
function visitFolder(call: Call): Value {
  const [, path, options] = call.args;
  const folder = posix.resolve("/", posix.dirname(call.file), textOf(path)).slice(1);
  const visit = option(options, "visit")?.value ?? UNKNOWN;
  for (const file of call.program.paths)
    if (file.startsWith(`${folder}/`) && file.endsWith(".js"))
      call.program.call(visit, [call.program.module(file)], call);
  return UNKNOWN;
}

/** A name with unknown parts, such as `<?env>Config`, picks any class that fits it. */
export function memberNamed(program: Program, of: Value, name: string): Value | undefined {
  if (!isMarked(name) || !is(of, "thing")) return program.member(of, name)?.value;
  const [start, end] = [name.replace(/<\?.*/s, ""), name.replace(/.*>/s, "")];
  const fitting = [...of.fields].filter(([own]) => own.startsWith(start) && own.endsWith(end));
  const classes = fitting.map(([, slot]) => slot.item?.value).filter((value) => is(value, "class"));
  return classes.length ? anyEntry(classes) : undefined;
}

const sprintf = ({ args }: Call): Value => percent(textOf(args[0]), args.slice(1));

const FUNCTIONS: Record<string, (call: Call) => Value> = {
  "<entries>": (call) => (is(first(call), "unknown") ? UNKNOWN : pairs(first(call))),
  "Object.entries": (call) => pairs(first(call)),
  "Object.keys": (call) => keys(first(call)),
  "Object.values": (call) => values(first(call)),
  "Object.freeze": first,
  "Promise.all": first,
  "Promise.resolve": first,
  "Array.from": (call) => (call.args.length === 1 ? first(call) : UNKNOWN),
  "Object.assign": (call) => {
    const target = is(first(call), "unknown") ? thing() : first(call);
    for (const source of call.args.slice(1))
      for (const [key, entry] of entriesOf(source.value))
        if (is(target, "thing")) target.fields.set(key, { item: entry });
    return target;
  },
  __importDefault: first,
  __importStar: first,
  String: first,
  string: first,
  str: first,
  list: first,
  tuple: first,
  make: () => listOf([]),
  new: (call) => (is(first(call), "class") ? call.program.call(first(call), [], call) : UNKNOWN),
  append: ({ args }) => listOf([...itemsOf(args[0]), ...args.slice(1)]),
  require: (call) => call.program.import(textOf(call.args[0]), call.file),
  import: (call) => call.program.import(textOf(call.args[0]), call.file),
  "importlib.import_module": (call) => call.program.import(textOf(call.args[0]), call.file),
  getattr: (call) => memberNamed(call.program, first(call), textOf(call.args[1])) ?? call.args[2]?.value ?? UNKNOWN,
  "fmt.Sprintf": sprintf,
  // A global function of PHP is a package of its own name.
  "sprintf.sprintf": sprintf,
  "strings.TrimSuffix": onText(STRING.removesuffix as Builtin<string>),
  "strings.TrimRight": onText(stripping("right")),
  "strings.Trim": onText(stripping("both")),
  "flag.String": ({ args }) => args[1]?.value ?? UNKNOWN,
  "cmp.Or": ({ args }) => args.find(({ value }) => typeof value === "string" && value !== "")?.value ?? UNKNOWN,
  "path.Join": joinPaths,
  "path.join": joinPaths,
  "os.join": joinPaths,
  "path.resolve": ({ args }) => posix.resolve("/", ...args.map(textOf)),
  "path.dirname": ({ args }) => posix.dirname(textOf(args[0])),
  "url.fileURLToPath": first,
  "process.cwd": workingFolder,
  "require-directory.default": visitFolder,
  "fs.readdirSync": listFolder,
  "glob.default": glob,
  "glob.sync": glob,
  "glob.globSync": glob,
};

/** The result of a standard library's function, if it is one that matters to paths. */
export function builtinCall({ package: from, owner, name = "" }: Unknown, call: Call): Value | undefined {
  // Go's `once.Do(f)`.
  if (name === "Do" && is(first(call), "closure")) return call.program.call(first(call), [], call);
  const space = from?.replace(/^node:/, "") ?? (is(owner, "unknown") ? owner.name : undefined);
  if (space) return own(FUNCTIONS, `${space}.${name}`)?.(call);
  return owner ? undefined : own(FUNCTIONS, name)?.(call);
}
