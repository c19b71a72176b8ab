import {
  argument,
  callOf,
  entriesOf,
  is,
  isTrue,
  item,
  itemsOf,
  marked,
  nameOf,
  option,
  own,
  textOf,
  UNKNOWN,
} from "../evaluate/read.js";
import type { Class, Router, Site, ValueWithExpr } from "../evaluate/values.js";
import { labels, lineage, methodsOf, route, type Unwrapped, unwrap } from "../routes/declare.js";
import { viewClassOf } from "./flask.js";

const VERBS = ["get", "post", "put", "patch", "delete"];
/** The methods of Django's own generic views. Those of the REST framework's are in their names. */
const GENERIC: [RegExp, string[]][] = [
  [/^(Create|Update|Form|Login|Password(Change|Reset|ResetConfirm))View$|^ProcessFormView$/, ["get", "post"]],
  [/^DeleteView$/, ["get", "post", "delete"]],
  [/^(Logout|Token(ObtainPair|Refresh|Verify|Blacklist))View$|^ObtainAuthToken$/, ["post"]],
  [/^(Template|List|Filter|Detail|\w*Archive\w*|Password\w+(Done|Complete))View$/, ["get"]],
];
const ACTIONS: Record<string, { word: string; verb: string; detail: boolean }> = {
  list: { word: "List", verb: "get", detail: false },
  create: { word: "Create", verb: "post", detail: false },
  retrieve: { word: "Retrieve", verb: "get", detail: true },
  update: { word: "Update", verb: "put", detail: true },
  partial_update: { word: "Update", verb: "patch", detail: true },
  destroy: { word: "Destroy", verb: "delete", detail: true },
};
/** The actions of these view sets, spelt as in the name of a view such as `ListCreateAPIView`. */
const VIEW_SETS = { ModelViewSet: "ListCreateRetrieveUpdateDestroy", ReadOnlyModelViewSet: "ListRetrieve" };
const DECORATED: Record<string, string[]> = { require_GET: ["get"], require_safe: ["get"], require_POST: ["post"] };
const NO_GUARD =
  /^(\w+\.)?(api_view|action|require_(http_methods|GET|POST|safe)|(detail|list)_route|permission_classes|method_decorator)\b/;

/** The REST framework's actions that a class from outside provides. */
function actionsOf(base: string): string[] {
  const words = own(VIEW_SETS, base) ?? /^(\w+)(APIView|ModelMixin)$/.exec(base)?.[1];
  return Object.keys(ACTIONS).filter((action) => words?.includes(ACTIONS[action]?.word ?? ""));
}

function verbsOf(base: string): string[] {
  if (base.endsWith("APIView")) return actionsOf(base).map((action) => ACTIONS[action]?.verb ?? "");
  return GENERIC.find(([pattern]) => pattern.test(base))?.[1] ?? [];
}

const outsideBases = (site: Site, view: Class): string[] =>
  lineage(site, view).flatMap((base) => (is(base, "unknown") ? (base.name ?? []) : []));

function decoratorGuards({ guards, wrappers }: Unwrapped): string[] {
  const inside = wrappers.filter(({ name }) => name === "permission_classes" || name === "method_decorator");
  return [...guards.filter((guard) => !NO_GUARD.test(guard)), ...inside.flatMap(({ args }) => labels(args[0]))];
}

/** Mixins, decorators on `dispatch` and on the method, and the permission classes that are in force. */
function classGuards(site: Site, view: Class, method: string, permissions?: ValueWithExpr): string[] {
  const { program } = site;
  const bases = lineage(site, view)
    .slice(1)
    .flatMap((base) => nameOf(base) ?? []);
  const decorated = ["dispatch", method].flatMap((name) => program.member(view, name) ?? []).map(unwrap);
  const isRest = bases.some((base) => /APIView$|ViewSet$/.test(base));
  const settings = isRest ? program.member(program.import("django.conf", site.file), "settings")?.value : undefined;
  const defaults = option(program.member(settings ?? UNKNOWN, "REST_FRAMEWORK"), "DEFAULT_PERMISSION_CLASSES");
  const declared = permissions ?? program.member(view, "permission_classes");
  return [
    ...bases.filter((base) => /Required|PassesTest|Permission|Access/.test(base)),
    ...decorated.flatMap(decoratorGuards),
    ...(declared ? labels(declared) : itemsOf(defaults).map(textOf)).map((name) => name.replace(/^[\w.]+\./, "")),
  ];
}

function allows(site: Site, view: Class, verb: string): boolean {
  const names = site.program.member(view, "http_method_names");
  return !is(names?.value, "list") || methodsOf(names).includes(verb);
}

/** The routes of `path(path, view)`. A function answers every method unless a decorator says otherwise. */
export function declareView(site: Site, target: Router, path: string, handler: ValueWithExpr): void {
  const found = unwrap(handler);
  const [view, made] = [viewClassOf(found.value), callOf(found.value)];
  if (!view) {
    const limit = found.wrappers.find(({ name }) => name === "api_view" || name === "require_http_methods");
    const generic =
      is(made?.callee, "unknown") && made.name === "as_view" ? verbsOf(nameOf(made.callee.owner) ?? "") : [];
    const implied = [...generic, ...found.wrappers.flatMap(({ name }) => own(DECORATED, name) ?? [])];
    const methods = limit
      ? methodsOf(argument(limit, 0, "http_method_names", "request_method_list") ?? item("get"))
      : implied;
    const bare = item(found.value, { kind: "name", name: found.name });
    const otherwise = made?.name === "as_view" ? marked(`the methods of ${found.name}`) : "any";
    route(site, target, {
      methods: methods.length ? methods : otherwise,
      path,
      handler: bare,
      guards: decoratorGuards(found),
    });
    return;
  }
  const mapped = entriesOf(made && argument(made, 0, "actions")?.value).map(([verb, action]) => [verb, textOf(action)]);
  const inherited = outsideBases(site, view).flatMap(verbsOf);
  const verbs = VERBS.filter(
    (verb) => (site.program.member(view, verb) || inherited.includes(verb)) && allows(site, view, verb),
  );
  const owner = is(made?.callee, "unknown") ? made.callee.owner : undefined;
  const outer = [found, ...(owner ? [unwrap(item(owner))] : [])].flatMap(decoratorGuards);
  // `as_view({"get": "list"})` names the method for each verb. Otherwise a method is named after its verb.
  const byName = (verbs.length ? verbs : ["any"]).map((verb) => [verb, verb]);
  for (const [verb = "", method = ""] of mapped.length ? mapped : byName) {
    const guards = [...outer, ...classGuards(site, view, method, made?.named.get("permission_classes"))];
    const name = verb === "any" ? view.expr.name : `${view.expr.name}.${method}`;
    const handledBy = site.program.member(view, method)?.value;
    route(site, target, { methods: verb, path, handler: item(view, { kind: "name", name }), handledBy, guards });
  }
}

export function lookupOf({ program }: Site, view: Class): string {
  return textOf(program.member(view, "lookup_url_kwarg")) || textOf(program.member(view, "lookup_field")) || "pk";
}

/** The routes that a REST framework router makes for a view set. `pathOf` gives a path below its prefix. */
export function declareViewSet(site: Site, target: Router, view: Class, pathOf: (...parts: string[]) => string): void {
  const lookup = `<${lookupOf(site, view)}>`;
  const declare = (verb: string, method: string, parts: string[], permissions?: ValueWithExpr): void => {
    const handler = item(view, { kind: "name", name: `${view.expr.name}.${method}` });
    if (allows(site, view, verb.toLowerCase()))
      route(site, target, {
        methods: verb,
        path: pathOf(...parts),
        handler,
        handledBy: site.program.member(view, method)?.value,
        guards: classGuards(site, view, method, permissions),
      });
  };
  const inherited = outsideBases(site, view).flatMap(actionsOf);
  for (const [action, { verb, detail }] of Object.entries(ACTIONS))
    if (inherited.includes(action) || site.program.member(view, action)) declare(verb, action, detail ? [lookup] : []);

  const names = new Set(
    lineage(site, view).flatMap((owner) => (is(owner, "class") ? [...owner.members.fields.keys()] : [])),
  );
  for (const name of names) {
    const method = site.program.member(view, name);
    const action =
      method &&
      unwrap(method).wrappers.find((wrapper) => /^(action|detail_route|list_route)$/.test(wrapper.name ?? ""));
    if (!action) continue;
    const detail = action.name === "detail_route" || isTrue(argument(action, "detail", 1));
    const parts = [...(detail ? [lookup] : []), textOf(action.named.get("url_path")) || name];
    for (const verb of methodsOf(argument(action, "methods", 0) ?? item("get")))
      declare(verb, name, parts, action.named.get("permission_classes"));
  }
}
