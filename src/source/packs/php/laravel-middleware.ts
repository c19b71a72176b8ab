import {
  argument,
  callOf,
  core,
  entriesOf,
  is,
  item,
  itemsOf,
  nameOf,
  native,
  option,
  textOf,
  textsOf,
  thing,
  UNKNOWN,
} from "../../evaluate/read.js";
import type { Call, Class, Site, Thing, Value, ValueWithExpr } from "../../evaluate/values.js";
import { mayCheck, namesACheck } from "../../routes/access.js";
import { lineage } from "../../routes/declare.js";
import { builder, runBlock } from "../../routes/scripts.js";
import { describe } from "../../syntax/ir.js";
import { RESOURCE_ACTIONS } from "./laravel-resources.js";

/** Middleware as it is written: `auth:api`, or a class's name. */
export function middlewareNames(...items: (ValueWithExpr | undefined)[]): string[] {
  return itemsOf(...items).map(({ value, expr }) => {
    if (typeof value === "string") return value.replace(/^<\?(\w+)>:/, "$1:");
    return (is(value, "closure") ? undefined : nameOf(core(value))) ?? describe(expr);
  });
}

/** Middleware that a controller puts in front of some of its actions. */
interface ControllerMiddleware {
  names: string[];
  only?: string[];
  except: string[];
}

function limited(
  names: ValueWithExpr | undefined,
  only: ValueWithExpr | undefined,
  except: ValueWithExpr | undefined,
): ControllerMiddleware {
  return { names: middlewareNames(names), only: only && textsOf(only), except: textsOf(except) };
}

/** An instance of a class, with the methods that it inherits from the framework. */
export function instanceWith(subject: Class, inherited: Thing): Thing {
  return { ...thing(), class: subject, bases: [inherited] };
}

/** Calls of `$this->middleware(…)` in the constructor, and in those of the parents that it calls. */
function fromConstructor(site: Site, controller: Class): ControllerMiddleware[] {
  const found: ControllerMiddleware[] = [];
  const middleware = ({ args: [names, options] }: Call): Value => {
    const added = limited(names, option(options, "only"), option(options, "except"));
    found.push(added);
    return builder({
      only: ({ args }) => void Object.assign(added, { only: textsOf(...args) }),
      except: ({ args }) => void Object.assign(added, { except: textsOf(...args) }),
    });
  };
  const authorizeResource = (): void =>
    void found.push({ names: ["authorizeResource"], only: RESOURCE_ACTIONS, except: [] });
  const self = instanceWith(
    controller,
    builder({ middleware, authorizeResource }, () => undefined),
  );
  const constructors = lineage(site, controller).flatMap((owner) =>
    is(owner, "class") && owner.members.fields.has("constructor")
      ? (site.program.member(owner, "constructor") ?? [])
      : [],
  );
  const construct = (level: number): Value => {
    const own = constructors[level]?.value;
    return is(own, "closure")
      ? runBlock(site, item({ ...own, self }), [], thing({ super: native(() => construct(level + 1)) }))
      : UNKNOWN;
  };
  construct(0);
  return found;
}

/** What a static `middleware()` returns: names, and `new Middleware(name, only: …)` with any `->except(…)` after it. */
function fromMethod(site: Site, controller: Class): ControllerMiddleware[] {
  const read = (entry: ValueWithExpr): ControllerMiddleware => {
    const made = callOf(entry.value);
    if (made?.name === "Middleware")
      return limited(argument(made, 0, "middleware"), argument(made, 1, "only"), argument(made, 2, "except"));
    const before = is(made?.callee, "unknown") ? made.callee.owner : undefined;
    if (!made || !before || (made.name !== "only" && made.name !== "except"))
      return limited(entry, undefined, undefined);
    return { ...read(item(before)), [made.name]: textsOf(...made.args) };
  };
  const method = site.program.member(controller, "middleware");
  return is(method?.value, "closure") ? itemsOf(item(runBlock(site, method))).map(read) : [];
}

export function controllerMiddleware(site: Site, controller: Class): (action: string) => string[] {
  const all = [...fromConstructor(site, controller), ...fromMethod(site, controller)];
  return (action) =>
    all.flatMap(({ names, only, except }) =>
      (only?.includes(action) ?? true) && !except.includes(action) ? names : [],
    );
}

/** An application's global middleware and its groups, from its HTTP kernel or from `withMiddleware`. */
export class MiddlewareGroups {
  readonly #groups = new Map<string, string[]>();
  readonly #global: string[] = [];

  #add(group: string, ...items: (ValueWithExpr | undefined)[]): void {
    this.#groups.set(group, [...(this.#groups.get(group) ?? []), ...middlewareNames(...items)]);
  }

  readKernel({ program }: Site, kernel: Class): void {
    this.#global.push(...middlewareNames(program.member(kernel, "middleware")));
    for (const [group, members] of entriesOf(program.member(kernel, "middlewareGroups")?.value))
      this.#add(group, members);
  }

  /** The parameter of the function that `withMiddleware` takes. */
  configurator(): Thing {
    const global = ({ args }: Call): void => void this.#global.push(...middlewareNames(...args));
    const toGroup = ({ args: [group, members] }: Call): void => this.#add(textOf(group), members);
    const stock = (group: string) => (call: Call) =>
      this.#add(group, argument(call, 0, "append"), argument(call, 1, "prepend"));
    return builder({
      append: global,
      prepend: global,
      use: global,
      group: toGroup,
      appendToGroup: toGroup,
      prependToGroup: toGroup,
      web: stock("web"),
      api: stock("api"),
    });
  }

  /** A route's middleware with the global checks before it. A group is followed by those members that may check access. */
  expand(names: readonly string[]): string[] {
    const membersOf = (name: string): string[] => (this.#groups.get(name) ?? []).filter(mayCheck);
    const expanded = names.flatMap((name) => [
      name,
      ...membersOf(name).flatMap((inner) => [inner, ...membersOf(inner)]),
    ]);
    return [...this.#global.filter(namesACheck), ...expanded];
  }
}
