import MarkdownIt from "markdown-it";
import { visible } from "../visible.js";
import { Html, html } from "./html.js";

/**
 * A repository can steer what a model writes, so HTML, links and images stay the text that they were written as. So do
 * entities and backslashes, since `&lt;` or `..\..\` may be what a finding is about.
 */
const parser = new MarkdownIt({ html: false, breaks: true }).disable([
  "link",
  "image",
  "autolink",
  "reference",
  "entity",
  "escape",
]);

const { rules } = parser.renderer;

// A model's headings are no part of the page's outline.
rules.heading_open = () => '<p class="tone-strong">';
rules.heading_close = () => "</p>";

// A cell's alignment is an inline style, which the content security policy refuses.
rules.th_open = () => '<th scope="col">';
rules.td_open = () => "<td>";

// `__proto__` and `__init__` are names, not emphasis.
for (const type of ["em_open", "em_close", "strong_open", "strong_close"]) {
  rules[type] = (tokens, index, options, _env, renderer) => {
    const markup = tokens[index]?.markup ?? "";
    return markup.startsWith("_") ? markup : renderer.renderToken(tokens, index, options);
  };
}

/** What a model wrote, with its lists, tables, emphasis and code. It can load, run and link nothing. */
export function markdownView(text: string): Html {
  return html`<div class="markdown">${new Html(parser.render(visible(text)))}</div>`;
}
