// Bedrock and Vertex take Anthropic's requests with the model in the path, and the API's version in the body.
import { TroupeError } from "../contracts/errors.js";
import type { Endpoint } from "../contracts/provider.js";
import { ANTHROPIC_VERSION, type ClaudeHost } from "./anthropic.js";
import { awsFrames } from "./aws-frames.js";
import { signed } from "./aws-signing.js";
import { postForEvents } from "./events.js";
import { claudeVersion } from "./families.js";
import { under } from "./network.js";

/** Bedrock has the current version only for Claude 4.7 and later. */
const OLDER_BEDROCK_VERSION = "bedrock-2023-05-31";

const bedrock: ClaudeHost = {
  opening(model) {
    const version = claudeVersion(model);
    return { anthropic_version: version >= 4.7 ? ANTHROPIC_VERSION : OLDER_BEDROCK_VERSION };
  },
  closing: {},
  async post({ endpoint, model }, body, decoder, sink, signal) {
    const target = at(endpoint, `/model/${pathSegment(model)}/invoke-with-response-stream`);
    const allowed = target.signing ? await signed(target, target.signing, body) : target;
    return postForEvents(allowed, body, decoder, sink, signal, awsFrames);
  },
};

const vertex: ClaudeHost = {
  opening: () => ({ anthropic_version: ANTHROPIC_VERSION }),
  closing: { stream: true },
  post: ({ endpoint, model }, ...rest) =>
    postForEvents(at(endpoint, `/publishers/anthropic/models/${pathSegment(model)}:streamRawPredict`), ...rest),
};

export const CLAUDE_HOSTS: Record<"bedrock" | "vertex", ClaudeHost> = { bedrock, vertex };

function at(endpoint: Endpoint | undefined, path: string): Endpoint {
  if (!endpoint) throw new TroupeError("config", "The provider has no endpoint.");
  return { ...endpoint, url: under(endpoint.url, path) };
}

/** A model's name as one part of a path. The vendors' SDKs leave `:` and `@` as they are. */
function pathSegment(model: string): string {
  if (/^\.+$/.test(model))
    throw new TroupeError("config", `There is no model named "${model}".`, { fault: { free: true } });
  return encodeURIComponent(model.toWellFormed()).replaceAll("%3A", ":").replaceAll("%40", "@");
}
