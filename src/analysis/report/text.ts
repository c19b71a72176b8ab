import { withoutCiCommands } from "../../contracts/ci-commands.js";
import type { Finding, Severity } from "../result.js";
import { excerptOf, remarksOf, traitsOf } from "./finding-parts.js";
import { type Block, type Outline, type OutlineItem, placeOf, type Tone, textOfCell, toneOfCell } from "./outline.js";
import { indented, paint, type Screen, tableLines, wrap } from "./terminal.js";
import { visible, visibleLine } from "./visible.js";

/** Prose is hard to read in longer lines, however wide the terminal. */
const WIDEST_PROSE = 100;

const SEVERITY_TONES: Record<Severity, Tone> = {
  critical: "bad",
  high: "bad",
  medium: "warn",
  low: "accent",
  info: "muted",
};

function narrowed(screen: Screen): Screen {
  return { ...screen, width: screen.width - 2 };
}

function proseLines(text: string, screen: Screen, tone?: Tone): string[] {
  return wrap(text.trim(), Math.min(screen.width, WIDEST_PROSE)).map((line) => paint(screen, tone, line));
}

function itemLines({ title, place, text }: OutlineItem, screen: Screen): string[] {
  const lines = proseLines(textOfCell(title), screen, toneOfCell(title) ?? "strong");
  if (place) lines.push(`${lines.pop()}  ${paint(screen, "accent", visibleLine(place))}`);
  return [...lines, ...indented(text ? proseLines(text, narrowed(screen)) : [])];
}

function findingLines(finding: Finding, screen: Screen): string[] {
  const { severity, title, description } = finding;
  const inner = narrowed(screen);
  const excerpt = excerptOf(finding);
  const digits = String(excerpt.at(-1)?.number).length;
  const code = excerpt.map(({ number, text, marked }) => {
    const line = `${marked ? ">" : " "} ${String(number).padStart(digits)} │ ${visible(text).replaceAll("\t", "  ")}`;
    return paint(screen, marked ? "strong" : "muted", line.trimEnd());
  });
  const traits = paint(screen, "muted", visibleLine(traitsOf(finding).join(" · ")));
  return [
    `${paint(screen, SEVERITY_TONES[severity], severity.toUpperCase())}  ${paint(screen, "strong", visibleLine(title))}`,
    ...indented([
      `${paint(screen, "accent", visibleLine(placeOf(finding)))}  ${traits}`,
      ...["", ...code, ""],
      ...proseLines(description, inner),
      ...remarksOf(finding).flatMap(({ label, text, tone }) => proseLines(`${label}: ${text}`, inner, tone)),
    ]),
  ];
}

function spaced(parts: string[][]): string[] {
  return parts.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function blockLines(block: Block, screen: Screen): string[] {
  switch (block.kind) {
    case "prose":
      return proseLines(block.text, screen, block.tone);
    case "code":
      return indented(visible(block.text).split("\n"));
    case "table":
      return tableLines(block, screen);
    case "list":
      return block.items.flatMap((item) => itemLines(item, screen));
    case "findings":
      return spaced(block.findings.map((finding) => findingLines(finding, screen)));
  }
}

/** The verdict comes last, where a terminal leaves it in sight. */
export function renderText({ title, facts, sections, verdict }: Outline, screen: Screen): string {
  const heading = (text: string, note: string = ""): string =>
    paint(screen, "strong", visibleLine(text)) + (note && `  ${paint(screen, "muted", visibleLine(note))}`);
  const parts = [
    [heading(title), ...proseLines(facts.join(" · "), screen, "muted")],
    ...sections.map((section) => [
      heading(section.title, section.note),
      ...indented(spaced(section.blocks.map((block) => blockLines(block, narrowed(screen))))),
    ]),
    verdict.flatMap((block) => blockLines(block, screen)),
  ];
  return withoutCiCommands(`${spaced(parts).join("\n")}\n`);
}
