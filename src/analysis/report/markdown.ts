import type { Finding } from "../result.js";
import { excerptOf, remarksOf, traitsOf } from "./finding-parts.js";
import {
  type Block,
  type Cell,
  type Outline,
  type OutlineItem,
  placeOf,
  type Section,
  type Table,
  textOfCell,
} from "./outline.js";
import { visible, visibleLine } from "./visible.js";

/** GitHub finds mentions after it has undone the escapes, so only a space of no width keeps one from notifying. */
const ENTITIES: Record<string, string> = { "<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8203;" };

/** Inline markup, and what GitHub makes a link of: an address, `www.` or a mention. */
const MARKUP = /[<>&\\`*_[\]|~$#@]|:(?=\/\/)|(?<=www)\./gi;

function inline(text: string): string {
  return visibleLine(text)
    .replace(MARKUP, (mark) => ENTITIES[mark] ?? `\\${mark}`)
    .replace(/^[-+=:]/, "\\$&")
    .replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");
}

/** Line breaks are kept. */
function paragraphs(text: string): string {
  return text
    .trim()
    .split(/\n\s*\n/)
    .map((paragraph) => paragraph.split("\n").map(inline).join("  \n"))
    .join("\n\n");
}

/** A run of backticks that the text cannot close. */
export function fenceFor(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((longest, { length }) => Math.max(longest, length + 1), least));
}

function codeSpan(raw: string): string {
  const text = visibleLine(raw);
  const fence = fenceFor(text, 1);
  const padding = fence.length > 1 ? " " : "";
  return text && fence + padding + text + padding + fence;
}

function codeBlock(text: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}\n${visible(text)}\n${fence}`;
}

function tableText({ columns, groups }: Table): string {
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  // A code span cannot hold a bar safely in a table, so such a cell is plain text.
  const cellText = (cell: Cell, index: number): string => {
    const text = textOfCell(cell);
    return columns[index]?.type === "code" && !text.includes("|") ? codeSpan(text) : inline(text);
  };
  const head = [
    line(columns.map(({ title }) => inline(title))),
    line(columns.map(({ type }) => (type === "number" ? "--:" : "---"))),
  ];
  return groups
    .flatMap(({ title, note, rows }) => [
      ...(title ? [`**${inline(title)}**`] : []),
      ...(note ? [inline(note)] : []),
      [...head, ...rows.map((row) => line(row.map(cellText)))].join("\n"),
    ])
    .join("\n\n");
}

function itemText({ title, place, text }: OutlineItem): string {
  const head = `- **${inline(textOfCell(title))}**${place ? ` ${codeSpan(place)}` : ""}`;
  return text ? `${head}  \n${paragraphs(text).replace(/^(?=.)/gm, "  ")}` : head;
}

/** A comment that stands on the finding's own line needs no `code`. */
export function findingMarkdown(finding: Finding, { code }: { code: boolean }): string {
  const { severity, title, description } = finding;
  const excerpt = excerptOf(finding).map(
    ({ number, text, marked }) => `${marked ? ">" : " "}${String(number).padStart(5)}  ${text}`,
  );
  return [
    `### ${severity.toUpperCase()}: ${inline(title)}`,
    [codeSpan(placeOf(finding)), ...traitsOf(finding).map(inline)].join(" · "),
    paragraphs(description),
    ...(code ? [codeBlock(excerpt.join("\n"))] : []),
    ...remarksOf(finding).map(
      ({ label, text }) => `**${label}:**${text.startsWith("\n") ? "  \n" : " "}${paragraphs(text)}`,
    ),
  ].join("\n\n");
}

function blockText(block: Block): string {
  switch (block.kind) {
    case "prose":
      return block.tone === "bad" ? `**${inline(block.text)}**` : paragraphs(block.text);
    case "code":
      return codeBlock(block.text);
    case "table":
      return tableText(block);
    case "list":
      return block.items.map(itemText).join("\n");
    case "findings":
      return block.findings.map((finding) => findingMarkdown(finding, { code: true })).join("\n\n");
  }
}

export function sectionMarkdown({ title, note, blocks }: Section): string {
  const heading = `## ${inline(title)}${note ? ` (${inline(note)})` : ""}`;
  return [heading, ...blocks.map(blockText)].filter(Boolean).join("\n\n");
}

/** GitHub's dialect, with the verdict first, as in a comment on a pull request. */
export function renderMarkdown({ title, facts, sections, verdict }: Outline): string {
  const parts = [
    `# ${inline(title)}`,
    inline(facts.join(" · ")),
    ...verdict.map(blockText),
    ...sections.map(sectionMarkdown),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
