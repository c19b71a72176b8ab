import type { Settings } from "../config/settings.js";
import { messageOf } from "../contracts/errors.js";
import { needsApproval } from "../contracts/tool.js";
import { leavesMachine } from "./declared.js";
import type { GuardedCall } from "./guard.js";
import type { Judge, Ruling } from "./judge.js";
import { Layers, type PinnedRules } from "./layers.js";
import { OwnFiles } from "./own-files.js";

/** What strict mode lets an agent do without a rule. */
const FREE_IN_STRICT_MODE = new Set([
  ..."read_file ls grep glob definition callers read_spilled".split(" "),
  ..."load_skill TaskGet TaskList BashOutput ask_user final_answer".split(" "),
]);

/** What one job adds to the user's rules. */
export interface Policy {
  /** Tools that are denied until a rule, or `allow`, allows them. `mcp` stands for every `mcp__…`. */
  needRule?: readonly string[];
  /** Tools that the user allowed for this job, as with `--allow`. Deny and ask rules still win. */
  allow?: readonly string[];
  /** A tool that uses the network may go only to a host that an allow rule spells out. */
  namedHostsOnly?: boolean;
  /** For a review, whose change must not write the rules that it is read under. */
  projectRules?: PinnedRules;
}

type Args = Record<string, unknown>;

/** Decides on one job's calls. With no rules it loads no parser and reads no file. */
export class Permissions {
  #judge: { rules: unknown; judge: Judge } | undefined;
  /** The rules that each list of tools was last compared with, and the mistakes that have been reported. */
  readonly #compared = new WeakMap<object, unknown>();
  readonly #reported = new Set<string>();

  private constructor(
    readonly layers: Layers,
    readonly ownFiles: OwnFiles,
    private readonly job: { workdir: string; policy: Policy; strict: boolean },
  ) {}

  static async open(settings: Settings, workdir: string, policy: Policy = {}): Promise<Permissions> {
    const granted = (policy.allow ?? []).map((tool) => ({ id: `--allow ${tool}`, tool, effect: "allow" as const }));
    const layers = await Layers.open(workdir, settings.permissionFiles, granted, policy.projectRules);
    const ownFiles = new OwnFiles(workdir, settings, layers.files);
    return new Permissions(layers, ownFiles, { workdir, policy, strict: settings.strict });
  }

  /** The last word on a call, after asking the user where a rule says so. Nothing if no rule or default spoke. */
  async decide(call: GuardedCall, args: Args = call.args as Args): Promise<Ruling | undefined> {
    const ruled = await this.#verdict(call, args).catch(
      (error: unknown): Ruling => ({ effect: "deny", reason: messageOf(error) }),
    );
    // Other arguments come from a redirect, and the tool's own approval has been given by then.
    const isOriginal = args === call.args;
    const toolAsks = (!ruled || ruled.effect === "allow") && isOriginal && needsApproval(call.tool, args);
    const verdict: Ruling | undefined = toolAsks
      ? { effect: "ask", reason: `${call.tool.name} needs approval` }
      : ruled;
    if (verdict?.effect !== "ask") return verdict;
    const answer = await call.approve(verdict.reason, isOriginal ? undefined : args);
    const outcome = answer === undefined ? "there is nobody to ask" : `the user ${answer ? "approved" : "declined"}`;
    return { ...verdict, effect: answer ? "allow" : "deny", reason: `${verdict.reason}, and ${outcome}` };
  }

  /** The same for a URL that a running call is about to request. */
  async decideUrl(call: GuardedCall, url: string, privateAddress?: string): Promise<Ruling | undefined> {
    const args = call.args as Args;
    if (privateAddress && !(await this.#namesHost(call, args, url, privateAddress))) {
      const reason = `${new URL(url).host} is at the private address ${privateAddress}, and no allow rule names it`;
      return { effect: "deny", reason };
    }
    // The URL that the call began with was judged when it was authorized.
    const isFirst =
      typeof args.url === "string" && URL.canParse(args.url) && new URL(args.url).href === new URL(url).href;
    return isFirst ? undefined : this.decide(call, { ...args, url });
  }

  async visible(paths: readonly string[], toolName: string, args: unknown = {}): Promise<string[]> {
    await this.layers.refresh();
    if (this.layers.status.error) return [];
    if (this.layers.rules.length === 0) return [...paths];
    return (await this.#current()).visible(paths, toolName, args as Args);
  }

  /** A throw is a denial. */
  async #verdict(call: GuardedCall, args: Args): Promise<Ruling | undefined> {
    const { layers, job } = this;
    const { tool } = call;
    await layers.refresh();
    if (layers.rules.length > 0) await this.#reportMistakes(call);
    for (const warning of layers.warnings.splice(0)) call.emit(warning);
    if (layers.status.error) throw new Error(`nothing may run until the rules are mended. ${layers.status.error}`);
    const readOnly = tool.isReadOnly(args);
    if (!readOnly) await this.#spareOwnFiles(call, args);
    if (job.policy.namedHostsOnly && leavesMachine(tool)) {
      const named = await this.#namesHost(call, args, String(args.url));
      if (!named) throw new Error("this job may reach only hosts that an allow rule names");
    }
    // A user's tool may be named like one of `FREE_IN_STRICT_MODE`, so it must be read-only as well.
    const free = this.#isFree(tool.name) && (readOnly || !job.strict);
    if (layers.rules.length === 0 && free) return undefined;
    return (await this.#current()).within(call.cwd).verdict(tool.name, args, free);
  }

  async #reportMistakes({ tools, emit }: GuardedCall): Promise<void> {
    const { rules } = this.layers;
    if (!tools || this.#compared.get(tools) === rules) return;
    this.#compared.set(tools, rules);
    const { mistakesIn } = await import("./mistakes.js");
    for (const message of mistakesIn(rules, [...tools.values()])) {
      if (!this.#reported.has(message)) emit({ type: "notice", message });
      this.#reported.add(message);
    }
  }

  async #spareOwnFiles({ tool, cwd }: GuardedCall, { path, command }: Args): Promise<void> {
    const written = typeof path === "string" ? [path] : [];
    if (tool.name === "bash" && typeof command === "string" && command.includes(">")) {
      const { parseShell, withInnerLines } = await import("./shell.js");
      const { pathsOpenedBy } = await import("./redirects.js");
      const line = withInnerLines(parseShell(command));
      const writing = line.redirects.filter(({ writes }) => writes);
      written.push(...writing.flatMap((redirect) => pathsOpenedBy(redirect, line)));
    }
    for (const file of new Set(written)) {
      if (await this.ownFiles.includes(file, cwd))
        throw new Error(`${file} belongs to Troupe or controls git, so only the user may change it`);
    }
  }

  async #namesHost({ tool }: GuardedCall, args: Args, url: string, address?: string): Promise<boolean> {
    const judge = await this.#current();
    return judge.namesHost(tool.name, args, url, address);
  }

  #isFree(tool: string): boolean {
    const needsRule = this.job.policy.needRule?.some((name) => tool === name || tool.startsWith(`${name}__`));
    return (!this.job.strict || FREE_IN_STRICT_MODE.has(tool)) && !needsRule;
  }

  async #current(): Promise<Judge> {
    const { rules } = this.layers;
    if (this.#judge?.rules === rules) return this.#judge.judge;
    const { Judge } = await import("./judge.js");
    const judge = new Judge(rules, this.job.workdir, (tool) => this.#isFree(tool));
    this.#judge = { rules, judge };
    return judge;
  }
}
