import type { PhaseState } from "../../analysis/report/run-progress.js";
import { formatTasks } from "../../analysis/report/sections/accounting.js";
import { axis } from "../../analysis/report/views/charts.js";
import { type Html, html } from "../../analysis/report/views/html.js";
import { type Extent, track } from "../../analysis/report/views/parts.js";
import { counted, formatUsd } from "../../contracts/format.js";
import type { AgentNode, Row } from "./agents.js";
import { byId, show, showEach } from "./dom.js";

/** As in `page.css`. */
const ROW_PX = 26;
const SPARE_ROWS = 6;
/** A pointer that moves further than this between its press and its release has swiped. */
const TAP_PX = 10;

/** The tree of agents beside its timeline. Only the rows in sight exist, so its cost does not grow with the run. */
export class Waterfall {
  selected: AgentNode | undefined;
  #rows: Row[] = [];
  #pressed: { key: string | undefined; onTwist: boolean; x: number; y: number } | undefined;
  #scrollsToSelected = false;
  readonly #view = byId("agents");

  /** It listens until the signal aborts, and calls `chosen` when the reader has chosen a row. */
  constructor(redraw: () => void, chosen: () => void, signal: AbortSignal) {
    const after = (didChoose: boolean): void => {
      if (!didChoose) return;
      chosen();
      redraw();
    };
    this.#view.scrollTop = 0;
    this.#view.addEventListener("scroll", redraw, { signal, passive: true });
    this.#view.addEventListener("keydown", (event) => after(this.#press(event)), { signal });
    // A row may be redrawn between the press and the release, which would lose a click.
    this.#view.addEventListener("pointerdown", (event) => this.#pointerDown(event), { signal });
    this.#view.addEventListener("pointerup", (event) => after(this.#pointerUp(event)), { signal });
  }

  /** Chooses an agent, and brings it into sight at the next drawing. */
  goTo(node: AgentNode): void {
    for (let above = node.parent; above; above = above.parent) above.folded = false;
    this.selected = node;
    this.#scrollsToSelected = true;
  }

  draw(rows: Row[], phases: ReadonlyMap<string, PhaseState>, extent: Extent): void {
    const list = byId("rows");
    list.style.height = `${rows.length * ROW_PX}px`;
    this.#keepPlace(rows);
    const first = Math.max(0, Math.floor(this.#view.scrollTop / ROW_PX) - SPARE_ROWS);
    const inSight = rows.slice(first, first + Math.ceil(this.#view.clientHeight / ROW_PX) + 2 * SPARE_ROWS);
    list.style.paddingTop = `${first * ROW_PX}px`;
    showEach(
      list,
      inSight.map((row) => [row.node.key, rowView(row, row.node === this.selected, phases, extent)]),
    );
    const active = inSight.find(({ node }) => node === this.selected);
    this.#view.setAttribute("aria-activedescendant", active?.node.key ?? "");
    // A tree may not be empty.
    this.#view.role = rows.length > 0 ? "tree" : "group";
    show(byId("axis"), html`${extent.to > extent.from && axis(extent)}`);
  }

  /** Takes the new rows. Those that arrive above the chosen one do not push it out of sight. */
  #keepPlace(rows: Row[]): void {
    const topOf = (all: Row[]): number => all.findIndex(({ node }) => node === this.selected) * ROW_PX;
    const [before, after] = [topOf(this.#rows), topOf(rows)];
    const { scrollTop, clientHeight } = this.#view;
    const inSight = before + ROW_PX > scrollTop && before < scrollTop + clientHeight;
    if (this.#scrollsToSelected) this.#view.scrollTop = after - clientHeight / 2;
    else if (inSight && after > before) this.#view.scrollTop += after - before;
    this.#scrollsToSelected = false;
    this.#rows = rows;
  }

  #pointerDown({ target, screenX: x, screenY: y }: PointerEvent): void {
    const element = target as Element;
    this.#pressed = { key: element.closest(".agent")?.id, onTwist: element.closest(".twist") !== null, x, y };
  }

  #pointerUp({ screenX, screenY }: PointerEvent): boolean {
    const pressed = this.#pressed;
    this.#pressed = undefined;
    if (!pressed || Math.hypot(screenX - pressed.x, screenY - pressed.y) > TAP_PX) return false;
    const node = this.#rows.find((row) => row.node.key === pressed.key)?.node;
    if (!node) return false;
    if (pressed.onTwist) node.folded = !node.folded;
    this.selected = node;
    return true;
  }

  #press(event: KeyboardEvent): boolean {
    const at = this.#rows.findIndex(({ node }) => node === this.selected);
    const to = event.altKey || event.ctrlKey || event.metaKey ? undefined : this.#move(event.key, at);
    if (to === undefined) return false;
    event.preventDefault();
    const index = Math.max(0, Math.min(to, this.#rows.length - 1));
    const { scrollTop, clientHeight } = this.#view;
    this.selected = this.#rows[index]?.node;
    this.#view.scrollTop = Math.min(index * ROW_PX, Math.max(scrollTop, (index + 1) * ROW_PX - clientHeight));
    return true;
  }

  /** The row that a key leads to, after folding or unfolding as a tree does. */
  #move(key: string, at: number): number | undefined {
    const node = this.selected;
    const folds = key === "ArrowLeft";
    if ((folds || key === "ArrowRight") && node?.children.length && node.folded !== folds) {
      node.folded = folds;
      return at;
    }
    const page = Math.floor(this.#view.clientHeight / ROW_PX);
    const moves: Record<string, number> = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      ArrowRight: node?.children.length ? at + 1 : at,
      ArrowLeft: node?.parent ? this.#rows.findIndex((row) => row.node === node.parent) : at,
      PageDown: at + page,
      PageUp: at - page,
      Home: 0,
      End: this.#rows.length - 1,
    };
    return moves[key];
  }
}

function stateOfPhase({ stage, tasks, failed, pending }: PhaseState): string {
  if (stage !== "ended") return stage;
  if (tasks === 0) return "skipped";
  if (failed > 0) return "failed";
  return pending > 0 ? "pending" : "done";
}

/** The folders of a path give way first, so that the file's name stays in sight. */
function labelView(label: string): Html {
  const [, folders, name, rest] = /^(\S*\/(?=\S))?(\S*)(.*)$/s.exec(label) ?? [];
  return html`<span class="task-label" title="${label}"><span class="folders"><bdi>${folders}</bdi></span><span>${name}</span><span class="rest">${rest}</span></span>`;
}

function rowView(
  { node, level }: Row,
  selected: boolean,
  phases: ReadonlyMap<string, PhaseState>,
  extent: Extent,
): Html {
  const { key, children, folded, restarts, retries, usage, agentId, label } = node;
  const phase = agentId === undefined ? phases.get(node.phase ?? "") : undefined;
  const state = phase ? stateOfPhase(phase) : node.state;
  const remarks = [
    node.service && `on ${node.service}`,
    node.forked && "fork",
    phase?.tasks && formatTasks(phase),
    retries > 0 && counted(retries, "retry", "retries"),
    restarts > 0 && counted(restarts, "restart"),
  ];
  const spans = node.spans.map((span) => ({ ...span, to: Math.min(span.to, extent.to) }));
  const branches = children.length > 0;
  return html`<div class="agent ${node.phase && "phase"}" id="${key}" role="treeitem" aria-level="${level}" aria-selected="${String(selected)}" ${branches && html`aria-expanded="${String(!folded)}"`}>
<span class="name"><span class="twist" aria-hidden="true">${branches && (folded ? "▸" : "▾")}</span><i class="${state ?? "skipped"}" role="img" aria-label="${state ?? "phase"}"></i>${labelView(label)}<small>${remarks.filter(Boolean).join(" · ")}</small></span>
${track(spans, extent)}<small class="number">${usage.costUsd ? formatUsd(usage.costUsd) : ""}</small></div>`;
}
