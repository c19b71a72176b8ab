// Permission rules from the managed, user and project files and from the settings, read again when a file changes.
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { WarningBody } from "../bus/events.js";
import { troupeHome } from "../config/home.js";
import type { Settings } from "../config/settings.js";
import { readTextFile } from "../config/text-file.js";
import { isTrusted, trustRecordFile } from "../config/trust.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { counted } from "../contracts/format.js";
import type { PermissionRule } from "./rules.js";

export const PROJECT_RULES_FILE = ".troupe/permissions.json";

export interface PermissionStatus {
  /** The files that rules are read from now. */
  files: string[];
  /** When they were last read whole, as an ISO time. */
  loadedAt: string;
  reloads: number;
  /** While it is set, every call is denied. */
  error?: string;
}

interface Layer {
  name: "managed" | "user" | "project";
  file: string;
  /** The user named it, so it must exist and is trusted. */
  named: boolean;
}

/** The project's rules as a commit has them, to be used in place of its file. No `text` means no rules. */
export interface PinnedRules {
  text?: string;
}

export class Layers {
  /** A new list after each change. */
  rules: readonly PermissionRule[] = [];
  status: PermissionStatus = { files: [], loadedAt: "", reloads: -1 };
  /** What the last reading ignored or failed on, until somebody takes it to report. */
  warnings: WarningBody[] = [];
  readonly #layers: Layer[];
  readonly #trustRecord: string;
  #fixed: PermissionRule[] = [];
  #seen = "";
  #loading: Promise<void> | undefined;

  private constructor(
    private readonly workdir: string,
    { managed = process.env.TROUPE_MANAGED_PERMISSIONS, user, project }: Settings["permissionFiles"],
    private readonly pinned?: PinnedRules,
  ) {
    const layer = (name: Layer["name"], given: string | false | undefined, usual?: string): Layer[] => {
      if (given) return [{ name, file: resolve(given), named: true }];
      return given === false || !usual ? [] : [{ name, file: usual, named: false }];
    };
    this.#layers = [
      ...layer("managed", managed),
      ...layer("user", user, join(troupeHome(), "permissions.json")),
      ...layer("project", project && resolve(workdir, project), join(workdir, PROJECT_RULES_FILE)),
    ];
    this.#trustRecord = trustRecordFile(workdir);
  }

  /** Rejects if a layer is malformed. `granted` are rules of the job's own. */
  static async open(
    workdir: string,
    sources: Settings["permissionFiles"],
    granted: readonly PermissionRule[],
    pinned?: PinnedRules,
  ): Promise<Layers> {
    const layers = new Layers(workdir, sources, pinned);
    const inline = sources.inlineRules ? (await import("./rules.js")).parseInlineRules(sources.inlineRules) : [];
    layers.#fixed = [...labelled(inline, "inline"), ...granted];
    await layers.refresh();
    if (layers.status.error) throw new TroupeError("config", layers.status.error);
    return layers;
  }

  /** Every file that is or could become a layer. */
  get files(): string[] {
    return this.#layers.map(({ file }) => file);
  }

  /** Gives nothing to wait for when no file has changed, which costs one `stat` for each. */
  refresh(): Promise<void> | undefined {
    if (this.#loading || this.#signature() === this.#seen) return this.#loading;
    this.#loading = this.#reload().finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  /** Changes whenever a layer's file does, or the trust in the project's. */
  #signature(): string {
    let signature = "";
    for (const { name, file } of this.#layers) {
      const mark = markOf(file);
      signature += `${mark} ${mark && name === "project" ? markOf(this.#trustRecord) : ""}\n`;
    }
    return signature || "no files";
  }

  /** Reads until the files hold still, so that the text which was parsed is the text which was found trusted. */
  async #reload(): Promise<void> {
    while (this.#seen !== this.#signature()) {
      this.#seen = this.#signature();
      await this.#read();
    }
  }

  async #read(): Promise<void> {
    const found = new Map<Layer, PermissionRule[]>();
    this.warnings = [];
    for (const layer of this.#layers) {
      try {
        const rules = await this.#readLayer(layer);
        if (rules) found.set(layer, rules);
      } catch (error) {
        this.status = { ...this.status, error: messageOf(error) };
        this.warnings.push({ type: "permission_reload_failed", file: layer.file, message: messageOf(error) });
        return;
      }
    }
    this.rules = [...[...found.values()].flat(), ...this.#fixed];
    const files = [...found.keys()].map(({ file }) => file);
    this.status = { files, loadedAt: new Date().toISOString(), reloads: this.status.reloads + 1 };
  }

  async #readLayer({ name, file, named }: Layer): Promise<PermissionRule[] | undefined> {
    const isFromRepository = name === "project" && !named;
    const pinned = isFromRepository ? this.pinned : undefined;
    const onDisk = async (): Promise<string | undefined> => (named || markOf(file) ? readTextFile(file) : undefined);
    const text = pinned ? pinned.text : await onDisk();
    if (text === undefined && named) throw new Error(`The ${name} permission file ${file} does not exist.`);
    if (text === undefined) return undefined;
    const shownName = pinned ? `the base commit's ${PROJECT_RULES_FILE}` : file;
    const rules = labelled((await import("./rules.js")).parseRuleFile(text, shownName), name);
    const kept = rules.filter(({ effect }) => effect !== "allow");
    if (!isFromRepository || kept.length === rules.length) return rules;
    // Trust is given to the file on disk, so it covers a commit's text only while the two are the same.
    if ((await isTrusted(this.workdir, PROJECT_RULES_FILE)) && (!pinned || text === (await onDisk()))) return rules;
    const ignored = counted(rules.length - kept.length, "allow rule");
    const message = `Ignored ${ignored} in ${shownName}, which is not trusted. Read it, then run "troupe trust".`;
    this.warnings.push({ type: "notice", message });
    return kept;
  }
}

/** A rule without an id is known by its layer and place, such as `user#2`. */
function labelled(rules: readonly PermissionRule[], layer: string): PermissionRule[] {
  return rules.map((rule, index) => ({ ...rule, id: rule.id ?? `${layer}#${index + 1}` }));
}

/** Changes whenever the file does. Empty if there is none. */
function markOf(file: string): string {
  try {
    const found = statSync(file, { throwIfNoEntry: false });
    return found ? `${found.ino}:${found.size}:${found.mtimeMs}:${found.ctimeMs}` : "";
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOTDIR" ? "" : messageOf(error);
  }
}
