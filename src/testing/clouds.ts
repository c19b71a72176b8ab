// Claude as Bedrock and Vertex serve it.
import { createHash, createHmac } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { crc32 } from "node:zlib";
import { z } from "zod";
import { anthropicFormat } from "./anthropic.js";
import { AWS_KEYS } from "./defaults.js";
import { namedEvent } from "./reply.js";
import { demand, shaped } from "./rules.js";
import type { Format } from "./types.js";

const CURRENT_VERSION = "2026-10-21";
const FRAME_OVERHEAD_BYTES = 16;
const BEDROCK_PATH = /\/model\/([^/]+)\/invoke-with-response-stream/;
const VERTEX_PATH = /\/projects\/[^/]+\/locations\/[^/]+\/publishers\/anthropic\/models\/([^/]+):streamRawPredict/;

const cloudBody = z.looseObject({ anthropic_version: z.string(), model: z.never().optional() });

const EXCEPTIONS = {
  "rate-limit": [429, "ThrottlingException"],
  overloaded: [503, "ServiceUnavailableException"],
  "server-error": [500, "InternalServerException"],
  quota: [400, "ValidationException", "Your credit balance is too low."],
  auth: [403, "UnrecognizedClientException", "The security token included in the request is invalid."],
  overflow: [400, "ValidationException", "Input is too long for requested model."],
  invalid: [400, "ValidationException"],
} as const;

export const bedrockFormat: Format = {
  ...anthropicFormat,
  path: BEDROCK_PATH,
  contentType: "application/vnd.amazon.eventstream",

  parse(body, context) {
    const { anthropic_version: version, ...rest } = shaped(cloudBody, body);
    const model = decodeURIComponent(BEDROCK_PATH.exec(context.path ?? "")?.[1] ?? "");
    demand(!("stream" in rest), "stream: Extra inputs are not permitted");
    demand(version !== CURRENT_VERSION || !/-4-[0-6]\b/.test(model), "Invalid API version for this model");
    return anthropicFormat.parse({ ...rest, model, stream: true }, context);
  },

  frame(events) {
    const data = [...events.matchAll(/^data: (.*)$/gm)].map(([, json = ""]) => json);
    return Buffer.concat(data.map(frameOf));
  },

  streamError(kind) {
    if (kind === "cyber-policy") return anthropicFormat.streamError(kind);
    const name = kind === "rate-limit" ? "throttlingException" : "serviceUnavailableException";
    return namedEvent("exception", { name, message: `Simulated ${kind}` });
  },

  error(kind, message) {
    const [status, type, words = message] = EXCEPTIONS[kind] as readonly [number, string, string?];
    return [status, { message: words }, { "x-amzn-errortype": type }];
  },
};

export const vertexFormat: Format = {
  ...anthropicFormat,
  path: VERTEX_PATH,
  parse(body, context) {
    const { anthropic_version: _version, ...rest } = shaped(cloudBody, body);
    const model = decodeURIComponent(VERTEX_PATH.exec(context.path ?? "")?.[1] ?? "");
    return anthropicFormat.parse({ ...rest, model }, context);
  },
};

function frameOf(json: string): Buffer {
  const { type, name = "", message } = JSON.parse(json) as Record<string, string | undefined>;
  if (type === "exception") return framed({ ":message-type": "exception", ":exception-type": name }, { message });
  return framed({ ":message-type": "event", ":event-type": "chunk" }, { bytes: Buffer.from(json).toString("base64") });
}

/** One frame of AWS's event stream: two lengths, their checksum, the headers, the payload, and a checksum of it all. */
function framed(headers: Record<string, string>, payload: object): Buffer {
  const uint32 = (value: number): Buffer => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  // A header is its name's length, its name, the type 7 for a string, two bytes of length, and its value.
  const fields = Object.entries({ ...headers, ":content-type": "application/json" }).map(([name, value]) =>
    Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
  );
  const head = Buffer.concat(fields);
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([uint32(FRAME_OVERHEAD_BYTES + head.length + body.length), uint32(head.length)]);
  const frame = Buffer.concat([prelude, uint32(crc32(prelude)), head, body]);
  return Buffer.concat([frame, uint32(crc32(frame))]);
}

/** Works out Signature Version 4 afresh, from the simulator's own keys. */
export function isSignedForAws({ url = "", headers }: IncomingMessage, body: Buffer): boolean {
  const form =
    /^AWS4-HMAC-SHA256 Credential=([^/]+)\/(\S+\/bedrock\/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$/;
  const [, keyId, scope = "", names = "", signature] = form.exec(headers.authorization ?? "") ?? [];
  if (keyId !== AWS_KEYS.accessKeyId) return false;
  const sha256 = (data: string | Buffer): string => createHash("sha256").update(data).digest("hex");
  const [path = "", query = ""] = url.split("?");
  const signedLines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const encodedPath = path.split("/").map(encodeURIComponent).join("/");
  const canonical = ["POST", encodedPath, query, signedLines.join(""), names, sha256(body)].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha256(canonical)].join("\n");
  let key: Buffer = Buffer.from(`AWS4${AWS_KEYS.secretAccessKey}`);
  for (const part of [...scope.split("/"), toSign]) key = createHmac("sha256", key).update(part).digest();
  return key.toString("hex") === signature;
}
