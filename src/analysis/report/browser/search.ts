// The files in `browser/` run only in a browser: in the saved report, and on the live page.

/** An element that the views are known to draw. */
export function partOf<Kind extends HTMLElement = HTMLElement>(root: Element, selector: string): Kind {
  return root.querySelector(selector) as Kind;
}

export function searchableText(element: Element): string {
  return (element.textContent ?? "").normalize().toLowerCase();
}

/** Says whether a searchable text holds every word of the query, in any order. */
export function matcherOf(query: string): (text: string) => boolean {
  const words = query.normalize().toLowerCase().match(/\S+/g) ?? [];
  return (text) => words.every((word) => text.includes(word));
}

/** Leaves a text that has not changed alone, so that a screen reader does not say it again. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}
