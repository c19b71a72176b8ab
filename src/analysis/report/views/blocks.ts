import type { Finding } from "../../result.js";
import { excerptOf, remarksOf, traitsOf } from "../finding-parts.js";
import {
  type Block,
  type Cell,
  type Item,
  placeOf,
  type Section,
  type Table,
  textOfCell,
  toneOfCell,
} from "../outline.js";
import { type Html, html } from "./html.js";
import { badge, panel } from "./parts.js";

/** With more findings than this, each starts folded. */
const UNFOLDED_FINDINGS = 20;

export function findingView(finding: Finding, open: boolean): Html {
  const { severity, status, title, description } = finding;
  const lines = excerptOf(finding).map(
    ({ number, text, marked }) =>
      html`<span class="line ${marked && "marked"}" data-number="${number}">${text}\n</span>`,
  );
  return html`<details class="finding ${severity}" data-status="${status}" ${open && "open"}>
<summary>${badge(severity)}<b>${title}</b><span class="traits"><code>${placeOf(finding)}</code> · ${traitsOf(finding).join(" · ")}</span></summary>
<p>${description}</p><pre class="excerpt" tabindex="0">${lines}</pre>
${remarksOf(finding).map(({ label, text, tone }) => html`<p><b class="tone-${tone}">${label}</b> ${text}</p>`)}</details>`;
}

function toneClass(cell: Cell): string {
  const tone = toneOfCell(cell);
  return tone ? `tone-${tone}` : "";
}

function tableView({ columns, groups }: Table): Html {
  const head = columns.map(({ title, type }) => html`<th scope="col" class="${type}">${title}</th>`);
  const row = (cells: Cell[]): Html =>
    html`<tr>${cells.map((cell, index) => html`<td class="${columns[index]?.type} ${toneClass(cell)}">${textOfCell(cell)}</td>`)}</tr>`;
  const bodies = groups.map(
    ({ title, note, rows }) =>
      html`<tbody>${title && html`<tr><th scope="rowgroup" colspan="${columns.length}">${title}${note && html`<small>${note}</small>`}</th></tr>`}${rows.map(row)}</tbody>`,
  );
  return html`<div class="card scrolls" tabindex="0"><table><thead><tr>${head}</tr></thead>${bodies}</table></div>`;
}

function itemView({ title, place, text }: Item): Html {
  return html`<li><b class="${toneClass(title)}">${textOfCell(title)}</b> ${place && html`<code>${place}</code>`}${text && html`<p>${text}</p>`}</li>`;
}

export function blockView(block: Block): Html {
  switch (block.kind) {
    case "prose":
      return html`<p class="${block.tone && `tone-${block.tone}`}">${block.text}</p>`;
    case "code":
      return html`<pre class="card">${block.text}</pre>`;
    case "table":
      return tableView(block);
    case "list":
      return html`${block.items.length > 0 && html`<ul class="card items">${block.items.map(itemView)}</ul>`}`;
    case "findings":
      return html`${block.findings.map((finding) => findingView(finding, block.findings.length <= UNFOLDED_FINDINGS))}`;
  }
}

export function sectionView({ title, note, blocks }: Section): Html {
  return panel(title, note, blocks.map(blockView));
}
