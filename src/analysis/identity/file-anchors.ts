import { groupBy } from "../../contracts/data.js";
import { sha256 } from "../../contracts/hash.js";
import type { SourceSymbol } from "../../source/types.js";
import type { CodeAnchor, FindingPlace } from "../result.js";
import { type Enclosure, enclosuresOf, indentationOf, isCode } from "./enclosures.js";
import { linkedLines } from "./linked-lines.js";

const DIGEST_LENGTH = 8;
/** A line such as a lone brace. Two quotations that share only such a line do not count as overlapping. */
const FILLER = /^\W*(else|try|finally|return|break|continue|pass|end)?\W*$/;

/** Anchors are stored in baselines and dismissals, so this can never change. */
export function shortDigest(...parts: readonly unknown[]): string {
  return sha256(JSON.stringify(parts)).slice(0, DIGEST_LENGTH);
}

export function withoutSpace(text: string): string {
  return text.replace(/\s+/g, "");
}

/** Describes places in one file by what they hold and the function that they are in, and not by line number. */
export class FileAnchors {
  /** For each line, the innermost function or class that holds it. */
  readonly #enclosures: (Enclosure | undefined)[];
  #copies: Map<string, number[]> | undefined;
  #marks: ReadonlySet<string> | undefined;

  constructor(
    readonly lines: readonly string[],
    symbols: readonly SourceSymbol[],
    private readonly fileDigest: string,
  ) {
    this.#enclosures = Array.from(lines, () => undefined);
    for (const enclosure of enclosuresOf(lines, symbols))
      this.#enclosures.fill(enclosure, enclosure.line - 1, enclosure.endLine);
  }

  anchorOf({ line, endLine, evidence }: Pick<FindingPlace, "line" | "endLine" | "evidence">): CodeAnchor {
    const span = [line - 1, endLine - 1] as const;
    const all = Array.from({ length: endLine - line + 1 }, (_, offset) => span[0] + offset);
    const telling = all.filter((index) => this.#isTelling(index));
    const quoted = telling.length > 0 ? telling : all;
    // A quotation that begins above a function's first line is still about that function.
    const home = quoted.find((index) => this.#enclosures[index]?.isFunction) ?? quoted[0] ?? span[0];
    const symbol = this.#symbolAt(home);
    const linked = linkedLines(this.lines, span).filter(
      (index) => this.#isTelling(index) && !quoted.includes(index) && this.#symbolAt(index) === symbol,
    );
    const columns = line === endLine ? this.#columnsOf(span[0], evidence) : "";
    return {
      symbol,
      body: this.#bodyDigest(...this.#bodyAt(home)),
      file: this.fileDigest,
      quoted: quoted.map((index) => this.#markOf(index) + columns),
      linked: linked.map((index) => this.#markOf(index)),
    };
  }

  /** Every `body` that an anchor in this file can have. */
  bodies(): string[] {
    const digests = new Set<string>();
    const seen = new Set<Enclosure>();
    for (let index = 0; index < this.lines.length; index++) {
      const enclosure = this.#enclosures[index];
      if (enclosure?.isFunction ? seen.has(enclosure) : !this.lines[index]?.trim()) continue;
      const [first, last] = this.#bodyAt(index);
      digests.add(this.#bodyDigest(first, last));
      if (enclosure?.isFunction) seen.add(enclosure);
      else index = last;
    }
    return [...digests];
  }

  /** Whether all the quoted lines are still in their function. */
  holds({ quoted }: CodeAnchor): boolean {
    this.#marks ??= new Set(this.lines.map((_, index) => this.#markOf(index)));
    const marks = this.#marks;
    return quoted.every((mark) => marks.has(mark.slice(0, DIGEST_LENGTH)));
  }

  /** Whether a line helps to recognise a place: it is code, and more than a brace or a lone keyword. */
  #isTelling(index: number): boolean {
    const text = this.lines[index] ?? "";
    return isCode(text) && !FILLER.test(text.trim().slice(0, 40));
  }

  #symbolAt(index: number): string {
    return this.#enclosures[index]?.name ?? "";
  }

  /** A line's function and text. Where a function has the line twice, also the line above it. */
  #markOf(index: number): string {
    const keyOf = (at: number): string => `${this.#symbolAt(at)}\n${withoutSpace(this.lines[at] ?? "")}`;
    this.#copies ??= groupBy(this.lines.keys(), keyOf);
    const copies = this.#copies.get(keyOf(index)) ?? [];
    if (copies.length <= 1 || !this.#isTelling(index)) return shortDigest(keyOf(index));
    const above = this.#lineAbove(index);
    let ordinal = 0;
    for (const copy of copies) if (copy < index && this.#lineAbove(copy) === above) ordinal += 1;
    return shortDigest(keyOf(index), above, ordinal);
  }

  #lineAbove(index: number): string {
    let at = index - 1;
    while (at >= 0 && !this.#isTelling(at)) at -= 1;
    return withoutSpace(this.lines[at] ?? "");
  }

  /** Empty if the whole line is quoted. Columns do not count spaces. */
  #columnsOf(index: number, evidence: string): string {
    const [text, quoted] = [withoutSpace(this.lines[index] ?? ""), withoutSpace(evidence)];
    const from = text.indexOf(quoted);
    return from < 0 || quoted === text ? "" : `:${from}-${from + quoted.length}`;
  }

  /** The lines of the function that holds a line. Outside any function, those between the nearest blank lines. */
  #bodyAt(index: number): [first: number, last: number] {
    const enclosure = this.#enclosures[index];
    if (enclosure?.isFunction) return [enclosure.line - 1, enclosure.endLine - 1];
    const belongs = (at: number): boolean => Boolean(this.lines[at]?.trim()) && this.#enclosures[at] === enclosure;
    let [first, last] = [index, index];
    while (belongs(first - 1)) first -= 1;
    while (belongs(last + 1)) last += 1;
    return [first, last];
  }

  /** How deep a line is nested counts, since in Python that decides what a check covers. The width of a step does not. */
  #bodyDigest(first: number, last: number): string {
    const code = this.lines.slice(first, last + 1).filter(isCode);
    const widths = [...new Set(code.map(indentationOf))].sort((a, b) => a - b);
    const nested = code.map((line) => `${widths.indexOf(indentationOf(line))} ${withoutSpace(line)}`);
    return shortDigest(this.#symbolAt(first), nested);
  }
}
