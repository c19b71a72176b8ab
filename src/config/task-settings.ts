// The one definition of the settings that shape a run's tasks. A session records them, and a resume takes them up again.
import { isDeepStrictEqual } from "node:util";
import type { Service } from "../contracts/provider.js";
import { type SettingKey, snakeCase } from "./keys.js";
import type { ServiceSettings, Settings } from "./settings.js";

/** Which service answers, and as which model. */
const SERVICE_KEYS = ["provider", "model", "baseUrl"] as const;
/** What the model is shown, and how it is asked. A change to one of these buys finished tasks again. */
const ANSWER_KEYS = [
  "systemPrompt",
  "reasoningEffort",
  "temperature",
  "codec",
  "nativeTools",
  "maxToolResultBytes",
  "contextWindow",
] as const;
/** How the service is reached. These change no answer, but a resume needs them. */
const ACCESS_KEYS = ["oauthCredPath", "claudeBin", "region", "project", "apiVersion", "deployments"] as const;

const SHAPING_KEYS = [...SERVICE_KEYS, ...ANSWER_KEYS] as const satisfies SettingKey[];
const RECORDED_KEYS = [...SHAPING_KEYS, ...ACCESS_KEYS] as const satisfies SettingKey[];
/** A named service is recorded whole but for these, since a resume may have nothing else of it. */
const SECRET_KEYS: readonly string[] = ["llmApiKey", "oauthToken", "headers"] satisfies SettingKey[];

export type TaskSettings = Pick<Settings, (typeof SHAPING_KEYS)[number]>;

/** What a session keeps of its settings. No credential is among them. */
export interface RecordedSettings {
  settings?: Partial<Settings>;
  /** The settings that shape answers and that were not set. Older sessions say that only of `systemPrompt`, by leaving it out. */
  unset?: SettingKey[];
  /** Its `base_url` may hold a credential, so it is not among those settings, and a resume must be given it again. */
  endpointWithheld?: boolean;
  /** The named services that are recorded without their credential or address, and so must be defined again. */
  servicesWithheld?: string[];
}

/** What tells one source of answers from another, beside the frame. Stored keys are made of it, so it cannot change. */
export function answerSource(settings: TaskSettings, service: Pick<Service, "name" | "cluster">): unknown[] {
  const { baseUrl, codec, nativeTools, maxToolResultBytes } = settings;
  // The host keeps a local stand-in's answers apart from those of the real model whose name it takes.
  const host = service.cluster?.ownEndpoints ? "cluster" : hostOf(baseUrl);
  return [service.name, host, codec, nativeTools, maxToolResultBytes];
}

export function recordSettings(settings: Settings): RecordedSettings {
  const kept: Partial<Settings> = Object.fromEntries(RECORDED_KEYS.map((key) => [key, settings[key]]));
  // A resume keeps what the run was allowed, so it keeps what contained that too.
  if (settings.strict) kept.strict = true;
  if (settings.sandbox) kept.sandbox = true;
  if (settings.serviceTier) kept.serviceTier = settings.serviceTier;
  if (Object.keys(settings.prices).length > 0) kept.prices = settings.prices;
  const endpointWithheld = mayHoldSecret(settings.baseUrl);
  if (endpointWithheld) kept.baseUrl = undefined;

  const services = Object.entries(settings.services);
  const withheld = services.filter(([, own]) => !isDeepStrictEqual(own, withoutSecrets(own)));
  if (services.length > 0)
    kept.services = Object.fromEntries(services.map(([name, own]) => [name, withoutSecrets(own)]));
  return {
    settings: kept,
    unset: ANSWER_KEYS.filter((key) => settings[key] === undefined),
    endpointWithheld,
    servicesWithheld: withheld.map(([name]) => name),
  };
}

/** The settings for a resume: today's, with what the session recorded in place of all that is not `pinned`. */
export function resumeSettings(
  present: Settings,
  record: RecordedSettings,
  pinned: (key: SettingKey) => boolean,
): Settings {
  const { services = {}, prices, serviceTier, ...recorded } = record.settings ?? {};
  const taken = [...(record.unset ?? []).map((key) => [key, undefined]), ...Object.entries(recorded)];
  const settings: Settings = { ...present, ...Object.fromEntries(taken.filter(([key]) => !pinned(key as SettingKey))) };
  // These two change only the bill, so today's go first.
  settings.serviceTier = present.serviceTier ?? (settings.provider === recorded.provider ? serviceTier : undefined);
  settings.prices = { ...prices, ...present.prices };
  settings.services = { ...present.services };
  for (const [name, then] of Object.entries(services)) {
    const now = Object.hasOwn(present.services, name) ? present.services[name] : undefined;
    if (now) settings.services[name] = resumeService(now, then);
    else if (!record.servicesWithheld?.includes(name)) settings.services[name] = then;
  }
  return settings;
}

/** A setting, as a file spells it, that would keep a resume from using the answers which the run has paid for. */
export function changedSetting(
  { settings: then, unset = ["systemPrompt"] }: RecordedSettings,
  now: Settings,
): string | undefined {
  if (!then) return undefined;
  const isKnown = (key: SettingKey): boolean => then[key] !== undefined || unset.includes(key);
  const key = SHAPING_KEYS.find((each) => isKnown(each) && differs(each, then, now));
  if (key) return snakeCase(key);
  for (const [name, earlier] of Object.entries(then.services ?? {})) {
    const later = Object.hasOwn(now.services, name) ? now.services[name] : undefined;
    const inner = later && SHAPING_KEYS.find((each) => differs(each, earlier, later));
    if (inner) return `services.${name}.${snakeCase(inner)}`;
  }
  return undefined;
}

function differs(key: keyof TaskSettings, then: Partial<TaskSettings>, now: Partial<TaskSettings>): boolean {
  // An address that holds a key is not recorded, and a local server may come back on another port.
  if (key === "baseUrl") return then.baseUrl !== undefined && hostOf(then.baseUrl) !== hostOf(now.baseUrl);
  // Unset, these two mean whatever the run began with.
  if ((key === "provider" || key === "model") && now[key] === undefined) return false;
  if (key === "temperature") return (then[key] ?? 0) !== (now[key] ?? 0);
  return then[key] !== now[key];
}

/** A credential goes only where its own definition sends it, so a service that has moved is taken as it is now. */
function resumeService(now: ServiceSettings, then: ServiceSettings): ServiceSettings {
  if (now.provider !== then.provider || differs("baseUrl", then, now)) return now;
  const shaping: Partial<TaskSettings> = then;
  const keys = ["model" as const, ...ANSWER_KEYS].filter((key) => key in then || key in now);
  return { ...now, ...Object.fromEntries(keys.map((key) => [key, shaping[key]])) };
}

function withoutSecrets(own: ServiceSettings): ServiceSettings {
  const isSecret = (key: string): boolean =>
    SECRET_KEYS.includes(key) || (key === "baseUrl" && mayHoldSecret(own.baseUrl));
  return Object.fromEntries(Object.entries(own).filter(([key]) => !isSecret(key))) as ServiceSettings;
}

/** Some gateways take their key in the address. */
function mayHoldSecret(url: string | undefined): boolean {
  const address = url === undefined ? undefined : new URL(url);
  return Boolean(address?.password || address?.username || address?.search);
}

function hostOf(url: string | undefined): string | undefined {
  return url && new URL(url).hostname;
}
