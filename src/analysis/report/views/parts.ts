// Sizes are SVG attributes, since the content security policy allows no inline style.
import { type Html, type HtmlContent, html } from "./html.js";

export interface Span {
  /** Its class, such as a task's state. */
  kind: string;
  from: number;
  to: number;
  title?: string;
}

/** What the width of a track stands for. */
export type Extent = Pick<Span, "from" | "to">;

/** A span of no length would not show. */
const THINNEST_PERCENT = 0.25;

/** Bars on one line: an agent's time, a lane of tasks, or the parts of a whole. */
export function track(spans: readonly Span[], extent: Extent): Html {
  const percent = (length: number): number => (100 * length) / (extent.to - extent.from || 1);
  const bars = spans.map(({ kind, from, to, title }) => {
    const width = Math.max(percent(to - from), THINNEST_PERCENT);
    const x = Math.min(percent(from - extent.from), 100 - THINNEST_PERCENT);
    return html`<rect class="${kind}" x="${x.toFixed(2)}%" width="${width.toFixed(2)}%" height="100%" rx="2">${title && html`<title>${title}</title>`}</rect>`;
  });
  return html`<svg class="track" aria-hidden="true">${bars}</svg>`;
}

/** Amounts laid end to end, out of `whole`. */
export function meter(amounts: readonly [kind: string, amount: number][], whole: number): Html {
  let sum = 0;
  const spans = amounts
    .filter(([, amount]) => amount > 0)
    .map(([kind, amount]) => {
      sum += amount;
      return { kind, from: sum - amount, to: sum };
    });
  return html`<div class="meter">${track(spans, { from: 0, to: whole })}</div>`;
}

export function tile(label: string, value: HtmlContent, detail: HtmlContent, gauge?: Html): Html {
  return html`<div class="tile"><dt>${label}</dt><dd><b>${value}</b><span>${detail}</span>${gauge}</dd></div>`;
}

export function badge(kind: string, text: string = kind): Html {
  return html`<span class="badge ${kind}">${text}</span>`;
}

export function legend(entries: readonly [kind: string, text: string][]): Html {
  return html`<ul class="legend">${entries.map(([kind, text]) => html`<li><i class="${kind}"></i>${text}</li>`)}</ul>`;
}

/** It stays hidden unless a script takes it up. */
export function searchBox(label: string): Html {
  return html`<input type="search" aria-label="${label}" placeholder="${label}" autocomplete="off" hidden>`;
}

export function panel(title: string, note: HtmlContent, body: HtmlContent, id?: string): Html {
  return html`<section ${id && html`id="${id}"`}><h2>${title} <small>${note}</small></h2>${body}</section>`;
}
