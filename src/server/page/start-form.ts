import { estimateOutline } from "../../analysis/report/sections/estimate.js";
import { blockView, sectionView } from "../../analysis/report/views/blocks.js";
import { html } from "../../analysis/report/views/html.js";
import type { RunRequestInput } from "../../analysis/request.js";
import type { Estimate } from "../../analysis/result.js";
import { ignore } from "../../contracts/async.js";
import { messageOf } from "../../contracts/errors.js";
import { formatBudget } from "../../contracts/format.js";
import type { Budget } from "../../contracts/usage.js";
import type { Status } from "../schemas.js";
import { linkTo } from "./address.js";
import { budgetIn, offer } from "./budget-fields.js";
import { get, post } from "./client.js";
import { byId, show } from "./dom.js";

interface Choice {
  label: string;
  request: RunRequestInput;
  /** What it has to be told, apart from the folder. */
  asks?: { field: "base" | "prompt"; label: string; optional?: boolean };
}

const CHOICES: Choice[] = [
  { label: "Audit: find flaws and verify them", request: { kind: "audit" } },
  {
    label: "Review: examine a change",
    request: { kind: "review" },
    asks: { field: "base", label: "The branch or commit that the change starts from" },
  },
  { label: "Analyze: routes, authentication and risks", request: { kind: "analyze" } },
  { label: "Query: ask a question", request: { kind: "query" }, asks: { field: "prompt", label: "The question" } },
  {
    label: "Autopilot: let an agent choose the scans",
    request: { kind: "autopilot" },
    asks: { field: "prompt", label: "Its goal, if you have one", optional: true },
  },
  { label: "Static pass: no model, no cost", request: { kind: "analyze", static: true } },
];

/** The caps that the run needs in place of those that are too low. */
function capsToRaise({ budget, enough }: Estimate): Budget {
  const short = (["usd", "tokens"] as const).filter((cap) => (budget[cap] ?? Infinity) < (enough[cap] ?? 0));
  return Object.fromEntries(short.map((cap) => [cap, enough[cap]]));
}

/** Prices a run, and starts the one that it priced. */
export class StartForm {
  readonly #form = byId<HTMLFormElement>("start-form");
  readonly #dir = byId<HTMLInputElement>("dir");
  readonly #kind = byId<HTMLSelectElement>("kind");
  readonly #detail = byId<HTMLTextAreaElement>("detail");
  #roots: string[] = [];
  #priced: { request: RunRequestInput; estimate: Estimate } | undefined;
  /** Rises with every change, so that an estimate of what the form held before is dropped. */
  #version = 0;
  #starting = false;

  constructor() {
    this.#form.addEventListener("input", () => this.#changed());
    this.#dir.addEventListener("input", () => this.#suggestFolders().catch(ignore));
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.#estimate();
    });
    byId("raise").addEventListener("click", () => {
      if (this.#priced) offer(this.#form, capsToRaise(this.#priced.estimate));
      void this.#estimate().then(() => byId("begin").focus());
    });
    byId("begin").addEventListener("click", () => void this.#start());
  }

  open({ provider }: Status): void {
    const options = CHOICES.map(
      ({ label, request }, index) =>
        html`<option value="${index}" ${!provider && !request.static && "disabled"}>${label}</option>`,
    );
    show(this.#kind, html`${options}`);
    byId("no-model").hidden = provider !== null;
    this.#changed();
    this.#suggestFolders().catch(ignore);
  }

  clearError(): void {
    this.#say("");
  }

  get #choice(): Choice {
    return CHOICES[Number(this.#kind.value)] as Choice;
  }

  #changed(): void {
    const { asks, request } = this.#choice;
    byId("detail-field").hidden = !asks;
    byId("start-budget").hidden = request.static === true;
    show(byId("detail-label"), html`${asks?.label}`);
    this.#detail.required = asks !== undefined && !asks.optional;
    this.#version += 1;
    this.#priced = undefined;
    byId("estimate").hidden = true;
    this.clearError();
  }

  /** Offers the roots, and the folders in the one that is typed, or else beside it. */
  async #suggestFolders(): Promise<void> {
    if (this.#roots.length === 0) {
      this.#roots = await get("folders");
      this.#dir.value ||= this.#roots[0] ?? "";
    }
    const typed = this.#dir.value;
    const dir = this.#roots.includes(typed) ? typed : typed.replace(/[^\\/]*$/, "") || ".";
    const inside = await get<string[]>(`folders?${new URLSearchParams({ dir })}`).catch(() => []);
    const options = [...new Set([...this.#roots, ...inside])].map((path) => html`<option value="${path}"></option>`);
    if (typed === this.#dir.value) show(byId("folders"), html`${options}`);
  }

  #request(): RunRequestInput {
    const { request, asks } = this.#choice;
    const detail = this.#detail.value.trim();
    const budget = request.static ? undefined : budgetIn(this.#form);
    return { ...request, dir: this.#dir.value.trim(), budget, ...(asks && detail && { [asks.field]: detail }) };
  }

  async #estimate(): Promise<void> {
    this.#changed();
    const [request, version] = [this.#request(), this.#version];
    this.#say("Estimating…");
    try {
      const estimate = await post<Estimate>("estimates", request);
      if (version === this.#version) this.#show(request, estimate);
    } catch (error) {
      if (version === this.#version) this.#say(messageOf(error), "tone-bad");
    }
  }

  #show(request: RunRequestInput, estimate: Estimate): void {
    this.#priced = { request, estimate };
    this.clearError();
    const outline = estimateOutline(estimate, "form");
    const verdict = request.static
      ? html`<p>It calls no model, and costs nothing.</p>`
      : outline.verdict.map(blockView);
    show(byId("estimate-verdict"), html`${verdict}`);
    show(byId("estimate-sections"), html`${estimate.expected.tasks > 0 && outline.sections.map(sectionView)}`);
    const raised = formatBudget(capsToRaise(estimate));
    show(byId("raise"), html`Raise the budget to ${raised}`);
    byId("raise").hidden = !raised;
    byId("estimate").hidden = false;
  }

  async #start(): Promise<void> {
    if (!this.#priced || this.#starting) return;
    this.#starting = true;
    try {
      const { id } = await post<{ id: string }>("runs", this.#priced.request);
      this.#changed();
      location.hash = linkTo({ run: id });
    } catch (error) {
      this.#say(messageOf(error), "tone-bad");
    }
    this.#starting = false;
  }

  #say(text: string, tone: string = "tone-muted"): void {
    show(byId("start-status"), html`${text && html`<p class="${tone}">${text}</p>`}`);
  }
}
