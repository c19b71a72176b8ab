// What the wire formats decide in the same way.
import type { EncodedFile, Frame } from "../contracts/message.js";
import type { DriverSpec, ModelRequest } from "../contracts/provider.js";

/** The name that the service knows a model under. */
export function deployedName({ deployments = {} }: Pick<DriverSpec, "deployments">, model: string): string {
  return (Object.hasOwn(deployments, model) && deployments[model]) || model;
}

/** Nothing unless the user chose one. A frame holds 0 where they did not, since task keys have always covered that. */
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

/** The places at which Claude's cache is marked. */
export function markedPlaces({ places, history }: ModelRequest): number[] {
  const marked = [0, places.forkPoint, places.previousRequest, places.more ? history.length : undefined];
  return marked.filter((place) => place !== undefined);
}
