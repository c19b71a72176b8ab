import { createHash, timingSafeEqual } from "node:crypto";
import { readdir, realpath } from "node:fs/promises";
import { isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { join, resolve } from "node:path";
import type { MiddlewareHandler } from "hono";
import { existingFolder } from "../config/folder.js";
import { isInside } from "../contracts/paths.js";
import { refusal } from "./refusal.js";

const MOST_FOLDERS = 1000;
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

function urlOf(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

/** An address or a name as a URL spells it. */
export function urlHost(host: string): string {
  return isIPv6(host) ? `[${host}]` : host;
}

export function isWildcard(host: string): boolean {
  return host === "0.0.0.0" || host === "::";
}

export function isLoopback(host: string): boolean {
  return LOOPBACK.includes(host);
}

/** The names that a server on this address answers to. Any other may be a hostile site's, pointed here by DNS. */
export function ownHosts(host: string, allowed: readonly string[]): Set<string> {
  const addresses = (): string[] =>
    Object.values(networkInterfaces()).flatMap((all = []) => all.map(({ address }) => address));
  const names = [...LOOPBACK, host, ...allowed, ...(isWildcard(host) ? [hostname(), ...addresses()] : [])];
  return new Set(names.flatMap((name) => urlOf(`http://${urlHost(name)}`)?.hostname ?? []));
}

export function sameSiteOnly(hosts: ReadonlySet<string>): MiddlewareHandler {
  return (context, next) => {
    const { host = "", origin } = context.req.header();
    const asked = urlOf(`http://${host}`);
    if (!asked || !hosts.has(asked.hostname)) {
      throw refusal(403, "The Host header does not name this server. Start it with --allow-host to add a name.");
    }
    if (origin !== undefined && urlOf(origin)?.host !== asked.host) {
      throw refusal(403, "Requests from pages of another origin are refused.");
    }
    return next();
  };
}

export function bearerOnly(token: string): MiddlewareHandler {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  const expected = digest(token);
  return (context, next) => {
    const given = /^Bearer +(.+)$/i.exec(context.req.header("Authorization") ?? "")?.[1] ?? "";
    if (timingSafeEqual(digest(given), expected)) return next();
    throw refusal(401, 'Send the server\'s token as "Authorization: Bearer TOKEN".');
  };
}

/** The folders that runs stay inside. */
export class Roots {
  /** `paths` are real, and a relative `dir` starts from the first. */
  constructor(readonly paths: readonly string[]) {}

  hold(path: string): boolean {
    return this.paths.some((root) => isInside(root, path));
  }

  /** Gives the real path. Outside the roots, a folder that exists and one that does not get the same answer. */
  async locate(dir: string): Promise<string> {
    const asked = resolve(this.paths[0] ?? ".", dir);
    const real = await realpath(asked).catch(() => asked);
    if (!this.hold(real)) throw refusal(403, `${dir} is outside the server's --root folders.`);
    return real;
  }

  /** The folders directly in `dir`, by name, without hidden ones and links. */
  async foldersIn(dir: string): Promise<string[]> {
    const real = await existingFolder(await this.locate(dir));
    const entries = await readdir(real, { withFileTypes: true });
    const folders = entries.filter((entry) => entry.isDirectory() && !entry.name.startsWith("."));
    return folders
      .map(({ name }) => join(real, name))
      .sort()
      .slice(0, MOST_FOLDERS);
  }
}
