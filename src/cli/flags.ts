import { type Command, InvalidArgumentError, Option } from "commander";
import type { Settings } from "../config/settings.js";

export function parseNumber(text: string): number {
  if (text.trim() === "" || !Number.isFinite(Number(text))) throw new InvalidArgumentError("It must be a number.");
  return Number(text);
}

const HOUR_MS = 3_600_000;
const AGE_UNITS_MS: Record<string, number> = { h: HOUR_MS, d: 24 * HOUR_MS, w: 7 * 24 * HOUR_MS };

/** `12h`, `30d` or `8w`, in milliseconds. */
export function parseAge(text: string): number {
  const [, count, unit = ""] = /^(\d+(?:\.\d+)?) ?([a-z])$/.exec(text.trim().toLowerCase()) ?? [];
  const unitMs = AGE_UNITS_MS[unit];
  if (!unitMs) throw new InvalidArgumentError("It must be hours, days or weeks, such as 12h, 30d or 8w.");
  return Number(count) * unitMs;
}

/** For a flag that may be given more than once. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export const SETTING_FLAGS: readonly [key: keyof Settings, option: Option][] = [
  ["provider", new Option("--provider <name>", "the model service")],
  ["model", new Option("--model <id>", "the model")],
  ["baseUrl", new Option("--base-url <url>", "the service's endpoint")],
  ["llmApiKey", new Option("--llm-api-key <key>", "the API key")],
  ["oauthToken", new Option("--oauth-token <token>", "the bearer token of anthropic-oauth")],
  ["oauthCredPath", new Option("--oauth-cred <file>", "the login file of openai-codex-oauth")],
  ["claudeBin", new Option("--claude-bin <path>", "the program that anthropic-cli runs")],
  ["systemPrompt", new Option("--system <text>", "the system prompt")],
  ["maxTurns", new Option("--max-turns <n>", "model calls in one run").argParser(parseNumber)],
  [
    "maxConcurrent",
    new Option("--max-concurrent <n>", "model requests in flight; 0 is unlimited, auto finds the limit").argParser(
      (text) => (text === "auto" ? text : parseNumber(text)),
    ),
  ],
  ["workers", new Option("--workers <n>", "threads").argParser(parseNumber)],
  ["sandbox", new Option("--sandbox", "run commands in the sandbox")],
  ["strict", new Option("--strict", "keep data on this machine: local model, sandbox, deny by default")],
];

/** Settings flags belong to the program, so they work before or after any command. */
export function addSettingFlags(program: Command): void {
  program
    .optionsGroup("Settings, on every command:")
    .option("--config <file>", "read this settings file, and trust it");
  for (const [, option] of SETTING_FLAGS) program.addOption(option);
  program.optionsGroup("Options:");
}

export function example(command: Command, ...lines: string[]): Command {
  return command.addHelpText(
    "after",
    `\nExample${lines.length > 1 ? "s" : ""}:\n${lines.map((line) => `  ${line}`).join("\n")}`,
  );
}
