import { groupBy } from "../../contracts/data.js";
import { sha256 } from "../../contracts/hash.js";
import { gravity } from "../../contracts/severity.js";
import type { Finding, KnownFinding } from "../result.js";
import { familyOf } from "./cwe-families.js";
import { shortDigest } from "./file-anchors.js";

/**
 * An id for each finding. It is made of the CWE family and the function, which a model's choice of words and lines
 * does not change. Only findings that would share an id add their file, and then their code. `inherited` ids come
 * first, and a `reserved` one is given to no other finding.
 */
export function idsOf<T extends KnownFinding>(
  findings: readonly T[],
  inherited: (finding: T) => string | undefined = () => undefined,
  reserved: Iterable<string> = [],
): Map<T, string> {
  const ids = new Map<T, string>();
  const given = new Set<string>();
  const give = (finding: T, id: string): void => {
    ids.set(finding, id);
    given.add(id);
  };
  for (const finding of findings) {
    const id = inherited(finding);
    if (id !== undefined && !given.has(id)) give(finding, id);
  }
  for (const id of reserved) given.add(id);
  for (let detail = 0; ids.size < findings.length; detail++) {
    const waiting = [...findings.entries()].filter(([, finding]) => !ids.has(finding));
    for (const [id, [only, rival]] of groupBy(waiting, ([index, finding]) => idOf(finding, detail, index)))
      if (only && !rival && !given.has(id)) give(only[1], id);
  }
  return ids;
}

function idOf(finding: KnownFinding, detail: number, index: number): string {
  const { cwe, title, source, rule, file, anchor, fingerprint } = finding;
  const family = cwe ? familyOf(cwe) : title;
  const weakness = source === "scanner" ? rule : family;
  const where = anchor?.symbol || [file, anchor?.body ?? fingerprint];
  const details = [file, anchor?.quoted[0] ?? fingerprint, title, [index, detail]];
  const digest = shortDigest(weakness, where, details.slice(0, detail));
  // A letter comes first, so that neither YAML nor a spreadsheet reads it as a number.
  return "abcdef".charAt(Number.parseInt(digest.charAt(0), 16) % 6) + digest.slice(1);
}

/**
 * Two flaws on one line can have one fingerprint. The least grave keeps it, so that a baseline of bare fingerprints
 * never hides the graver.
 */
export function withDistinctFingerprints(findings: readonly Finding[]): Finding[] {
  return [...groupBy(findings, ({ fingerprint }) => fingerprint).values()].flatMap((sharing) =>
    sharing
      .sort((a, b) => gravity(b.severity) - gravity(a.severity) || a.title.localeCompare(b.title, "en"))
      .map((finding, index) => {
        if (index === 0) return finding;
        const { fingerprint, cwe, title, rule, anchor } = finding;
        const own = sha256(JSON.stringify([fingerprint, rule ?? cwe ?? title, anchor?.quoted]));
        return { ...finding, fingerprint: own.slice(0, fingerprint.length) };
      }),
  );
}
