import { argument, is, item, nameOf, option, textOf, UNKNOWN } from "./read.js";
import type { Call, Program, Unknown, Value, ValueWithExpr } from "./values.js";

/** Functions that read a setting by its name and take a default. */
const READER = /^(getenv|env|config|Field|(environ|env|config\w*|settings)\.(get\w*|str))$/i;
const VIPER = "github.com/spf13/viper";
/** How many calls and members back a schema or a default is looked for. */
const MAX_CHAIN = 12;

const viperDefaults = new WeakMap<Program, Map<string, Value>>();

const literal = (found: ValueWithExpr | undefined): string | undefined =>
  typeof found?.value === "string" ? found.value : undefined;

/** The literal default that a call from outside gives for a setting, if it is such a call. */
export function settingCall({ package: from, owner, name = "" }: Unknown, call: Call): Value | undefined {
  if (from === VIPER) {
    const defaults = viperDefaults.get(call.program) ?? new Map<string, Value>();
    viperDefaults.set(call.program, defaults);
    if (name === "SetDefault") defaults.set(textOf(call.args[0]), call.args[1]?.value ?? UNKNOWN);
    return name === "GetString" ? defaults.get(textOf(call.args[0])) : undefined;
  }
  if (!READER.test(name) && !READER.test(`${nameOf(owner)}.${name}`)) return undefined;
  return literal(argument(call, "default", name === "Field" ? 0 : 1));
}

/** The first answer from the calls in a chain such as `a.b(x).c(y)`, last call first. */
function searchChain(
  end: Value,
  look: (name?: string, args?: ValueWithExpr[]) => string | undefined,
): string | undefined {
  let link: Value | undefined = end;
  for (let step = 0; step < MAX_CHAIN && is(link, "unknown"); step++) {
    const found = link.call && look(nameOf(link.call.callee), link.call.args);
    if (found !== undefined) return found;
    link = link.call?.callee ?? link.owner;
  }
  return undefined;
}

/**
 * The default of a field in what a validation library gave, as in `z.object({ A: z.string().default("x") }).parse(env)`
 * and `cleanEnv(env, { A: str({ default: "x" }) })`.
 */
export function schemaDefault(validated: Unknown, key: string): string | undefined {
  const defaultOf = ({ value }: ValueWithExpr = item(UNKNOWN)): string | undefined =>
    searchChain(value, (name, [first] = []) => literal(name === "default" ? first : option(first, "default")));
  return searchChain(validated, (_, args = []) =>
    args.map((shape) => defaultOf(option(shape, key))).find((found) => found !== undefined),
  );
}
