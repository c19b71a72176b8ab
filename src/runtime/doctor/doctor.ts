// Checks that Troupe can run here, and says how to mend what cannot.
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { settingsOfService } from "../../config/services.js";
import type { Settings } from "../../config/settings.js";
import { asTroupeError, messageOf } from "../../contracts/errors.js";
import type { Service } from "../../contracts/provider.js";
import { oneLine } from "../../contracts/text.js";
import { OwnFiles } from "../../guard/own-files.js";
import { openSandbox } from "../../guard/sandbox.js";
import { runProcess } from "../../process/start.js";
import { assertOwnCredential } from "../../providers/discovery.js";
import { isNamed } from "../../providers/presets.js";
import { findProvider, NO_PROVIDER_ADVICE } from "../../providers/service.js";
import { serviceFor } from "../start.js";
import type { DoctorCheck } from "./check.js";
import { checkDisk } from "./disk.js";

const OLDEST_NODE = "20.18.1";
const PROGRAM_TIMEOUT_MS = 10_000;
const NO_CALL: DoctorCheck = {
  name: "reply",
  state: "skip",
  detail: "No call is made until the failures above are mended.",
};

/** Gives each check as it ends, for the default service and each named one. Only `live` makes a model call. */
export async function* diagnose(
  settings: Settings,
  { live, signal }: { live?: boolean; signal?: AbortSignal } = {},
): AsyncGenerator<DoctorCheck> {
  yield checkNode(process.versions.node);
  const services = [undefined, ...Object.keys(settings.services)];
  const unusable = new Set<string | undefined>();
  for (const service of services) {
    for await (const check of checkService(settingsOfService(settings, service), service !== undefined)) {
      if (check.state === "fail") unusable.add(service);
      yield { ...check, service };
    }
  }
  yield await checkRipgrep();
  yield await checkSandbox(settings);
  yield await checkDisk(settings);
  if (!live) return;
  const { checkLive } = await import("./live.js");
  for (const service of services) {
    const checks = unusable.has(service) ? [NO_CALL] : checkLive(settingsOfService(settings, service), signal);
    for await (const check of checks) yield { ...check, service };
  }
}

export function checkNode(version: string): DoctorCheck {
  if (version.localeCompare(OLDEST_NODE, "en", { numeric: true }) >= 0)
    return { name: "node", state: "ok", detail: version };
  return { name: "node", state: "fail", detail: `${version} is too old. Install Node ${OLDEST_NODE} or later.` };
}

export async function* checkService(settings: Settings, isNamedService: boolean = false): AsyncGenerator<DoctorCheck> {
  let service: Service | undefined;
  try {
    if (!(await findProvider(settings))) {
      yield { name: "credential", state: "fail", detail: `None was found. ${NO_PROVIDER_ADVICE}` };
      return;
    }
    if (isNamedService) assertOwnCredential(settings);
    service = await serviceFor(settings);
    await service.endpoint?.();
    const listing = await service.listModels?.().catch(asTroupeError);
    if (listing instanceof Error && listing.kind === "auth") throw listing;
    const { credential, discovered } = service.facts;
    const origin = credential ? `from ${credential}` : "with no key";
    yield {
      name: "credential",
      state: "ok",
      detail: `${service.name} ${origin}${discovered ? ", the first found" : ""}`,
    };
    yield await checkEndpoint(service, listing, settings);
    yield await checkModel(service, Array.isArray(listing) ? listing : []);
  } catch (cause) {
    const { kind, message } = asTroupeError(cause);
    yield {
      name: kind === "auth" ? "credential" : kind === "config" ? "settings" : "endpoint",
      state: "fail",
      detail: message,
    };
  } finally {
    await service?.close?.();
  }
}

async function checkEndpoint(
  service: Service,
  listing: string[] | Error | undefined,
  settings: Settings,
): Promise<DoctorCheck> {
  const name = "endpoint";
  const { endpoint } = service.facts;
  if (service.name === "anthropic-cli") {
    const version = await versionOf(settings.claudeBin);
    const cure = "Install Claude Code, or name it with --claude-bin.";
    return version === undefined
      ? { name, state: "fail", detail: `${settings.claudeBin} does not run. ${cure}` }
      : { name, state: "ok", detail: `${settings.claudeBin} ${version}; --live tries its login` };
  }
  if (!listing) return { name, state: "skip", detail: `${endpoint} has no free call. --live tries it.` };
  if (Array.isArray(listing)) return { name, state: "ok", detail: `${endpoint} answers` };
  if (asTroupeError(listing).fault?.retry) return { name, state: "fail", detail: listing.message };
  return {
    name,
    state: "warn",
    detail: `${endpoint} does not list its models. ${listing.message} --live tries a call.`,
  };
}

async function checkModel(service: Service, listed: readonly string[]): Promise<DoctorCheck> {
  const { name: model, contextWindow, price } = await service.describe(service.defaultModel, listed.length > 0);
  const { codec, tokenizer } = service.facts;
  const facts = [
    `window ${contextWindow ?? "unknown"}`,
    price ? `$${price.input} in and $${price.output} out a million tokens` : "price unknown",
    `${codec} tool calls`,
    `${tokenizer} token counts`,
  ];
  // An alias is listed under its dated name.
  const known = listed.length === 0 || listed.some((id) => isNamed(id.replace(/-\d{8}$/, ""), model) || id === model);
  const advice = [
    !known && `The service does not list it. Choose with --model from: ${oneLine(listed.join(", "), 300)}.`,
    !contextWindow && "Set context_window, or a conversation is compacted only once it overflows.",
  ].filter(Boolean);
  return {
    name: "model",
    state: advice.length > 0 ? "warn" : "ok",
    detail: [`${model}: ${facts.join(", ")}.`, ...advice].join(" "),
  };
}

async function checkRipgrep(): Promise<DoctorCheck> {
  const name = "ripgrep";
  try {
    const version = await versionOf((await import("@vscode/ripgrep")).rgPath);
    if (version === undefined) throw new Error("it does not run");
    return { name, state: "ok", detail: version };
  } catch (error) {
    const cure = 'Reinstall Troupe with its optional packages ("npm install --include=optional").';
    return { name, state: "warn", detail: `Searches will be slower (${oneLine(messageOf(error), 200)}). ${cure}` };
  }
}

/** Runs a trial command in an empty folder. Only settings that call for the sandbox make its absence a failure. */
export async function checkSandbox(settings: Settings): Promise<DoctorCheck> {
  const name = "sandbox";
  const workdir = await realpath(await mkdtemp(join(tmpdir(), "troupe-doctor-")));
  try {
    const sandbox = await openSandbox({
      workspace: { workdir, readable: [] },
      ownFiles: new OwnFiles(workdir, settings, []),
      credentials: [],
      limits: settings.resources,
    });
    await sandbox.close?.();
    const caveat = sandbox.hardResourceLimits ? "" : ", though one is waived or, for root, only polled";
    return { name, state: "ok", detail: `${sandbox.id} runs, and its resource limits hold${caveat}` };
  } catch (error) {
    return { name, state: settings.sandbox || settings.strict ? "fail" : "warn", detail: messageOf(error) };
  } finally {
    await rm(workdir, { recursive: true, force: true });
  }
}

async function versionOf(command: string): Promise<string | undefined> {
  const ran = await runProcess({ command, args: ["--version"] }, { timeoutMs: PROGRAM_TIMEOUT_MS }).catch(
    () => undefined,
  );
  return ran?.code === 0 ? oneLine(ran.stdout.split("\n")[0] ?? "", 80) : undefined;
}
