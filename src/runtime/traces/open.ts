// Whether a job is traced. This is the only file of the folder that loads in a process with no OpenTelemetry SDK.
import type { Bus } from "../../bus/bus.js";
import type { Settings } from "../../config/settings.js";
import { isLoopback } from "../../providers/network.js";
import type { JobTracer } from "./job-tracer.js";

/** Where every copy of version 1 of the OpenTelemetry API looks for the registered SDK. */
const API_REGISTRY = Symbol.for("opentelemetry.js.api.1");

export function hasSdk(): boolean {
  return Reflect.get(globalThis, API_REGISTRY)?.trace !== undefined;
}

/** The collector that the environment names. */
export function collectorUrl(): string | undefined {
  const { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: ofTraces, OTEL_EXPORTER_OTLP_ENDPOINT: ofAll } = process.env;
  return ofTraces?.trim() || ofAll?.trim() || undefined;
}

/** In strict mode no span is made while the environment names a collector on another machine, whoever would send it. */
export function mayTrace({ strict }: Pick<Settings, "strict">): boolean {
  const url = collectorUrl();
  return !strict || url === undefined || (URL.canParse(url) && isLoopback(url));
}

export async function openTracer(settings: Settings, bus: Bus): Promise<JobTracer | undefined> {
  if (!hasSdk() || !mayTrace(settings)) return undefined;
  return new (await import("./job-tracer.js")).JobTracer(bus);
}
