// Sessions of format 1 did not keep their shards, so a resume works them out again. These rules must never change.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isPrivateKey } from "../contracts/secrets.js";

const GENERATED_NAME =
  /(^|\/)([^/]+\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.(work\.)?sum)$|\.(js|css)\.map$|\.pb(\.gw)?\.go$|_pb2(_grpc)?\.pyi?$/;
const GENERATED_LINE = /^\s*(\/\/|#|\/?\*|--|<!--).*(@generated\b|generated\b.*do not (edit|modify))/i;

/** Whether the release that wrote format 1 put this file, which is readable today, into a shard. */
export function shardedByFormat1(dir: string, path: string): boolean {
  const data = readFileSync(join(dir, path));
  if (data.subarray(0, 8000).includes(0) || GENERATED_NAME.test(path)) return false;
  const text = new TextDecoder().decode(data);
  const head = text.slice(0, 2000).split("\n");
  if (isPrivateKey(text) || head.some((line) => GENERATED_LINE.test(line))) return false;
  if (!/\.([cm]?js|css|svg)$/.test(path)) return true;
  const bytes = Math.max(data.length, Buffer.byteLength(text));
  const lines = text.replace(/\n$/, "").split("\n").length;
  return !/[.-]min\.\w+$/.test(path) && !(bytes > 2000 && bytes / lines > 300);
}
