import { html } from "../../analysis/report/views/html.js";
import { remember } from "./address.js";
import type { AgentTree } from "./agents.js";
import { byId, show } from "./dom.js";
import { TranscriptPane } from "./transcript.js";
import type { Watch } from "./watch.js";
import { Waterfall } from "./waterfall.js";

/** The bars of working agents grow this often, even while no event comes. */
export const TICK_MS = 250;

/** A run's agents, with their search, beside the transcript of the chosen one. */
export class AgentsPane {
  readonly transcript: TranscriptPane;
  readonly #waterfall: Waterfall;
  readonly #search = byId<HTMLInputElement>("agent-search");
  #drawnTree: AgentTree | undefined;
  /** The id of an agent to choose, once it is there. */
  #wanted: string | undefined;
  /** The address names it. Otherwise it was chosen before the run was resumed. */
  #isLinked = false;

  constructor(
    private readonly watch: Watch,
    redraw: () => void,
    signal: AbortSignal,
  ) {
    const chosen = (): void => {
      this.#wanted = undefined;
      remember({ agent: this.#waterfall.selected?.agentId });
    };
    this.#waterfall = new Waterfall(redraw, chosen, signal);
    this.transcript = new TranscriptPane(watch.id, redraw, signal);
    this.#search.value = "";
    this.#search.addEventListener("input", redraw, { signal });
  }

  goTo(agent: string | undefined): void {
    this.#wanted = agent;
    this.#isLinked = agent !== undefined;
    if (agent) this.#search.value = "";
  }

  draw(now: number): void {
    const { tree, phases, run } = this.watch;
    if (this.#drawnTree !== tree) {
      this.#wanted ??= this.#waterfall.selected?.agentId;
      this.#waterfall.selected = undefined;
      this.#drawnTree = tree;
    }
    const wanted = tree.agent(this.#wanted);
    if (wanted) {
      this.#wanted = undefined;
      this.#waterfall.goTo(wanted);
    }
    // The scale moves only with the tick, so that a frame in between redraws only the rows that changed.
    const edge = Math.ceil(Math.max(now, tree.extent.to) / TICK_MS) * TICK_MS;
    const extent = { from: tree.extent.from, to: run?.state === "running" ? edge : tree.extent.to };
    const query = this.#search.value.trim();
    const rows = tree.rows(query);
    show(byId("no-agents"), html`${rows.length === 0 && (query ? "No agent matches." : "No agent has begun.")}`);
    this.#waterfall.draw(rows, new Map(phases.map((phase) => [phase.id, phase])), extent);
    this.transcript.draw(this.#waterfall.selected);
    // On a narrow screen the transcript that a link names is below the tree.
    if (wanted && this.#isLinked) byId("transcript").scrollIntoView({ block: "nearest" });
    if (wanted) this.#isLinked = false;
  }
}
