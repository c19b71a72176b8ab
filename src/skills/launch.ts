// How a skill's code is started, and what the model is told when it fails.
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { troupeHome } from "../config/home.js";
import { messageOf } from "../contracts/errors.js";
import type { ExecResult, ToolContext } from "../contracts/tool.js";

export const VENV = ".venv";
export const SYSTEM_PYTHON = process.platform === "win32" ? "python" : "python3";
const STDERR_TAIL_CHARACTERS = 2000;

export type Exec = ToolContext["exec"];
export type Launcher = Pick<ToolContext, "exec" | "audit">;

export function venvPython(dir: string): string {
  return process.platform === "win32" ? join(dir, VENV, "Scripts", "python.exe") : join(dir, VENV, "bin", "python");
}

/** The skill's own Python where it has one, and the variables under which any of its code runs. */
export function environmentOf(dir: string): { python: string; env: Record<string, string> } {
  // Trust does not cover `__pycache__`, so Python keeps its bytecode in Troupe's cache instead. Many container images
  // set PYTHONDONTWRITEBYTECODE, with which each call would compile the standard library again.
  const bytecode = { PYTHONPYCACHEPREFIX: join(troupeHome(), "cache", "python"), PYTHONDONTWRITEBYTECODE: "" };
  const env = { SKILL_DIR: dir, PYTHONUTF8: "1", ...bytecode };
  if (!existsSync(join(dir, VENV))) return { python: SYSTEM_PYTHON, env };
  const python = venvPython(dir);
  return {
    python,
    env: { ...env, VIRTUAL_ENV: join(dir, VENV), PATH: dirname(python) + delimiter + process.env.PATH },
  };
}

/** An `exec` that writes each start and end to the audit trail. Nothing runs if its start cannot be kept. */
export function audited({ exec, audit }: Launcher, details: { skill: string; script: string; args: unknown }): Exec {
  return async (...command) => {
    await audit("skill_script", { ...details, stage: "start" });
    const result = await exec(...command).catch(async (error: unknown) => {
      await audit("skill_script", { ...details, stage: "end", error: messageOf(error) });
      throw error;
    });
    await audit("skill_script", { ...details, stage: "end", code: result.code, timedOut: result.timedOut });
    return result;
  };
}

/** A program's stdout. If it failed, throws its exit code and the end of what it said. */
export function outputOf(what: string, { code, signal, stdout, stderr, timedOut }: ExecResult): string {
  if (code === 0) return stdout.trimEnd();
  const ending = timedOut ? "timed out" : code === null ? `was ended by ${signal}` : `failed with exit code ${code}`;
  const said = Object.entries({ stdout, stderr })
    .filter(([, text]) => text.trim())
    .map(
      ([stream, text]) => `\nThe end of ${stream}:\n${text.trimEnd().slice(-STDERR_TAIL_CHARACTERS).toWellFormed()}`,
    );
  throw new Error(`${what} ${ending}.${said.join("")}`);
}
