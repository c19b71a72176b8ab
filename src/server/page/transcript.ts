import { type Html, html } from "../../analysis/report/views/html.js";
import { badge } from "../../analysis/report/views/parts.js";
import { counted, formatUsage } from "../../contracts/format.js";
import type { AgentTranscript } from "../schemas.js";
import { linkTo } from "./address.js";
import type { AgentNode } from "./agents.js";
import { ApiError, get, runPath } from "./client.js";
import { byId, show, showEach } from "./dom.js";

type TranscriptEntry = AgentTranscript["entries"][number];

/** A longer prompt or tool result starts folded. */
const UNFOLDED_CHARACTERS = 400;

function entryView({ kind, tool, text }: TranscriptEntry): Html {
  const open = kind === "assistant" || text.length <= UNFOLDED_CHARACTERS;
  return html`<details class="entry ${kind}" ${open && "open"}><summary><b>${kind.replace("-", " ")} ${tool}</b> <span>${text.slice(0, 120)}</span></summary><pre>${text}</pre></details>`;
}

function transcriptViews({ system, inherited, entries }: AgentTranscript): Html[] {
  const before = entries.slice(0, inherited).map(entryView);
  return [
    html`<details class="entry"><summary><b>system</b> <span>${system.slice(0, 120)}</span></summary><pre>${system}</pre></details>`,
    html`${inherited > 0 && html`<details class="entry"><summary><b>inherited</b> ${counted(inherited, "message")} from its parent</summary>${before}</details>`}`,
    ...entries.slice(inherited).map(entryView),
  ];
}

function whyEmpty({ state, reusedFrom }: AgentNode): Html | string {
  if (!reusedFrom) return state === "reused" ? "Its answer was reused from an earlier run." : "It has had no turn.";
  const { session: run, task: agent } = reusedFrom;
  return html`Its answer was reused from <a href="${linkTo({ run, view: "agents", agent })}">${run}</a>.`;
}

/** The chosen agent's conversation: its committed steps from the server, then the reply that is being streamed. */
export class TranscriptPane {
  #loaded: { node: AgentNode; version: number; views: Html[] } | undefined;
  #loading = false;

  constructor(
    private readonly runId: string,
    private readonly redraw: () => void,
    private readonly signal: AbortSignal,
  ) {}

  reload(): void {
    this.#loaded = undefined;
  }

  draw(node: AgentNode | undefined): void {
    const pane = byId("transcript");
    if (!node?.agentId) {
      show(byId("agent-head"), html`<p class="tone-muted">Choose an agent to read its conversation.</p>`);
      showEach(pane, []);
      return;
    }
    const loaded = this.#loaded?.node === node ? this.#loaded : undefined;
    if (loaded?.version !== node.version && !this.#loading) void this.#load(node, node.agentId);
    show(
      byId("agent-head"),
      html`<p><b>${node.label}</b> ${node.state && badge(node.state)}</p><p class="tone-muted">${formatUsage(node.usage)}</p>${node.error && html`<p class="tone-bad">${node.error}</p>`}`,
    );
    const atEnd = pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 1;
    const views = [...(loaded?.views ?? []), html`${node.draft && html`<pre class="entry draft">${node.draft}</pre>`}`];
    showEach(
      pane,
      views.map((view, index) => [`${node.key}-${index}`, view]),
    );
    if (atEnd && node.draft) pane.scrollTop = pane.scrollHeight;
  }

  async #load(node: AgentNode, agentId: string): Promise<void> {
    const { version } = node;
    this.#loading = true;
    const views = await get<AgentTranscript>(runPath(this.runId, "agents", agentId), this.signal).then(
      transcriptViews,
      (error: Error) => {
        const absent = error instanceof ApiError && error.status === 404;
        return [html`<p class="tone-muted">${absent ? whyEmpty(node) : error.message}</p>`];
      },
    );
    this.#loaded = { node, version, views };
    this.#loading = false;
    this.redraw();
  }
}
