import { FileSearch } from "../../analysis/report/browser/file-search.js";
import { filesView } from "../../analysis/report/views/files.js";
import { html } from "../../analysis/report/views/html.js";
import type { FileReport } from "../../analysis/result.js";
import { byId, showAnew } from "./dom.js";
import type { Watch } from "./watch.js";

/** It has an element for each file, so a run that goes on redraws it only this often. */
const REDRAW_MS = 2000;

/** What became of each file. */
export class FilesPane {
  #drawn: FileReport[] | undefined;
  #drawnAt = 0;
  #root: Element | undefined;

  constructor(private readonly watch: Watch) {}

  draw(): void {
    const { files, run } = this.watch;
    const inUse = this.#root?.contains(document.activeElement);
    const mayWait = run?.state === "running" && (inUse || Date.now() - this.#drawnAt < REDRAW_MS);
    if (files === this.#drawn || (this.#drawn && mayWait)) return;
    this.#drawn = files;
    this.#drawnAt = Date.now();
    const query = this.#search?.value ?? "";
    const note =
      !run?.result &&
      html`<p class="tone-muted">These are to be read. The report also names those that are skipped.</p>`;
    this.#root = showAnew(byId("files-view"), html`${note}${filesView(files)}`);
    new FileSearch(this.#root);
    const search = this.#search as HTMLInputElement;
    search.value = query;
    search.dispatchEvent(new Event("input"));
    if (inUse) search.focus({ preventScroll: true });
  }

  get #search(): HTMLInputElement | null | undefined {
    return this.#root?.querySelector("[type=search]");
  }
}
