// What the rules say of a call. It runs nothing and asks nobody.
import { resolve } from "node:path";
import { createContext, Script } from "node:vm";
import { isInside, realPath } from "../contracts/paths.js";
import { oneLine } from "../contracts/text.js";
import { compiled, holds, Spellings, spellsOut } from "./conditions.js";
import { pathsOpenedBy } from "./redirects.js";
import type { PermissionRule } from "./rules.js";
import { parseShell, type ShellLine, type ShellRedirect, withInnerLines } from "./shell.js";
import { commandSubject, fieldOf, pathSubject, redirectSubject, urlSubject } from "./subjects.js";

/** A repository's own rules can hold a pattern that never finishes. */
const MATCH_TIMEOUT_MS = 2000;
const PATHS_AT_ONCE = 200;

type Args = Readonly<Record<string, unknown>>;

export interface Ruling {
  effect: PermissionRule["effect"];
  reason: string;
  ruleId?: string;
}

/** One thing that a call does, such as one command of a shell line. */
interface Act {
  /** The calls that it counts as: `> a.txt` is a `bash` and a `write_file`. Rules cannot allow it by an `onlyStops` one. */
  views: { tool: string; args: Args; onlyStops?: boolean }[];
  /** For messages. */
  shown?: string;
  /** It needs no rule to allow it. */
  free?: boolean;
}

export class Judge {
  constructor(
    private readonly rules: readonly PermissionRule[],
    private readonly workdir: string,
    /** Whether a tool may run when no rule speaks of it. */
    private readonly isFree: (tool: string) => boolean,
    /** Where a call's relative paths start. Those of the rules start in `workdir`. */
    private readonly cwd: string = workdir,
  ) {}

  /** The same rules, for calls that are made in another folder. */
  within(cwd: string | undefined): Judge {
    return cwd === undefined ? this : new Judge(this.rules, this.workdir, this.isFree, cwd);
  }

  /** Deny beats ask beats allow, and a call is allowed only if all that it does is. Nothing if it is free to run. */
  async verdict(tool: string, given: Args, free: boolean = this.isFree(tool)): Promise<Ruling | undefined> {
    const args = await this.#resolved(given);
    const line = typeof given.command === "string" ? given.command.trim() : undefined;
    const shell = line === undefined ? undefined : parseShell(line);
    const whole = shell && withInnerLines(shell);
    if (whole?.problem && this.rules.some((rule) => rule.when?.command && isAbout(rule, tool)))
      return { effect: "deny", reason: `the rules cannot be checked on this command: ${whole.problem}` };
    const acts = shell && whole ? await this.#shellActs(tool, args, line ?? "", shell, whole) : [];
    if (acts.length === 0) acts.push({ views: [{ tool, args }] });
    return this.#inTime(() => this.#weigh(tool, acts, free));
  }

  /** Whether an allow rule for this call spells out its URL's host, or the address that the host has. */
  async namesHost(tool: string, given: Args, url: string, address?: string): Promise<boolean> {
    if (!URL.canParse(url)) return false;
    const args = await this.#resolved(given);
    const hostname = address?.includes(":") ? `[${address}]` : address;
    const urls = [new URL(url)];
    if (hostname) urls.push(Object.assign(new URL(url), { hostname }));
    const names = (rule: PermissionRule, { hostname, href }: URL): boolean =>
      spellsOut(rule.when?.url ?? {}, hostname) && matches(rule, tool, { ...args, url: urlSubject(href) });
    return this.#inTime(() => this.rules.some((rule) => rule.effect === "allow" && urls.some((at) => names(rule, at))));
  }

  /** Leaves out the paths that a rule keeps from this tool or from `read_file`, unless the user approved just that. */
  async visible(paths: readonly string[], tool: string, given: Args): Promise<string[]> {
    const about = this.rules.filter(({ effect, when }) => effect !== "allow" && when?.path);
    if (about.length === 0) return [...paths];
    const args = await this.#resolved(given);
    const hiding = this.#inTime(() => about.filter((rule) => rule.effect === "deny" || !matches(rule, tool, args)));
    const shown: string[] = [];
    for (let start = 0; start < paths.length; start += PATHS_AT_ONCE) {
      const batch = paths.slice(start, start + PATHS_AT_ONCE);
      const subjects = await Promise.all(batch.map((path) => this.#path(path)));
      const hidden = (path?: Spellings): boolean =>
        hiding.some((rule) => matches(rule, tool, { ...args, path }) || matches(rule, "read_file", { path }));
      shown.push(...this.#inTime(() => batch.filter((_, index) => !hidden(subjects[index]))));
    }
    return shown;
  }

  #weigh(tool: string, acts: readonly Act[], free: boolean): Ruling | undefined {
    const find = (effect: Ruling["effect"], { views }: Act): PermissionRule | undefined =>
      this.rules.find(
        (rule) =>
          rule.effect === effect &&
          views.some((view) => !(view.onlyStops && effect === "allow") && matches(rule, view.tool, view.args)),
      );
    let asked: Ruling | undefined;
    let allowed: Ruling | undefined;
    let unruled: Ruling | undefined;
    for (const act of acts) {
      const what = act.shown ? `\`${oneLine(act.shown, 120)}\`` : `this ${tool} call`;
      const rule = find("deny", act) ?? find("ask", act) ?? find("allow", act);
      if (rule?.effect === "deny") return ruling(rule, `forbids ${what}`);
      if (rule?.effect === "ask") asked ??= ruling(rule, `asks before ${what}`);
      else if (rule) allowed ??= ruling(rule, `allows ${what}`);
      else if (!act.free && !free) unruled ??= { effect: "deny", reason: `no rule allows ${what}` };
    }
    return unruled ?? asked ?? allowed;
  }

  async #shellActs(tool: string, args: Args, line: string, shell: ShellLine, whole: ShellLine): Promise<Act[]> {
    // The inner lines of `eval` and `sh -c` can be denied, but need no rule of their own to allow them.
    const own = new Set<unknown>([...shell.commands, ...shell.redirects]);
    const changesFolder = whole.commands.some(({ words }) => words.some((word) => /^(cd|pushd|popd)$/.test(word)));
    const acts: Act[] = whole.commands.map((command) => ({
      views: [{ tool, args: { ...args, command: commandSubject(command, line) } }],
      shown: command.source,
      free: !own.has(command),
    }));
    for (const redirect of whole.redirects) {
      const paths = pathsOpenedBy(redirect, whole);
      const files = await Promise.all(paths.map((target) => this.#fileView({ ...redirect, target }, changesFolder)));
      acts.push({
        views: [{ tool, args: { ...args, command: redirectSubject(redirect, line) } }, ...files],
        shown: redirect.source,
        free: !own.has(redirect) || files.every((file) => !file.onlyStops && this.isFree(file.tool)),
      });
    }
    return acts;
  }

  /** A redirection is also a `write_file` or `read_file`, whose rules can allow it if its file is surely in the workspace. */
  async #fileView({ target, writes, computed }: ShellRedirect, changesFolder: boolean): Promise<Act["views"][number]> {
    const path = await this.#path(target);
    const unsure = computed || target.split("/").includes("..") || (changesFolder && !target.startsWith("/"));
    const onlyStops = unsure || !isInside(this.cwd, path.whole ?? "/");
    return { tool: writes ? "write_file" : "read_file", args: { path }, onlyStops };
  }

  async #resolved(args: Args): Promise<Args> {
    const { path, url, script_name: name, script_file: file } = args;
    return {
      ...args,
      ...(typeof path === "string" && { path: await this.#path(path) }),
      ...(typeof url === "string" && { url: urlSubject(url) }),
      // A skill's script answers to its name and to its file, and so does a rule about it.
      ...(typeof name === "string" && typeof file === "string" && { script_name: new Spellings("text", [name, file]) }),
    };
  }

  async #path(given: string): Promise<Spellings> {
    const absolute = resolve(this.cwd, given);
    // What cannot be resolved, such as a loop of links, cannot be opened either.
    return pathSubject(this.workdir, await realPath(absolute).catch(() => absolute), given);
  }

  /** Throws if the work passes `MATCH_TIMEOUT_MS`. Only a script's time-out can interrupt a regular expression. */
  #inTime<T>(work: () => T): T {
    const hasPatterns = this.rules.some(({ when, tool }) => when || String(tool).includes("*"));
    if (!hasPatterns) return work();
    timed ??= { script: new Script("work()"), context: createContext() };
    timed.context.work = work;
    try {
      return timed.script.runInContext(timed.context, { timeout: MATCH_TIMEOUT_MS }) as T;
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw cause;
      throw new Error("a pattern in the permission rules takes too long to match", { cause });
    }
  }
}

let timed: { script: Script; context: { work?: () => unknown } } | undefined;

function isAbout(rule: PermissionRule, tool: string): boolean {
  return (
    rule.tool === undefined ||
    [rule.tool].flat().some((name) => compiled("text", name.toLowerCase()).test(tool.toLowerCase()))
  );
}

function matches(rule: PermissionRule, tool: string, args: Args): boolean {
  return (
    isAbout(rule, tool) &&
    Object.entries(rule.when ?? {}).every(([path, condition]) => {
      const value = fieldOf(args, path);
      return value !== undefined && holds(condition, value, rule.effect !== "allow");
    })
  );
}

function ruling({ id, description, effect }: PermissionRule, says: string): Ruling {
  const reason = `the rule ${oneLine(id ?? "", 200)} ${says}${description ? ` (${oneLine(description, 300)})` : ""}`;
  return { effect, reason, ruleId: id };
}
