import { TroupeError } from "../contracts/errors.js";
import { didYouMean } from "../contracts/spelling.js";
import { DEFAULT_SERVICE, OWN_SERVICE_KEYS, type Settings, settingsSchema } from "./settings.js";

/** Which service and model to use. What is absent is the default. */
export interface ModelChoice {
  /** A name from the setting `services`. */
  service?: string;
  model?: string;
}

/** The name as events and reports give it: nothing for the service of the top-level settings. */
export function serviceName(name: string | undefined): string | undefined {
  return name === DEFAULT_SERVICE ? undefined : name;
}

/** The settings as one service sees them. It shares how the work is done, and nothing that describes another service. */
export function settingsOfService(settings: Settings, name: string | undefined): Settings {
  if (name === undefined || name === DEFAULT_SERVICE) return settings;
  const own = Object.hasOwn(settings.services, name) ? settings.services[name] : undefined;
  if (!own) {
    const guess = didYouMean(name, Object.keys(settings.services));
    const cure = guess || ' Define it under "services", or give the --config that does.';
    throw new TroupeError("config", `There is no service named ${JSON.stringify(name)}.${cure}`);
  }
  const defaults = OWN_SERVICE_KEYS.map((key) => [key, settingsSchema.shape[key].parse(undefined)]);
  const given = Object.entries(own).filter(([, value]) => value !== undefined);
  const prices = { ...settings.prices, ...own.prices };
  return { ...settings, ...Object.fromEntries([...defaults, ...given]), prices };
}
