// What the wire formats decide in the same way.
import type { EncodedFile, Frame } from "../contracts/message.js";
import type { DriverSpec, ModelRequest } from "../contracts/provider.js";

/** The name that the service knows a model under. */
export function deployedName({ deployments = {} }: Pick<DriverSpec, "deployments">, model: string): string {
  return (Object.hasOwn(deployments, model) && deployments[model]) || model;
}

/** The temperature to send: none unless the user chose one. Unset, it is 0 in the frame, because stored keys hash that. */
export function temperatureOf(spec: DriverSpec, { temperature, setsTemperature }: Frame): number | undefined {
  return spec.temperatureIsSet || setsTemperature || temperature !== 0 ? temperature : undefined;
}

export function dataUrlOf({ mediaType, base64 }: EncodedFile): string {
  return `data:${mediaType};base64,${base64}`;
}

/** OpenAI demands a name for a PDF. */
export function pdfNameOf({ hash }: EncodedFile): string {
  return `${hash.slice(0, 16)}.pdf`;
}

export const CLAUDE_MARK: Uint8Array = Buffer.from(',"cache_control":{"type":"ephemeral"}');

/** Where a cache mark goes in the JSON of a message that ends in a list of blocks: before the last block's brace. */
export function markInLastBlock(json: string): number {
  return json.length - "}]}".length;
}

/**
 * Where Claude's cache is marked, as counts of messages: after the system prompt, where the agent was forked, where its
 * last request ended, and at the end if more will follow.
 */
export function markedPlaces({ places, history }: ModelRequest): number[] {
  const marked = [0, places.forkPoint, places.previousRequest, places.more ? history.length : undefined];
  return marked.filter((place) => place !== undefined);
}
