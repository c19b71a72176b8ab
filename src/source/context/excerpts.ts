import { groupBy } from "../../contracts/data.js";
import { oneLine, shortened } from "../../contracts/text.js";
import { numberedText } from "../numbered.js";
import type { Survey } from "../types.js";
import { type CodePlace, type CodeSpan, type Definition, isTopLevel, ProgramIndex } from "./program.js";

/** Of a longer function, its first lines and those round the place that matters are shown. */
const MAX_EXCERPT_LINES = 80;
const HEAD_LINES = 12;
/** On each side of a place that is in no function. */
const NEARBY_LINES = 6;
const MAX_LINE_LENGTH = 400;
const HEADING_BYTES = 24;
const MAX_DECORATOR_LINES = 8;
const DECORATOR = /^\d+\t\s*(@|#\[|\[[A-Z])/;

/** Lines that are shown, and why. */
export interface Excerpt extends CodeSpan {
  why: string;
}

/** Gathers parts of files up to a size. No line is shown twice, and whatever is added first has the room. */
export class Excerpts {
  readonly list: Excerpt[] = [];
  readonly #program: ProgramIndex;
  readonly #lines = new Map<string, string[]>();
  readonly #shown = new Map<string, Set<number>>();
  #roomBytes: number;

  constructor(
    private readonly survey: Survey,
    maxBytes: number,
  ) {
    this.#program = ProgramIndex.of(survey);
    this.#roomBytes = maxBytes;
  }

  /** Adds the function round a place, or else the lines near it. Gives false if that does not fit. */
  addAround(place: CodePlace, why: string): boolean {
    const definition = this.#program.definitionAround(place);
    return definition ? this.addDefinition(definition, why, place.line) : this.addLines(place, why, NEARBY_LINES);
  }

  addLines({ file, line }: CodePlace, why: string, onEachSide: number = 0): boolean {
    return this.#add({ file, line: line - onEachSide, endLine: line + onEachSide, why });
  }

  /** A long one is cut down to its head and the lines round `focus`. */
  addDefinition(definition: Definition, why: string, focus: number = definition.line): boolean {
    const { file, endLine } = definition;
    if (isTopLevel(definition)) return this.addLines({ file, line: focus }, why, NEARBY_LINES);
    const line = this.#firstLineOf(definition);
    if (endLine - line < MAX_EXCERPT_LINES) return this.#add({ file, line, endLine, why });
    const length = MAX_EXCERPT_LINES - HEAD_LINES;
    // What leads up to a place tells more than what follows it.
    const last = Math.min(endLine, Math.max(focus + HEAD_LINES, line + MAX_EXCERPT_LINES - 1));
    const part = `${why}, part of lines ${line}-${endLine}`;
    return (
      this.#add({ file, line: last - length + 1, endLine: last, why: part }) &&
      this.#add({ file, line, endLine: line + HEAD_LINES - 1, why: part })
    );
  }

  /** The text of one line, without its number. */
  lineAt({ file, line }: CodePlace): string {
    return this.#linesOf(file)[line - 1]?.replace(/^\d+\t/, "") ?? "";
  }

  has({ file, line }: CodePlace): boolean {
    return this.#shown.get(file)?.has(line) === true;
  }

  /** Numbered lines under headings, file by file. */
  text(): string {
    const byFile = [...groupBy(this.list, ({ file }) => file).values()];
    const ordered = byFile.flatMap((excerpts) => excerpts.sort((a, b) => a.line - b.line));
    const sections = ordered.map(({ file, line, endLine, why }, index) => {
      const before = ordered[index - 1];
      const goesOn = before?.file === file && before.endLine + 1 === line && before.why === why;
      const heading = goesOn ? [] : [`--- ${oneLine(`${file} (${why})`)} ---`];
      return [...heading, ...this.#linesOf(file).slice(line - 1, endLine)].join("\n");
    });
    return sections.join("\n");
  }

  #add({ file, line, endLine, why }: Excerpt): boolean {
    const lines = this.#linesOf(file);
    const shown = this.#shown.get(file) ?? new Set<number>();
    const wanted: number[] = [];
    for (let number = Math.max(1, line); number <= Math.min(endLine, lines.length); number++)
      if (!shown.has(number)) wanted.push(number);
    if (wanted.length === 0) return true;
    const text = [file, why, ...wanted.map((number) => lines[number - 1])].join("\n");
    const bytes = Buffer.byteLength(text) + HEADING_BYTES;
    if (bytes > this.#roomBytes) return false;
    this.#roomBytes -= bytes;
    this.#shown.set(file, shown);
    let run: Excerpt | undefined;
    for (const number of wanted) {
      shown.add(number);
      if (run?.endLine !== number - 1) {
        run = { file, line: number, endLine: number, why };
        this.list.push(run);
      }
      run.endLine = number;
    }
    return true;
  }

  /** Decorators and annotations stand above a function's own first line. */
  #firstLineOf({ file, line }: Definition): number {
    const above = this.#linesOf(file).slice(Math.max(0, line - 1 - MAX_DECORATOR_LINES), line - 1);
    const decorators = above.length - 1 - above.findLastIndex((text) => !DECORATOR.test(text));
    return line - decorators;
  }

  /** None of a file that may not be shown. */
  #linesOf(path: string): string[] {
    let lines = this.#lines.get(path);
    if (!lines) {
      const all = this.#program.file(path) ? numberedText(this.survey, path).split("\n").slice(0, -1) : [];
      lines = all.map((text) => shortened(text, MAX_LINE_LENGTH));
      this.#lines.set(path, lines);
    }
    return lines;
  }
}
