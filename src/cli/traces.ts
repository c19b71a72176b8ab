import type { Settings } from "../config/settings.js";
import { note } from "./exit.js";

/** Starts sending traces, if the environment names a collector and nothing sends them yet. */
export async function exportTraces(settings: Settings): Promise<void> {
  const { env } = process;
  if (!env.OTEL_EXPORTER_OTLP_ENDPOINT && !env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) return;
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === "true" || env.OTEL_TRACES_EXPORTER === "none") return;
  const { collectorUrl, hasSdk, mayTrace } = await import("../runtime/traces/open.js");
  const url = collectorUrl();
  const warn = (message: string): void => note(`troupe: ${message}`);
  if (!mayTrace(settings)) warn("No traces are sent: in strict mode the OTLP endpoint must be on this machine.");
  else if (url && !hasSdk()) await (await import("../runtime/traces/export.js")).exportSpans(url, warn);
}
