// What `troupe doctor --live` writes for a bug report. People attach it in public, so it holds no secret.
import { homedir } from "node:os";
import { settingsOfService } from "../../config/services.js";
import { DEFAULT_SERVICE, type Settings } from "../../config/settings.js";
import { packageVersion } from "../../contracts/package.js";
import { redact } from "../../guard/redact.js";
import type { DoctorCheck } from "./check.js";

/** The settings that shape a request, and that cannot hold a credential. */
const SHOWN = [
  "provider",
  "model",
  "region",
  "apiVersion",
  "serviceTier",
  "reasoningEffort",
  "temperature",
  "maxTokens",
  "contextWindow",
  "promptCache",
  "nativeTools",
  "codec",
] as const;

/** Masking a shorter value, such as a header's "1", would only garble the text. */
const SHORTEST_SECRET = 4;

export function doctorReport(settings: Settings, checks: readonly DoctorCheck[]): object {
  const names = [DEFAULT_SERVICE, ...Object.keys(settings.services)];
  const services = names.map((name) => ({ name, own: settingsOfService(settings, name) }));
  const secrets = services.flatMap(({ own }) => possibleSecrets(own)).sort((a, b) => b.length - a.length);
  const masked = (text: string): string =>
    secrets.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text).replaceAll(`${homedir()}/`, "~/");
  return redact({
    version: 1,
    troupe: packageVersion(),
    node: process.versions.node,
    platform: `${process.platform} ${process.arch}`,
    at: new Date().toISOString(),
    services: services.map(({ name, own }) => ({
      name,
      ...Object.fromEntries(SHOWN.map((key) => [key, own[key]])),
      headers: Object.keys(own.headers ?? {}),
    })),
    checks: checks.map((check) => ({ ...check, detail: masked(check.detail) })),
  });
}

/** A gateway may take its key in any header or in any part of its address, and may quote it in an error. */
function possibleSecrets({ llmApiKey = "", oauthToken = "", headers = {}, baseUrl }: Settings): string[] {
  const url = baseUrl === undefined ? undefined : new URL(baseUrl);
  const inAddress = url ? [url.username, url.password, ...url.searchParams.values()] : [];
  const longSegments = url?.pathname.match(/[^/]{16,}/g) ?? [];
  const inHeaders = Object.values(headers).map((value) => value.replace(/^(Bearer|Basic) /i, ""));
  const all = [llmApiKey, oauthToken, ...inHeaders, ...inAddress, ...longSegments];
  return all.filter((value) => value.length >= SHORTEST_SECRET);
}
