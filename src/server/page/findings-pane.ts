import { FindingFilter } from "../../analysis/report/browser/finding-filter.js";
import { inReadingOrder, shownVerdictOf } from "../../analysis/report/finding-counts.js";
import { findingAddress, findingView, type ShownFinding } from "../../analysis/report/views/finding.js";
import { findingIndex } from "../../analysis/report/views/finding-index.js";
import { type Html, type HtmlContent, html } from "../../analysis/report/views/html.js";
import { linkTo, readAddress, remember } from "./address.js";
import { byId, showAnew, showEach } from "./dom.js";
import type { Watch } from "./watch.js";

function nameOf({ id, fingerprint }: ShownFinding): string {
  return id ?? fingerprint;
}

/** A run's findings under their index. While one is unfolded, the list keeps its order and grows at its end. */
export class FindingsPane {
  readonly #list: Element;
  readonly #filter: FindingFilter;
  /** In the order of the list. */
  #shown = new Map<string, ShownFinding>();
  #drawn: ShownFinding[] | undefined;
  /** The id or fingerprint of a finding to go to, once it is there. */
  #wanted: string | undefined;
  /** Rendering Markdown is slow, and most findings do not change from one drawing to the next. */
  readonly #views = new WeakMap<ShownFinding, { actions: string; view: Html }>();

  constructor(
    private readonly watch: Watch,
    private readonly redraw: () => void,
  ) {
    const root = showAnew(byId("findings"), findingIndex([], ""));
    this.#list = root.querySelector(".finding-list") as Element;
    this.#filter = new FindingFilter(root);
    this.#list.addEventListener("toggle", ({ target }) => this.#toggled(target as HTMLDetailsElement), true);
  }

  /** The finding that the reader is at, if it is in sight. */
  get beingRead(): Element | undefined {
    const focused = this.#list.contains(document.activeElement) && document.activeElement?.closest("[data-key]");
    const unfolded = [...this.#list.querySelectorAll(":scope > :has(> [open])")];
    return [...(focused ? [focused] : []), ...unfolded].find((element) => {
      const { top, bottom, height } = element.getBoundingClientRect();
      return height > 0 && bottom > 0 && top < innerHeight;
    });
  }

  goTo(name: string | undefined): void {
    this.#wanted = name;
  }

  draw(): void {
    const { findings } = this.watch;
    if (findings === this.#drawn) return;
    this.#drawn = findings;
    const sorted = new Map<string, ShownFinding>();
    for (const finding of inReadingOrder(findings)) {
      const key = this.watch.announced.keyOf(finding);
      sorted.set(sorted.has(key) ? `${key} ${nameOf(finding)}` : key, finding);
    }
    const kept = this.#list.querySelector(".finding[open]")
      ? [...this.#shown.keys()].filter((key) => sorted.has(key))
      : [];
    this.#shown = new Map([...kept, ...sorted.keys()].map((key) => [key, sorted.get(key) as ShownFinding]));
    showEach(
      this.#list,
      [...this.#shown].map(([key, finding]) => [key, this.#viewOf(finding)]),
    );
    this.#filter.refresh();
  }

  /** Goes to the finding that the address names, if it has arrived. */
  reveal(): void {
    const wanted = this.#wanted;
    const finding =
      wanted && this.watch.findings.find(({ id, fingerprint }) => wanted === id || wanted === fingerprint);
    if (finding && this.#filter.reveal(findingAddress(finding))) this.#wanted = undefined;
  }

  #toggled(element: HTMLDetailsElement): void {
    const finding = this.#shown.get(element.parentElement?.dataset.key ?? "");
    if (!finding) return;
    const isNamed = [finding.id, finding.fingerprint].includes(readAddress().finding ?? "");
    // A redrawn finding unfolds again, which is no choice of the reader's.
    if (element.open && element.contains(document.activeElement)) remember({ finding: nameOf(finding) });
    if (element.open) return;
    if (isNamed) remember({ finding: undefined });
    this.#drawn = undefined;
    this.redraw();
  }

  #viewOf(finding: ShownFinding): Html {
    const { id: run, run: { result } = {} } = this.watch;
    const actions = html`${this.#transcriptLink("Finder", finding.foundBy)}${this.#transcriptLink("Verifier", finding.verifiedBy)}${dismissButton(finding)}`;
    const known = this.#views.get(finding);
    if (known?.actions === actions.markup) return known.view;
    const verifier = result?.timeline.find(({ id }) => id === finding.verifiedBy);
    const view = findingView(finding, { href: linkTo({ run, finding: nameOf(finding) }), actions, verifier });
    this.#views.set(finding, { actions: actions.markup, view });
    return view;
  }

  #transcriptLink(role: string, task: string | undefined): HtmlContent {
    const { agentId: agent, state, reusedFrom } = this.watch.tree.agent(task) ?? {};
    if (reusedFrom) {
      const href = linkTo({ run: reusedFrom.session, view: "agents", agent: reusedFrom.task });
      return html`<a href="${href}">${role}'s transcript, reused from ${reusedFrom.session}</a>`;
    }
    if (state === "reused") return html`<span class="tone-muted">${role}'s answer reused from an earlier run</span>`;
    return agent && html`<a href="${linkTo({ run: this.watch.id, view: "agents", agent })}">${role}'s transcript</a>`;
  }
}

/** A finding has an id, and so can be dismissed, once its run has ended. */
function dismissButton(finding: ShownFinding): HtmlContent {
  const verdict = shownVerdictOf(finding);
  if (!finding.id || verdict === "refuted") return undefined;
  const [action, label] = verdict === "dismissed" ? ["restore", "Restore"] : ["dismiss", "Dismiss…"];
  return html`<button type="button" data-action="${action}" data-finding="${finding.id}">${label}</button>`;
}
