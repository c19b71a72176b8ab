// The files in `views/` run in Node, for the HTML report, and in a browser, for the live page.
import { visible } from "../visible.js";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

/** Markup in which all inserted text has been escaped. */
export class Html {
  constructor(readonly markup: string) {}
}

export type HtmlContent = Html | string | number | false | null | undefined | readonly HtmlContent[];

function markupOf(content: HtmlContent): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(markupOf).join("");
  if (content === false || content === null || content === undefined) return "";
  return visible(String(content)).replace(/[&<>"']/g, (character) => ENTITIES[character] ?? "");
}

/** Whatever is inserted stays text, between tags or in a quoted attribute, unless it is itself `Html`. */
export function html(strings: TemplateStringsArray, ...values: HtmlContent[]): Html {
  return new Html(strings.reduce((markup, string, index) => markup + markupOf(values[index - 1]) + string));
}
