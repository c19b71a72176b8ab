import { shownVerdictOf } from "../../analysis/report/finding-counts.js";
import { findingRemarks } from "../../analysis/report/sections/findings.js";
import { blockView, sectionView } from "../../analysis/report/views/blocks.js";
import { type Html, html } from "../../analysis/report/views/html.js";
import type { RunReport } from "../../analysis/result.js";
import type { RunView, Status } from "../schemas.js";
import { linkTo, type PageAddress } from "./address.js";
import { AgentsPane, TICK_MS } from "./agents-pane.js";
import { byId, eachFrame, keepingInPlace, show, showEach } from "./dom.js";
import { FilesPane } from "./files-pane.js";
import { FindingsPane } from "./findings-pane.js";
import { type ReportView, reportViewsOf } from "./report-views.js";
import { resumeView } from "./resume-form.js";
import { RunActions } from "./run-actions.js";
import { headView, remarksView, showsFindings, tilesView } from "./run-head.js";
import { Watch } from "./watch.js";

/** The server's status, and how far its clock is ahead of the browser's. */
export type ServerState = Status & { aheadMs: number };

type View = ReportView | { name: "findings" | "files" | "agents"; label: string };

/** One run on the page, until `close`. */
export class RunScreen {
  readonly watch: Watch;
  readonly redraw: () => void = eachFrame(() => this.#draw());
  readonly #lifetime = new AbortController();
  readonly #timer = setInterval(() => this.watch.run?.state === "running" && this.redraw(), TICK_MS);
  readonly #actions: RunActions;
  readonly #findings: FindingsPane;
  readonly #files: FilesPane;
  readonly #agents: AgentsPane;
  #askedView: string | undefined;
  #drawnView: View | undefined;

  /** `acted` is called when the reader has changed the run. */
  constructor(
    id: string,
    private readonly server: () => ServerState | undefined,
    acted: () => void,
  ) {
    const { signal } = this.#lifetime;
    this.watch = new Watch(id, this.redraw, signal);
    this.#actions = new RunActions(this.watch, { redraw: this.redraw, acted, signal });
    this.#findings = new FindingsPane(this.watch, this.redraw);
    this.#files = new FilesPane(this.watch);
    this.#agents = new AgentsPane(this.watch, this.redraw, signal);
    this.#draw();
    void this.watch.follow();
  }

  go({ view, agent, finding }: PageAddress): void {
    this.#askedView = view;
    this.#agents.goTo(agent);
    this.#findings.goTo(finding);
    this.redraw();
  }

  /** The server answers again, so what failed while it did not is forgotten. */
  reconnected(): void {
    this.#actions.forgetRefusal();
    this.#agents.transcript.reload();
    this.redraw();
  }

  close(): void {
    this.#lifetime.abort();
    clearInterval(this.#timer);
  }

  #draw(): void {
    if (this.#lifetime.signal.aborted) return;
    const server = this.server();
    const now = Date.now() + (server?.aheadMs ?? 0);
    const views = this.#views();
    const view = views.find(({ name }) => name === this.#askedView) ?? views[0];
    const isFindings = view?.name === "findings";
    keepingInPlace(isFindings ? this.#findings.beingRead : undefined, () => {
      this.#drawHead(server, now);
      showEach(
        byId("views"),
        views.map(({ name, label }) => [name, this.#viewLink(name, label, name === view?.name)]),
      );
      this.#drawView(view, now);
    });
    if (isFindings) this.#findings.reveal();
  }

  #drawHead(server: Status | undefined, now: number): void {
    const { watch } = this;
    const { run } = watch;
    show(byId("head"), run ? headView(run, watch, now) : html`<h1>${watch.id}</h1>`);
    show(byId("remarks"), remarksView(watch, this.#actions.refusal));
    show(byId("resume"), html`${run && watch.stoppedShort && resumeView(run, watch.budget)}`);
    show(byId("tiles"), html`${run && tilesView(run, watch, server)}`);
    byId("cancel").hidden = run?.state !== "running" || run.elsewhere === true;
    byId("report").hidden = !run?.result;
  }

  /** The first is shown unless the address names another. */
  #views(): View[] {
    const { run, files, tree } = this.watch;
    if (!run) return [];
    const reported = run.result ? reportViewsOf(run.result) : [];
    const views: (View | false)[] = [
      showsFindings(this.watch) && { name: "findings", label: "Findings" },
      ...reported.filter(({ name }) => name !== "cost"),
      (!run.result || tree.roots.length > 0 || run.result.timeline.length > 0) && { name: "agents", label: "Agents" },
      files.length > 0 && { name: "files", label: "Files" },
      ...reported.filter(({ name }) => name === "cost"),
    ];
    return views.filter((view) => view !== false);
  }

  #viewLink(view: string, label: string, isShown: boolean): Html {
    return html`<a href="${linkTo({ run: this.watch.id, view })}" aria-current="${String(isShown)}">${label}</a>`;
  }

  #drawView(view: View | undefined, now: number): void {
    const shown = view && "sections" in view ? "sections" : view?.name;
    for (const pane of ["findings", "files", "agents", "sections"]) byId(`${pane}-view`).hidden = pane !== shown;
    if (view && "sections" in view) {
      if (view !== this.#drawnView) show(byId("sections-view"), html`${view.sections.map(sectionView)}`);
      this.#drawnView = view;
    } else if (shown === "agents") this.#agents.draw(now);
    else if (shown === "files") this.#files.draw();
    else if (shown === "findings") {
      show(byId("finding-remarks"), this.#findingRemarks(this.watch.run));
      byId("findings").hidden = this.watch.findings.length === 0;
      this.#findings.draw();
    }
  }

  #findingRemarks(run: RunView | undefined): Html {
    const { findings } = this.watch;
    if (!run?.result) return html`${findings.length === 0 && html`<p class="tone-muted">None so far.</p>`}`;
    const open = findings.filter((finding) => shownVerdictOf(finding) !== "dismissed");
    const dismissed = findings.filter((finding) => shownVerdictOf(finding) === "dismissed");
    return html`${findingRemarks({ ...run.result, findings: open, dismissed } as RunReport).blocks.map(blockView)}`;
  }
}
