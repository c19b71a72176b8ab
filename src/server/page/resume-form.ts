import { type Html, html } from "../../analysis/report/views/html.js";
import { formatBudget } from "../../contracts/format.js";
import { type Budget, CAPS } from "../../contracts/usage.js";
import type { RunView } from "../schemas.js";

const LABELS = { usd: "New total, in dollars", tokens: "New total, in tokens", minutes: "New limit, in minutes" };

/** A run that ran out is offered only the caps that are in its way. Any other may change each cap that it has. */
function capsOffered({ result, needs }: RunView, budget: Budget): (keyof Budget)[] {
  const ranOut = result?.incomplete?.kind === "budget";
  const offered = ranOut && needs ? needs : { ...budget, ...needs };
  return CAPS.filter((cap) => offered[cap] !== undefined);
}

/** Each run, and each of its stops, has a form of its own, so that no amount is carried over from another. */
export function resumeView(run: RunView, budget: Budget): Html {
  const caps = capsOffered(run, budget);
  const fields = caps.map(
    (cap) =>
      html`<label>${LABELS[cap]}<input name="${cap}" type="number" min="0" step="${cap === "tokens" ? 1 : "any"}" placeholder="now ${formatBudget({ [cap]: budget[cap] })}" autocomplete="off"></label>`,
  );
  const needed = formatBudget(run.needs ?? {});
  return html`<form class="fields" aria-label="Resume" data-stop="${run.id} ${run.endedAt}">${fields}
${needed && html`<button type="button" data-action="offer">Use ${needed}, enough to finish</button>`}
<button type="submit" class="primary">Resume</button>
${caps.length > 0 && html`<p class="tone-muted">A total includes what the run has spent. An empty box leaves its cap as it is.</p>`}</form>`;
}
