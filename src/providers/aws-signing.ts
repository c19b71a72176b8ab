// Signs a request for Bedrock, with AWS's own package. It runs on the thread that has the body.
import { createHash, createHmac, type Hash } from "node:crypto";
import type { AwsSigning, Endpoint } from "../contracts/provider.js";
import { importPeer } from "./peers.js";

/** The signer takes its hash function from its caller. */
class Sha256 {
  readonly #hash: Pick<Hash, "digest"> & { update(data: string | Uint8Array): unknown };

  constructor(secret?: unknown) {
    this.#hash = secret ? createHmac("sha256", secret as Uint8Array) : createHash("sha256");
  }

  update(data: unknown): void {
    this.#hash.update(data as Uint8Array);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}

export function loadSigner(): Promise<typeof import("@smithy/signature-v4")> {
  return importPeer("@smithy/signature-v4", "Signing for bedrock", () => import("@smithy/signature-v4"));
}

export async function signed(
  endpoint: Endpoint,
  { region, ...credentials }: AwsSigning,
  body: readonly Uint8Array[],
): Promise<Endpoint> {
  const { SignatureV4 } = await loadSigner();
  const { protocol, host, hostname, pathname, searchParams } = new URL(endpoint.url);
  // Hashed here, piece by piece, so that a shared prefix is not copied.
  const hash = createHash("sha256");
  for (const chunk of body) hash.update(chunk);
  const { headers } = await new SignatureV4({ service: "bedrock", region, credentials, sha256: Sha256 }).sign({
    method: "POST",
    protocol,
    hostname,
    path: pathname,
    query: Object.fromEntries(searchParams),
    headers: { ...endpoint.headers, host, "x-amz-content-sha256": hash.digest("hex") },
  });
  return { ...endpoint, headers };
}
