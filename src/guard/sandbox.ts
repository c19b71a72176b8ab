import { existsSync, statSync } from "node:fs";
import { mkdtemp, readFile, realpath, rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import glob from "fast-glob";
import { Piscina } from "piscina";
import { expandHome } from "../config/home.js";
import type { Settings } from "../config/settings.js";
import { messageOf, TroupeError } from "../contracts/errors.js";
import { poolPath } from "../contracts/package.js";
import { isInside } from "../contracts/paths.js";
import type { Workspace } from "../contracts/tool.js";
import { childEnvironment, holdsSecret } from "../process/environment.js";
import { type Command, runProcess } from "../process/start.js";
import { probeResourceLimits, type ResourceLimits, resourceLimitedSandbox, type Sandbox } from "./limits.js";
import type { OwnFiles } from "./own-files.js";
import { holdPlaceholders } from "./placeholders.js";
import type { WrapRequest } from "./worker.js";

const PROBE_TIMEOUT_MS = 30_000;

/** Where programs keep logins, under the home folder. */
const CREDENTIAL_PATHS = `.aws .azure .cargo/credentials.toml .claude .claude.json .codex .config/gcloud .config/gh
  .docker .git-credentials .gnupg .kube .netrc .npmrc .pypirc .ssh Library/Keychains`.split(/\s+/);
/** Where people export keys, and where the commands that they typed are kept. */
const SHELL_FILES = `.bash_history .bash_login .bash_profile .bashrc .config/fish .profile .zprofile .zsh_history
  .zshenv .zshrc`.split(/\s+/);
/** All that a command inherits: who and where it is, and where its tools are. */
const INHERITED = /^(HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TERM|TZ|CI|VIRTUAL_ENV|\w*PATH|\w+_?(HOME|ROOT))$/;
/** sandbox-runtime leaves these writable unless it is told not to. */
const SHARED_SCRATCH = ["/tmp/claude", "/private/tmp/claude", "~/.npm/_logs"];
const GIT_CONTROL = ["{*/,*/*/}.git/{hooks,config}", ".git/modules/{*,*/*,*/*/*}/{hooks,config}", ".husky"];

export interface SandboxOptions {
  workspace: Pick<Workspace, "workdir" | "readable">;
  ownFiles: OwnFiles;
  /** Login files beyond the usual ones. */
  credentials: readonly string[];
  limits: Partial<ResourceLimits>;
}

/** What a job's settings ask of any sandbox that it opens. */
export function sandboxOptionsOf(settings: Settings, workspace: Workspace, ownFiles: OwnFiles): SandboxOptions {
  const services = [settings, ...Object.values(settings.services)];
  const logins = [...services.map((own) => own.oauthCredPath), process.env.CODEX_HOME];
  const credentials = logins.flatMap((path) => (path ? resolve(path) : []));
  return { workspace, ownFiles, credentials, limits: settings.resources };
}

let thread: Piscina<WrapRequest, string> | undefined;

/** Rejects unless a trial command has run inside it and the limits hold. */
export async function openSandbox(options: SandboxOptions): Promise<Sandbox> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), "troupe-sandbox-")));
  const sandbox = sandboxWithScratch(options, scratch);
  try {
    await trySandbox(sandbox, options);
    return sandbox;
  } catch (error) {
    await sandbox.close?.();
    throw error;
  }
}

/** One that has not been tried. `scratch` is the temporary folder of its commands, and goes when it closes. */
export function sandboxWithScratch(options: SandboxOptions, scratch: string): Sandbox {
  return resourceLimitedSandbox(new RuntimeSandbox(options, scratch), options.limits);
}

/** Rejects, with the cause, unless a command runs inside it and the limits hold. */
export async function trySandbox(sandbox: Sandbox, options: SandboxOptions): Promise<void> {
  const trial = async (): Promise<void> => {
    const command = await sandbox.wrap({ command: "true", args: [], cwd: options.workspace.workdir });
    const { code, stderr } = await runProcess(command, { timeoutMs: PROBE_TIMEOUT_MS });
    if (code !== 0) throw new Error(stderr.trim() || "a trial command failed");
  };
  const [tried, probed] = await Promise.allSettled([trial(), probeResourceLimits(options.limits)]);
  if (tried.status === "rejected") {
    const cure =
      "On Linux it needs bubblewrap, socat, ripgrep and user namespaces, and resource limits that can be set.";
    throw new TroupeError("config", `The sandbox cannot run: ${messageOf(tried.reason)}. ${cure}`);
  }
  if (probed.status === "rejected") throw probed.reason;
}

class RuntimeSandbox implements Sandbox {
  readonly id = "sandbox-runtime";
  /** For each command that has not ended, what takes its placeholders away. */
  readonly #releases = new Set<() => void>();
  #checked = false;

  constructor(
    private readonly options: SandboxOptions,
    private readonly scratch: string,
  ) {}

  async wrap({ command, args, cwd, env, bareEnv }: Command): Promise<Command> {
    const { workdir } = this.options.workspace;
    const inherited = Object.entries(bareEnv ? {} : childEnvironment()).filter(([name]) => INHERITED.test(name));
    const inner = Object.entries({ ...Object.fromEntries(inherited), TMPDIR: this.scratch, ...env });
    // Each word travels in a variable of its own. So the command's environment cannot affect the programs that start
    // the sandbox, and a long word does not grow by being quoted.
    const words = [...inner.map(([name, value]) => `${name}=${value}`), command, ...args];
    const carried = words.map((word, index) => [`CARRIED_${index}`, word] as const);
    const script = ["exec env -i", ...carried.map(([name]) => `"$${name}"`)].join(" ");
    // A command could leave a `bwrap` of its own in the workspace's part of PATH, such as node_modules/.bin.
    const searchPath = (process.env.PATH ?? "")
      .split(delimiter)
      .filter((folder) => isAbsolute(folder) && !isInside(workdir, folder))
      .join(delimiter);
    thread ??= new Piscina({
      filename: poolPath("guard"),
      minThreads: 1,
      maxThreads: 1,
      execArgv: [],
    });
    const ownPaths = await this.options.ownFiles.all();
    const onExit = this.#holdMissing(ownPaths);
    const filesystem = await this.#filesystem(ownPaths);
    const line = await thread.run({ script, searchPath, filesystem, check: !this.#checked });
    this.#checked = true;
    // Without SHLVL a bash whose input is a socket, as ours is, takes itself for a remote login and runs ~/.bashrc.
    const outer = { ...Object.fromEntries(carried), PATH: searchPath, SHLVL: "2" };
    return { command: "/bin/sh", args: ["-c", line], cwd, env: outer, bareEnv: true, onExit };
  }

  async close(): Promise<void> {
    for (const release of this.#releases) release();
    await rm(this.scratch, { recursive: true, force: true });
  }

  /** Keeps a command from creating the own files that are missing, until the result is called. */
  #holdMissing(ownPaths: readonly string[]): () => void {
    const { workdir } = this.options.workspace;
    const git = join(workdir, ".git");
    // A placeholder would make a plain folder look like a broken repository.
    const wanted = ownPaths.filter((path) => existsSync(git) || !isInside(git, path));
    const release = holdPlaceholders(workdir, wanted);
    this.#releases.add(release);
    return () => {
      release();
      this.#releases.delete(release);
    };
  }

  /** Worked out for each command, as files come and go. Only paths that exist are named, or files would be left behind. */
  async #filesystem(ownPaths: readonly string[]): Promise<WrapRequest["filesystem"]> {
    const { workspace, ownFiles, credentials } = this.options;
    const { workdir } = workspace;
    const git = join(workdir, ".git");
    const gitIsFolder = statSync(git, { throwIfNoEntry: false })?.isDirectory();
    const nested = await glob(GIT_CONTROL, { cwd: workdir, absolute: true, onlyFiles: false, suppressErrors: true });
    const scratches = SHARED_SCRATCH.map(expandHome);
    const logins = [...CREDENTIAL_PATHS, ...SHELL_FILES, ...credentials].map((path) => resolve(homedir(), path));
    const keyed: string[] = [];
    for (const file of ownFiles.settings)
      if (holdsSecret(await readFile(file, "utf8").catch(() => ""))) keyed.push(file);
    const present = (paths: readonly string[]): string[] =>
      paths.filter((path) => existsSync(path) && !isInside(path, workdir) && !isInside(path, this.scratch));
    return {
      allowWrite: [workdir, this.scratch],
      denyWrite: present([...ownPaths, ...nested, ...scratches, ...(gitIsFolder ? [] : [git])]),
      denyRead: present([...ownFiles.state, ...logins, ...keyed]),
      allowRead: [...workspace.readable],
    };
  }
}
