import { styleText } from "node:util";
import type { MarkdownTheme, SelectListTheme } from "@earendil-works/pi-tui";
import type { createEmphasize } from "emphasize";

export type Style = (text: string) => string;

const coloured = !process.env.NO_COLOR;

/** Each line is styled by itself, since the screen resets all styles at a line's end. */
function style(format: Parameters<typeof styleText>[0]): Style {
  const line = (text: string): string => styleText(format, text, { validateStream: false });
  return coloured ? (text) => text.split("\n").map(line).join("\n") : (text) => text;
}

export const bold: Style = style("bold");
export const dim: Style = style("dim");
export const italic: Style = style("italic");
export const accent: Style = style("cyan");
export const good: Style = style("green");
export const bad: Style = style("red");
export const warning: Style = style("yellow");

let highlighter: ReturnType<typeof createEmphasize> | undefined;

/** Until this has resolved, code is drawn without colour. The grammars take longer to load than the rest of the chat. */
export async function loadHighlighter(): Promise<void> {
  if (!coloured) return;
  const { common, createEmphasize } = await import("emphasize");
  highlighter ??= createEmphasize(common);
}

function highlightCode(code: string, fence: string = ""): string[] {
  const [language = ""] = fence.split(/\s/);
  const text = highlighter?.registered(language) ? highlighter.highlight(language, code).value : code;
  return text.split("\n");
}

export const markdownTheme: MarkdownTheme = {
  heading: accent,
  link: accent,
  linkUrl: dim,
  code: accent,
  codeBlock: (text) => text,
  codeBlockBorder: dim,
  quote: dim,
  quoteBorder: dim,
  hr: dim,
  listBullet: accent,
  bold,
  italic,
  strikethrough: style("strikethrough"),
  underline: style("underline"),
  highlightCode,
};

export const listTheme: SelectListTheme = {
  selectedPrefix: accent,
  selectedText: accent,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};
