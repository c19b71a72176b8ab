import { LRUCache } from "lru-cache";
import { readContent } from "../../source/read.js";
import type { SourceFile } from "../../source/types.js";
import type { CodeAnchor, Finding, FindingPlace, KnownPlace } from "../result.js";
import { findQuotation } from "../source-text.js";
import { FileAnchors, shortDigest, withoutSpace } from "./file-anchors.js";

const OPEN_FILES = 64;

/** Anchors places in the files that a run has surveyed. */
export class CodeIndex {
  readonly #files: ReadonlyMap<string, SourceFile>;
  readonly #open = new LRUCache<string, FileAnchors>({ max: OPEN_FILES });

  constructor(
    private readonly dir: string,
    files: readonly SourceFile[],
  ) {
    this.#files = new Map(files.map((file) => [file.path, file]));
  }

  /** The finding with an anchor at each of its places. */
  anchored<T extends Finding>(finding: T): T {
    const otherPlaces = finding.otherPlaces?.map((place) => ({ ...place, anchor: this.#anchorOf(place) }));
    return { ...finding, anchor: this.#anchorOf(finding), ...(otherPlaces && { otherPlaces }) };
  }

  /**
   * An anchor for a place from a report that has none, as those of the first release: where its quotation is now.
   * Nothing if the quotation is gone, or the lines round it do not tell its copies apart.
   */
  recover({ file, line, evidence, code }: KnownPlace): CodeAnchor | undefined {
    const anchors = this.#anchorsOf(file);
    if (!anchors || !evidence?.trim()) return undefined;
    const quoted = evidence.trim().split("\n").map(withoutSpace);
    const lines = anchors.lines.map(withoutSpace);
    const around = code?.lines.map(withoutSpace) ?? [];
    const offset = (code?.startLine ?? line) - line;
    const copies = [...lines.keys()]
      .filter((start) => quoted.every((text, index) => lines[start + index]?.includes(text)))
      .map((start) => ({ start, fit: around.filter((text, index) => lines[start + offset + index] === text).length }))
      .sort((a, b) => b.fit - a.fit);
    const [best, second] = copies;
    if (!best || best.fit === second?.fit) return undefined;
    return anchors.anchorOf({ line: best.start + 1, endLine: best.start + quoted.length, evidence });
  }

  /** Whether the code that a place quoted is still in its file. Nothing if that cannot be told. */
  holds({ file, anchor, evidence }: KnownPlace): boolean | undefined {
    const anchors = this.#anchorsOf(file);
    if (anchors && anchor) return anchors.holds(anchor);
    return anchors && evidence ? findQuotation(anchors.lines.join("\n"), evidence, 1) !== undefined : undefined;
  }

  /** For `RunReport.codeDigests`. The functions are only listed for the files in `read`. */
  digests(read: ReadonlySet<string>): Record<string, string> {
    const hashed = [...this.#files.values()].filter(({ hash }) => hash !== undefined);
    return Object.fromEntries(
      hashed.map(({ path, hash }) => {
        const bodies = read.has(path) ? this.#anchorsOf(path)?.bodies() : undefined;
        return [path, [shortDigest(hash), ...(bodies ?? [])].join(" ")];
      }),
    );
  }

  #anchorOf(place: FindingPlace): CodeAnchor {
    return place.anchor ?? this.#anchorsOf(place.file)?.anchorOf(place) ?? excerptAnchor(place);
  }

  /** Nothing for a file that was not surveyed, or has changed since. */
  #anchorsOf(path: string): FileAnchors | undefined {
    const file = this.#files.get(path);
    if (!file?.hash) return undefined;
    const open = this.#open.get(path);
    if (open) return open;
    const { text, hash } = readContent(this.dir, path);
    if (text === undefined || hash !== file.hash) return undefined;
    const anchors = new FileAnchors(text.split(/\r?\n/), file.symbols, shortDigest(hash));
    this.#open.set(path, anchors);
    return anchors;
  }
}

/** For a place whose file cannot be read: the few lines that the finding carries stand for the file. */
function excerptAnchor({ line, endLine, evidence, code }: FindingPlace): CodeAnchor {
  const above = code.startLine - 1;
  return new FileAnchors(code.lines, [], "").anchorOf({ line: line - above, endLine: endLine - above, evidence });
}
