import { posix } from "node:path";
import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { TextSecret } from "../types.js";

type Rule = (typeof rules)[number];
type Context = Parameters<Rule["create"]>[0];
type Source = Parameters<NonNullable<ReturnType<Rule["create"]>["file"]>>[0];

/** The rule that obeys `secretlint-disable` comments is left out: a file cannot excuse itself. */
const SCANNERS = rules.filter(({ meta }) => meta.type === "scanner" && !meta.id.endsWith("filter-comments"));

/** Every format has a long run of random characters, a password in an address, or the header of a key. */
const WORTH_A_SCAN =
  /\d[A-Za-z]+\d[A-Za-z]+\d|[A-Z][a-z]?[A-Z][a-z][A-Z]{2}[a-z]|[A-Z\d]{20}|:\/\/[^\s/:]+:[^\s/]+@|PRIVATE KEY|_authToken|\bxox[a-z]-/;

/** As in a manual's `postgres://<user>:<password>@host`, or a key of Xs. */
const TO_BE_FILLED_IN = /<[\w -]+>|X{8}/;

/**
 * Keys and tokens in the formats that their issuers publish, by secretlint's recommended rules. They are run directly,
 * since its engine keeps a record of every call, which grows without bound.
 */
export async function knownSecretsIn(path: string, content: string, limit: number): Promise<TextSecret[]> {
  if (!WORTH_A_SCAN.test(content)) return [];
  const source = { content, filePath: path, ext: posix.extname(path), contentType: "text" } as Source;
  const found: TextSecret[] = [];
  for (const rule of SCANNERS) {
    const label = `a credential (${rule.meta.id.replace(/.*secretlint-rule-/, "")})`;
    const report = ({ range: [start, end] }: { range: readonly [number, number] }): void => {
      if (found.length >= limit || TO_BE_FILLED_IN.test(content.slice(start, end))) return;
      found.push({ label, line: content.slice(0, start).split("\n").length, text: content.slice(start, end) });
    };
    const context = { sharedOptions: {}, createTranslator: () => () => ({}), report } as unknown as Context;
    await rule.create(context, {}).file?.(source);
  }
  return found;
}
