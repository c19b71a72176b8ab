import { standing } from "../../analysis/report/finding-parts.js";
import { describeBatch } from "../../analysis/report/run-progress.js";
import { findingView } from "../../analysis/report/views/finding.js";
import { type Html, html } from "../../analysis/report/views/html.js";
import { badge, meter, tile } from "../../analysis/report/views/parts.js";
import { cacheTile, findingsTile, spendTile } from "../../analysis/report/views/tiles.js";
import type { Finding } from "../../analysis/result.js";
import { counted, formatCount, formatDuration } from "../../contracts/format.js";
import type { RunView, Status } from "../schemas.js";
import type { AgentNode, AgentTree } from "./agents.js";
import { call, runPath } from "./client.js";
import { byId, eachFrame, show, showEach } from "./dom.js";
import { TranscriptPane } from "./transcript.js";
import { Watch } from "./watch.js";
import { Waterfall } from "./waterfall.js";

/** The bars of working agents grow even while no event comes. */
const TICK_MS = 250;

/** The server's status, and how far its clock is ahead of the browser's. */
export type ServerState = Status & { aheadMs: number };

export function projectName(path: string): string {
  return path.split(/[\\/]/).at(-1) || path;
}

function agentsTile(agents: AgentNode[]): Html {
  const states = ["done", "reused", "failed", "pending", "streaming", "tools", "waiting"];
  const counts = states.map((name): [string, number] => [name, agents.filter(({ state }) => state === name).length]);
  const detail = counts.filter(([, count]) => count > 0).map(([name, count]) => `${count} ${name}`);
  return tile("Agents", formatCount(agents.length), detail.join(", "), meter(counts, agents.length));
}

function slotsTile({ slots: { busy, limit } }: Status): Html {
  const detail = `${limit === null ? "unlimited" : `of ${limit}`}, over all runs`;
  return tile("Slots in use", busy, detail, meter([["streaming", busy]], limit ?? busy));
}

/** One run on the page, until `close`. */
export class RunScreen {
  readonly watch: Watch;
  readonly redraw: () => void = eachFrame(() => this.#draw());
  readonly #lifetime = new AbortController();
  readonly #waterfall = new Waterfall(this.redraw, this.#lifetime.signal);
  readonly #transcript: TranscriptPane;
  readonly #timer = setInterval(() => this.watch.run?.state === "running" && this.redraw(), TICK_MS);
  #drawnTree: AgentTree | undefined;
  #drawnFindings: Finding[] | undefined;
  #refused: string | undefined;

  constructor(
    id: string,
    private readonly server: () => ServerState | undefined,
  ) {
    const { signal } = this.#lifetime;
    this.watch = new Watch(id, this.redraw, signal);
    this.#transcript = new TranscriptPane(id, this.redraw, signal);
    const on = (element: string, type: string, act: () => Promise<unknown>): void => {
      const listener = async (event: Event): Promise<void> => {
        event.preventDefault();
        this.#refused = await act().then(
          () => undefined,
          ({ message }: Error) => message,
        );
        this.redraw();
      };
      byId(element).addEventListener(type, listener, { signal });
    };
    on("cancel", "click", () => call(runPath(id, "cancel"), { method: "POST" }));
    on("resume", "submit", () => this.#resume());
    on("report", "click", () => this.#download());
    void this.watch.follow();
  }

  close(): void {
    this.#lifetime.abort();
    clearInterval(this.#timer);
  }

  async #resume(): Promise<void> {
    const { value } = byId<HTMLInputElement>("budget");
    const body = JSON.stringify(value ? { budget: { usd: Number(value) } } : {});
    await call(runPath(this.watch.id, "resume"), { method: "POST", body });
    void this.watch.follow();
  }

  async #download(): Promise<void> {
    const response = await call(`${runPath(this.watch.id, "report")}?format=html`);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: `${this.watch.id}.html` }).click();
    URL.revokeObjectURL(href);
  }

  #draw(): void {
    if (this.#lifetime.signal.aborted) return;
    const { run, tree, progress, findings, notices, problem } = this.watch;
    const server = this.server();
    const running = run?.state === "running";
    if (this.#drawnTree !== tree) this.#waterfall.selected = undefined;
    this.#drawnTree = tree;
    const now = Date.now() + (server?.aheadMs ?? 0);
    const { usage, budget } = run?.result ?? progress;
    const remarks = [problem, this.#refused, run?.result?.incomplete?.message, ...(run?.result?.notices ?? notices)];

    show(byId("head"), html`${run && this.#head(run, now)}`);
    show(byId("remarks"), html`${remarks.map((text) => text && html`<p class="tone-warn">${text}</p>`)}`);
    byId("cancel").hidden = !running;
    byId("resume").hidden = !run || running || run.state === "done";
    byId("report").hidden = !run?.result;
    const cache = cacheTile(usage, run?.result?.cacheSavedUsd ?? null);
    show(
      byId("tiles"),
      html`${[findingsTile(findings, run?.state === "done"), agentsTile(tree.agents), server && slotsTile(server), spendTile(usage, budget), cache]}`,
    );

    // The scale moves only with the tick, so that a frame in between redraws only the rows that changed.
    const edge = Math.ceil(Math.max(now, tree.extent.to) / TICK_MS) * TICK_MS;
    const extent = { from: tree.extent.from, to: running ? edge : tree.extent.to };
    this.#waterfall.draw(tree.rows(), progress.phases, extent);
    this.#transcript.draw(this.#waterfall.selected);

    if (findings === this.#drawnFindings) return;
    this.#drawnFindings = findings;
    byId("finding-count").textContent = counted(standing(findings).length, "finding");
    showEach(
      byId("findings"),
      findings.map((finding) => [finding.fingerprint, findingView(finding)]),
    );
  }

  #head({ id, kind, project, state, model, startedAt, endedAt }: RunView, now: number): Html {
    const running = state === "running";
    const leftMs = running ? this.watch.progress.leftMs(now) : undefined;
    const facts = [
      model,
      id,
      running &&
        `${formatDuration(Math.max(0, now - (this.watch.progress.startedAt ?? Date.parse(startedAt))))} so far`,
      !running && endedAt && formatDuration(Date.parse(endedAt) - Date.parse(startedAt)),
      leftMs !== undefined && `about ${formatDuration(leftMs)} left`,
      ...(running ? [...this.watch.progress.batches.values()].map(describeBatch) : []),
    ];
    return html`<h1>${kind}: ${projectName(project)} ${badge(state)}</h1><p class="tone-muted">${facts.filter(Boolean).join(" · ")}</p>`;
  }
}
