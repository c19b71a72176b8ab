// The OpenTelemetry SDK of the command. A program that uses the library registers its own.
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider, type SpanExporter } from "@opentelemetry/sdk-trace-node";
import { ignore } from "../../contracts/async.js";
import { packageVersion } from "../../contracts/package.js";
import { rootCause, showUrl } from "../../providers/network.js";

/** A wide fan-out overflows the SDK's usual 2,048. At exit the exporter sends at most 30 batches of 512. */
const QUEUED_SPANS = 14_000;

/** Sends spans to the collector at `url`, which is the environment's, until the process ends. Warns once at most. */
export async function exportSpans(url: string, warn: (message: string) => void): Promise<void> {
  const { env } = process;
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/json";
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    return warn("No traces are sent, since the OTLP endpoint is not an http or https URL.");
  if (protocol !== "http/json" && protocol !== "http/protobuf")
    return warn(`No traces are sent, since the OTLP protocol is ${protocol}. Use http/json or http/protobuf.`);

  const { OTLPTraceExporter } = await (protocol === "http/json"
    ? import("@opentelemetry/exporter-trace-otlp-http")
    : import("@opentelemetry/exporter-trace-otlp-proto"));
  const exporter = tellingFirstFailure(new OTLPTraceExporter(), (cause) =>
    warn(`Traces could not be sent to ${showUrl(url)} (${cause}).`),
  );
  const maxQueueSize = env.OTEL_BSP_MAX_QUEUE_SIZE ? undefined : QUEUED_SPANS;
  const service = resourceFromAttributes({ "service.name": "troupe", "service.version": packageVersion() });
  const provider = new NodeTracerProvider({
    resource: defaultResource()
      .merge(service)
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(exporter, { maxQueueSize })],
  });
  provider.register();
  process.once("beforeExit", () => void provider.shutdown().catch(ignore));
}

function tellingFirstFailure(exporter: SpanExporter, tell: (cause: string) => void): SpanExporter {
  let told = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !told) tell(rootCause(result.error));
        told ||= result.error !== undefined;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
