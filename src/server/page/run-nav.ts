import { type Html, html } from "../../analysis/report/views/html.js";
import { badge } from "../../analysis/report/views/parts.js";
import { ignore } from "../../contracts/async.js";
import { counted, formatUsd } from "../../contracts/format.js";
import { chargedUsage } from "../../contracts/usage.js";
import type { RunSummary } from "../schemas.js";
import { linkTo } from "./address.js";
import { get } from "./client.js";
import { byId, show, showEach } from "./dom.js";
import { runTitle } from "./run-head.js";

const PAGE_RUNS = 25;
/** As in `page.css`. On a narrow screen the list stands above the run, so it folds away. */
const NARROW = matchMedia("(max-width: 60rem)");

function runLink(run: RunSummary, isChosen: boolean): Html {
  const { id, state, startedAt, findings, usage, lost } = run;
  const started = new Date(startedAt).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
  const usd = usage && chargedUsage({ usage, lost }).costUsd;
  // A run that goes on has only the figures of its last stop.
  const figures = run.endedAt ? [findings && counted(findings, "finding"), usd && formatUsd(usd)] : [];
  return html`<a href="${linkTo({ run: id })}" aria-current="${String(isChosen)}"><b>${runTitle(run)}</b>${badge(state)}<small>${[started, ...figures].filter(Boolean).join(" · ")}</small></a>`;
}

/** The list of runs, a page at a time, with its search. */
export class RunNav {
  newest: string | undefined;
  #runs: RunSummary[] = [];
  #chosen: string | undefined;
  #offset = 0;
  #loading: Promise<void> | undefined;
  readonly #search = byId<HTMLInputElement>("run-search");
  readonly #fold = byId<HTMLDetailsElement>("run-list");

  constructor() {
    const turnTo = (offset: number): void => {
      this.#offset = Math.max(0, offset);
      byId("runs").scrollTop = 0;
      // A server that does not answer is reported by the poll.
      this.load().catch(ignore);
    };
    this.#search.addEventListener("input", () => {
      show(byId("no-runs"), html`Searching…`);
      turnTo(0);
    });
    byId("newer").addEventListener("click", () => turnTo(this.#offset - PAGE_RUNS));
    byId("older").addEventListener("click", () => turnTo(this.#offset + PAGE_RUNS));
    NARROW.addEventListener("change", () => this.choose(this.#chosen));
  }

  /** One request at a time, since a server's first search has to open every session. */
  load(): Promise<void> {
    this.#loading ??= this.#load().finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  async #load(): Promise<void> {
    const [offset, search] = [this.#offset, this.#search.value.trim()];
    // The one too many says that there is an older page.
    const runs = await listRuns(search, offset, PAGE_RUNS + 1);
    if (offset !== this.#offset || search !== this.#search.value.trim()) return this.#load();
    this.#runs = runs.slice(0, PAGE_RUNS);
    if (offset === 0 && !search) this.newest = runs[0]?.id;
    const hasOlder = runs.length > PAGE_RUNS;
    byId<HTMLButtonElement>("newer").disabled = offset === 0;
    byId<HTMLButtonElement>("older").disabled = !hasOlder;
    byId("pager").hidden = offset === 0 && !hasOlder;
    show(byId("run-range"), html`${offset + 1}–${offset + this.#runs.length}`);
    show(byId("no-runs"), html`${runs.length === 0 && (search ? "No run matches." : "No runs yet.")}`);
    this.#draw();
  }

  /** Even of a run that is not on this page. */
  async summaryOf(id: string): Promise<RunSummary | undefined> {
    const isIt = (run: RunSummary): boolean => run.id === id;
    return this.#runs.find(isIt) ?? (await listRuns(id, 0, 1)).find(isIt);
  }

  choose(id: string | undefined): void {
    this.#chosen = id;
    this.#fold.open = !NARROW.matches;
    this.#draw();
  }

  #draw(): void {
    showEach(
      byId("runs"),
      this.#runs.map((run) => [run.id, runLink(run, run.id === this.#chosen)]),
    );
  }
}

function listRuns(search: string, offset: number, limit: number): Promise<RunSummary[]> {
  return get(`runs?${new URLSearchParams({ search, offset: String(offset), limit: String(limit) })}`);
}
