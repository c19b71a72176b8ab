// `browser/file-search.ts` makes the search work. Without that script every name still shows.
import { groupBy } from "../../../contracts/data.js";
import { formatCount } from "../../../contracts/format.js";
import type { FileReport, FileState } from "../../result.js";
import { coverageMap } from "./charts.js";
import { type Html, html } from "./html.js";
import { searchBox } from "./parts.js";

const UNREAD: readonly FileState[] = ["failed", "pending"];
const IN_READING_ORDER: readonly FileState[] = [...UNREAD, "done", "reused", "skipped"];
/** A longer list of unread files starts folded, as the other lists do. */
const UNFOLDED_NAMES = 200;

/** The map, and every file's name under its state and the reason for it. */
export function filesView(files: readonly FileReport[]): Html {
  const groups = IN_READING_ORDER.flatMap((state) => {
    const own = files.filter((file) => file.state === state);
    return [...groupBy(own, ({ reason }) => reason)].map(([reason, group]) => groupView(state, reason, group));
  });
  return html`${coverageMap(files)}<div class="filters">${searchBox("Search files")}</div>
<ul class="card items file-matches" hidden></ul><div class="list-foot"><span role="status"></span></div>
<div class="card file-groups">${groups}</div>`;
}

function groupView(state: FileState, reason: string | undefined, files: readonly FileReport[]): Html {
  const open = UNREAD.includes(state) && files.length <= UNFOLDED_NAMES;
  return html`<details ${open && "open"}><summary><i class="${state}"></i> <b>${formatCount(files.length)}</b> <span>${state}${reason && `: ${reason}`}</span></summary><ul>${files.map(({ path }) => html`<li>${path}</li>`)}</ul></details>`;
}
