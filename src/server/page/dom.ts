import type { Html } from "../../analysis/report/views/html.js";

interface Policy {
  createHTML(markup: string): string;
}

const AS_IT_IS: Policy = { createHTML: (markup) => markup };

/** Where the browser has Trusted Types, this is the page's only way to make markup, and it takes only `Html`. */
const policy =
  (globalThis as { trustedTypes?: { createPolicy(name: string, rules: Policy): Policy } }).trustedTypes?.createPolicy(
    "views",
    AS_IT_IS,
  ) ?? AS_IT_IS;

const shown = new WeakMap<Element, string>();

export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Leaves an element alone if it shows this already. One that is redrawn keeps the focus, and stays unfolded. */
export function show(element: Element, { markup }: Html): void {
  if (shown.get(element) === markup) return;
  const focused = focusablesIn(element).indexOf(document.activeElement as HTMLElement);
  const unfolded = element.querySelector(":scope > details[open]");
  shown.set(element, markup);
  element.innerHTML = policy.createHTML(markup);
  if (unfolded) element.querySelector("details")?.setAttribute("open", "");
  if (focused < 0) return;
  const focusables = focusablesIn(element);
  (focusables[focused] ?? focusables[0])?.focus({ preventScroll: true });
}

function focusablesIn(element: Element): HTMLElement[] {
  return [...element.querySelectorAll<HTMLElement>("a, summary, button, input, [tabindex]")];
}

/** Shows a view in a new child, and gives that. Whatever listened to the old one goes with it. */
export function showAnew(container: Element, view: Html): Element {
  const child = document.createElement("div");
  show(child, view);
  container.replaceChildren(child);
  return child;
}

/** Scrolls so that whatever `draw` changes above the element does not move it on the screen. */
export function keepingInPlace(element: Element | undefined, draw: () => void): void {
  const before = element?.getBoundingClientRect().top ?? 0;
  draw();
  const { top = 0, height = 0 } = element?.getBoundingClientRect() ?? {};
  if (height > 0 && Math.abs(top - before) >= 1) scrollBy(0, top - before);
}

/** Shows a list, touching only the entries that changed. */
export function showEach(container: Element, entries: readonly [key: string, view: Html][]): void {
  const keys = new Set(entries.map(([key]) => key));
  const focused = document.activeElement as HTMLElement;
  const kept = new Map<string, HTMLElement>();
  for (const child of [...container.children] as HTMLElement[]) {
    const { key = "" } = child.dataset;
    if (keys.has(key)) kept.set(key, child);
    else child.remove();
  }
  let next = container.firstElementChild;
  for (const [key, view] of entries) {
    const child = kept.get(key) ?? document.createElement("div");
    if (!child.dataset.key) child.dataset.key = key;
    if (child === next) next = child.nextElementSibling;
    else container.insertBefore(child, next);
    show(child, view);
  }
  // Moving an element takes the focus from it.
  if (focused !== document.activeElement && container.contains(focused)) focused.focus({ preventScroll: true });
}

/** Runs `draw` once before the next frame, however often it is asked. A hidden tab draws nothing. */
export function eachFrame(draw: () => void): () => void {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}
