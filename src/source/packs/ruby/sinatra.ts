import { core, entriesOf, is, isMarked, item, marked, textOf, textsOf, thing, UNKNOWN } from "../../evaluate/read.js";
import type { Call, Class, Framework, Router, Site, Thing, Value } from "../../evaluate/values.js";
import { application, group, labels, lineage, mount, route, use, VERBS } from "../../routes/declare.js";
import { builder, type Commands, runBlock, topOf } from "../../routes/scripts.js";
import { calleeName, callsIn } from "../../routes/written.js";
import { type CallExpr, describe, isKind } from "../../syntax/ir.js";
import { CLASS_BODY } from "./declarations.js";
import { callbackName } from "./rails-callbacks.js";

/** Conditions that only pick a route. Any other is the application's own, and often a check. */
const STOCK_CONDITION = /^(provides|host_name|agent|user_agent|mustermann_opts)$/;
/** The name of the application that has no class: that of the routes at files' top levels. */
const CLASSIC_APP = "";

const isApplication = (site: Site, value: Value): value is Class =>
  is(value, "class") &&
  lineage(site, value).some((base) => is(base, "unknown") && /^Sinatra\.(Base|Application)$/.test(base.package ?? ""));

/** The applications of a repository: one for each class, and one for the routes at files' top levels. */
class SinatraProject {
  readonly #apps = new Map<string, Router>();

  constructor(private readonly site: Site) {}

  /** A class that several files open is one application. */
  #appNamed(name: string): Router {
    const app = this.#apps.get(name) ?? application(this.site);
    this.#apps.set(name, app);
    return app;
  }

  #appOf(subject: Value): Router | undefined {
    if (is(subject, "class")) return this.#apps.get(subject.expr.name);
    const isClassic = is(subject, "unknown") && subject.package === "Sinatra.Application";
    return isClassic ? this.#apps.get(CLASSIC_APP) : undefined;
  }

  /** The names that a class's body, a `namespace` or a file's top level calls. */
  #namesFor(target: Router, filtersOnly: boolean = false): Thing {
    const at = ({ file, line }: Call): Site => ({ ...this.site, file, line });
    const declare = (verb: string) => (call: Call) => {
      const conditions = [...call.named].filter(([key]) => !STOCK_CONDITION.test(key));
      const guards = conditions.map(([key, { expr }]) => `${key}(${describe(expr)})`);
      const paths = call.args.length > 1 ? textsOf(call.args[0]) : [""];
      if (!filtersOnly)
        for (const path of paths) route(at(call), target, { methods: verb, path, handler: call.args.at(-1), guards });
    };
    const commands: Commands = {
      ...Object.fromEntries(VERBS.map((verb) => [verb, declare(verb)])),
      before: (call) => {
        const name = callbackName(call.args.at(-1) ?? item(UNKNOWN));
        const pattern = call.args.length > 1 ? textOf(call.args[0]) : undefined;
        const isComputed = pattern !== undefined && isMarked(pattern);
        use(at(call), target, [isComputed ? marked(name) : name], {
          // `/notes/*` does not match `/notes`.
          path: isComputed ? undefined : pattern?.replace(/(?<=.)\/\*$/, "/:splat*"),
          exact: true,
          always: true,
        });
      },
      use: (call) => {
        const used = core(call.args[0]?.value ?? UNKNOWN);
        if (isApplication(this.site, used)) mount(at(call), target, this.#appNamed(used.expr.name));
        else use(at(call), target, labels(call.args[0]), { always: true });
      },
      namespace: (call) => {
        const inner = group(at(call), target, call.args.length > 1 ? textOf(call.args[0]) : "");
        runBlock(call, call.args.at(-1), [], this.#namesFor(inner, filtersOnly));
      },
      configure: (call) => void runBlock(call, call.args.at(-1)),
      register: (call) => {
        for (const { value } of call.args) runBlock(call, call.program.member(value, "registered"), [names]);
      },
    };
    const names = builder(commands, () => undefined);
    return names;
  }

  /** A class takes its ancestors' filters. Their routes are listed once, as their own. */
  #readClass(subject: Class, app: Router): void {
    for (const owner of lineage(this.site, subject).reverse())
      if (is(owner, "class") && !owner.expr.abstract && owner.members.fields.has(CLASS_BODY))
        runBlock(this.site, this.site.program.member(owner, CLASS_BODY), [], this.#namesFor(app, owner !== subject));
  }

  /** `map "/api" do run Api end` and `Rack::URLMap.new("/api" => Api)` in `config.ru`. */
  #readRackup(file: string): void {
    const top = application(this.site);
    const namesAt = (prefix: string): Thing => {
      const run = (app: Value, path: string): void => {
        const subject = is(app, "thing") && app.class ? app.class : core(app);
        const child = this.#appOf(subject);
        if (child) mount(this.site, top, child, { prefix: path });
        const table = is(subject, "unknown") ? subject.call?.args[0] : undefined;
        for (const [inner, { value }] of entriesOf(table?.value)) run(value, path + inner);
      };
      const commands: Commands = {
        run: ({ args }) => run(args[0]?.value ?? UNKNOWN, prefix),
        map: (call) => void runBlock(call, call.args.at(-1), [], namesAt(prefix + textOf(call.args[0]))),
        use: (call) => use(this.site, top, labels(call.args[0]), { path: prefix, always: true }),
      };
      return builder(commands, () => undefined);
    };
    this.site.program.evaluate(this.site.program.code(file), { file, scope: { ...thing(), bases: [namesAt("")] } });
  }

  read(): void {
    const { program } = this.site;
    const words = [...VERBS, "use", "before", "register"];
    const isDeclaration = (call: CallExpr): boolean => isKind(call.callee, "name") && words.includes(calleeName(call));
    const files = [...new Set(words.flatMap((word) => program.mentioning(word)))].filter((file) =>
      file.endsWith(".rb"),
    );
    const declaring = files.filter(
      (file) => !/(^|\/)config\/routes/.test(file) && callsIn(program.code(file)).some(isDeclaration),
    );
    // Running a file's top level defines its classes.
    for (const file of declaring) topOf(this.site, file);
    const classes = program.classes.filter(({ file }) => declaring.includes(file));
    const names = new Set(classes.filter((subject) => isApplication(this.site, subject)).map(({ expr }) => expr.name));
    for (const subject of classes)
      if (names.has(subject.expr.name)) this.#readClass(subject, this.#appNamed(subject.expr.name));
    const isClassic = program.mentioning("sinatra").some((file) => /\.r[bu]$/.test(file));
    for (const file of isClassic ? declaring : []) {
      const scope = { ...thing(), bases: [this.#namesFor(this.#appNamed(CLASSIC_APP))] };
      program.evaluate(program.code(file), { file, scope });
    }
    for (const file of program.paths.filter((path) => path.endsWith(".ru"))) this.#readRackup(file);
  }
}

export const sinatra: Framework = {
  name: "sinatra",
  language: "ruby",
  packages: ["sinatra", "Sinatra"],
  selfStarting: true,
  joins: "trailing",
  finish: (site) => new SinatraProject(site).read(),
};
