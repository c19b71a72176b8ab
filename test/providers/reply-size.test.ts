import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { exchange } from "../../src/providers/http.js";
import { serve } from "./support.js";

const MEBIBYTE = Buffer.alloc(2 ** 20);

/** Fetches 256 MiB and `extra` bytes, and counts them without keeping any. */
async function bytesRead(extra: number) {
  const { url } = await serve((_request, response) => {
    Readable.from([...Array(256).fill(MEBIBYTE), Buffer.alloc(extra)]).pipe(response);
  });
  let bytes = 0;
  const reader = { feed: (chunk) => (bytes += chunk.length), end: () => bytes };
  const { value } = await exchange({ url, headers: {} }, undefined, reader, new AbortController().signal);
  return value;
}

test("a reply of 256 MiB is read, and one byte more fails the request", async () => {
  expect(await bytesRead(0)).toBe(256 * 2 ** 20);
  await expect(bytesRead(1)).rejects.toMatchObject({ kind: "service", message: expect.stringContaining("larger") });
});
