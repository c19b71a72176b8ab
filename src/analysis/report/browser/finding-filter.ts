import { counted, formatCount } from "../../../contracts/format.js";
import { isOpen } from "../finding-counts.js";
import { matcherOf, partOf, searchableText, setText } from "./search.js";

/** So many show at a time, which keeps a filter as quick for thousands of findings as for a few. */
const PAGE_SIZE = 50;
/** It hides a finding on the screen, and not on paper. */
const LEFT_OUT = "left-out";

interface ListedFinding {
  element: HTMLDetailsElement;
  text: string;
  severity: string;
  /** The values of the verdict filter that take it in. */
  verdicts: string[];
}

/** Filters, searches and counts the findings under a `findingIndex`. */
export class FindingFilter {
  readonly #search: HTMLInputElement;
  readonly #chips: HTMLInputElement[];
  readonly #more: HTMLElement;
  #findings: ListedFinding[] = [];
  #shown = new Set<HTMLDetailsElement>();
  #limit = PAGE_SIZE;

  constructor(private readonly root: Element) {
    this.#search = partOf(root, ".filters [type=search]");
    this.#chips = [...root.querySelectorAll<HTMLInputElement>(".chip input")];
    this.#more = partOf(root, ".list-foot button");
    this.#search.hidden = false;
    for (const fieldset of root.querySelectorAll("fieldset")) fieldset.disabled = false;
    partOf(root, ".filters").addEventListener("input", () => {
      this.#limit = PAGE_SIZE;
      this.#apply();
    });
    this.#more.addEventListener("click", () => this.#showMore());
    this.#read();
    this.#apply();
  }

  /** Call it after the list has changed. A finding that is being read stays, even if it no longer passes the filters. */
  refresh(): void {
    this.#read();
    this.#apply([...this.#shown].filter(({ open }) => open));
  }

  /** Unfolds the finding with this address and goes to it, changing any filter that hides it. */
  reveal(address: string): boolean {
    const finding = this.#findings.find(({ element }) => element.id === address);
    if (!finding) return false;
    const { element, verdicts } = finding;
    if (element.classList.contains(LEFT_OUT)) {
      this.#search.value = "";
      for (const chip of this.#chips) chip.checked = chip.value === verdicts[0];
      this.#apply([element]);
    }
    element.open = true;
    element.scrollIntoView();
    partOf(element, "summary").focus({ preventScroll: true });
    return true;
  }

  #read(): void {
    this.#findings = [...this.root.querySelectorAll<HTMLDetailsElement>(".finding")].map((element) => {
      const { severity = "", verdict = "" } = element.dataset;
      const text = [...element.querySelectorAll(":scope > :not(.actions)")].map(searchableText).join("\n");
      return { element, text, severity, verdicts: isOpen(verdict) ? ["open", verdict] : [verdict] };
    });
    const elements = this.#findings.map(({ element }) => element);
    this.#shown = new Set(elements.filter(({ classList }) => !classList.contains(LEFT_OUT)));
  }

  #showMore(): void {
    const earlier = this.#shown;
    this.#limit += PAGE_SIZE;
    this.#apply();
    const firstNew = [...this.#shown].find((element) => !earlier.has(element));
    firstNew?.querySelector("summary")?.focus();
  }

  /** Each filter's counts are of the findings that pass the other filters, so a count is what choosing it would show. */
  #apply(kept: readonly HTMLDetailsElement[] = []): void {
    const chosen = (name: string): string[] =>
      this.#chips.filter((chip) => chip.name === name && chip.checked).map(({ value }) => value);
    const [verdict = "open"] = chosen("verdict");
    const severities = chosen("severity");
    const matches = matcherOf(this.#search.value);
    const counts = new Map<string, number>();
    const count = (value: string): void => void counts.set(value, (counts.get(value) ?? 0) + 1);
    const passing: HTMLDetailsElement[] = [];
    for (const { element, text, severity, verdicts } of this.#findings) {
      if (!matches(text)) continue;
      const hasVerdict = verdicts.includes(verdict);
      const hasSeverity = severities.length === 0 || severities.includes(severity);
      if (hasVerdict) count(severity);
      if (hasSeverity) verdicts.forEach(count);
      if (hasVerdict && hasSeverity) passing.push(element);
    }
    this.#show(new Set([...passing.slice(0, this.#limit), ...kept]));
    this.#showCounts(counts);
    this.#showRest(passing);
  }

  #show(elements: Set<HTMLDetailsElement>): void {
    for (const element of this.#shown) if (!elements.has(element)) element.classList.add(LEFT_OUT);
    for (const element of elements) if (!this.#shown.has(element)) element.classList.remove(LEFT_OUT);
    this.#shown = elements;
  }

  #showCounts(counts: ReadonlyMap<string, number>): void {
    for (const chip of this.#chips) {
      const label = chip.parentElement as HTMLElement;
      const count = counts.get(chip.value) ?? 0;
      setText(partOf(label, "b"), formatCount(count));
      // One that has shown stays, so that the others do not move under the pointer.
      if (count > 0) label.hidden = false;
    }
  }

  #showRest(passing: readonly HTMLDetailsElement[]): void {
    const shown = passing.filter((element) => this.#shown.has(element)).length;
    const all = counted(passing.length, "finding");
    const status = shown < passing.length ? `Showing ${formatCount(shown)} of ${all}.` : `Showing ${all}.`;
    setText(partOf(this.root, ".list-foot [role=status]"), this.#findings.length > 0 ? status : "");
    this.#more.hidden = shown === passing.length;
  }
}
