// sandbox-runtime reads the process's folder and PATH for itself, so it gets a thread on which both are ours to set.
import { fileURLToPath } from "node:url";
import { SandboxManager, type SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";

export interface WrapRequest {
  script: string;
  searchPath: string;
  filesystem: SandboxRuntimeConfig["filesystem"];
  /** Also check that the programs which the sandbox needs are there. */
  check: boolean;
}

// If its working directory were the workspace, it would search that before every command and mount placeholder files that break `git add`.
process.cwd = (): string => fileURLToPath(new URL(".", import.meta.url));

/** Gives the shell line that runs `script` confined. No proxy is ever started, so there is no way to any network. */
export default async function wrap({ script, searchPath, filesystem, check }: WrapRequest): Promise<string> {
  process.env.PATH = searchPath;
  if (check) {
    if (process.platform === "win32" || !SandboxManager.isSupportedPlatform())
      throw new Error("it needs Linux or macOS");
    // A warning means that Unix sockets would stay open.
    const { errors, warnings } = SandboxManager.checkDependencies();
    if (errors.length + warnings.length > 0) throw new Error([...errors, ...warnings].join("; "));
  }
  return SandboxManager.wrapWithSandbox(script, "bash", {
    filesystem,
    network: { allowedDomains: [], deniedDomains: [] },
  });
}
