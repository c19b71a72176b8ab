import {
  type Block,
  type Cell,
  type OutlineItem,
  type Section,
  type Table,
  textOfCell,
  toneOfCell,
} from "../outline.js";
import { patchView } from "./code.js";
import { findingView } from "./finding.js";
import { type Html, html } from "./html.js";
import { markdownView } from "./markdown.js";
import { panel } from "./parts.js";

/** A cell of up to so many characters stays on one line. A longer one wraps, so that its table always fits. */
const UNBROKEN_LENGTH = 18;
/** A table of up to so many characters across fits a phone. A wider one shows each row there as labelled cells. */
const NARROW_CHARACTERS = 44;
const COLUMN_GAP_CHARACTERS = 2;

function isWide({ columns, groups }: Table): boolean {
  const rows = groups.flatMap((group) => group.rows);
  const widths = columns.map(({ title }, index) =>
    rows.reduce((most, row) => Math.max(most, textOfCell(row[index] ?? "").length), title.length),
  );
  return widths.reduce((sum, width) => sum + width + COLUMN_GAP_CHARACTERS, 0) > NARROW_CHARACTERS;
}

function toneClass(cell: Cell): string {
  const tone = toneOfCell(cell);
  return tone ? `tone-${tone}` : "";
}

function tableView(table: Table): Html {
  const { columns, groups } = table;
  const head = columns.map(({ title, type }) =>
    title ? html`<th scope="col" class="${type}">${title}</th>` : html`<td></td>`,
  );
  const cellView = (cell: Cell, index: number): Html => {
    const text = textOfCell(cell);
    const { title, type } = columns[index] ?? {};
    const classes = [type, toneClass(cell), text.length <= UNBROKEN_LENGTH && "unbroken"].filter(Boolean);
    return html`<td class="${classes.join(" ")}" data-label="${title}">${text}</td>`;
  };
  const row = (cells: Cell[]): Html => html`<tr>${cells.map(cellView)}</tr>`;
  const bodies = groups.map(
    ({ title, note, rows }) =>
      html`<tbody>${title && html`<tr><th scope="rowgroup" colspan="${columns.length}">${title}${note && html`<small>${note}</small>`}</th></tr>`}${rows.map(row)}</tbody>`,
  );
  return html`<div class="card"><table class="${isWide(table) && "wide"}"><thead><tr>${head}</tr></thead>${bodies}</table></div>`;
}

function itemView({ title, place, text }: OutlineItem): Html {
  return html`<li><b class="${toneClass(title)}">${textOfCell(title)}</b> ${place && html`<code>${place}</code>`}${text && html`<p>${text}</p>`}</li>`;
}

export function blockView(block: Block): Html {
  switch (block.kind) {
    case "prose":
      if (block.language === "markdown") return markdownView(block.text);
      return html`<p class="${block.tone && `tone-${block.tone}`}">${block.text}</p>`;
    case "code":
      if (block.language === "diff") return patchView(block.text);
      return html`<pre class="card">${block.text}</pre>`;
    case "table":
      return tableView(block);
    case "list":
      return html`${block.items.length > 0 && html`<ul class="card items">${block.items.map(itemView)}</ul>`}`;
    case "findings":
      return html`${block.findings.map((finding) => findingView(finding, { open: true }))}`;
  }
}

export function sectionView({ title, note, blocks }: Section): Html {
  return panel(title, note, blocks.map(blockView));
}
