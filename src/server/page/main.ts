import "./no-eval.js";
import { type Html, html } from "../../analysis/report/views/html.js";
import { formatBudget, formatUsd } from "../../contracts/format.js";
import type { Status } from "../schemas.js";
import { readAddress, remember } from "./address.js";
import { ApiError, get, hasToken, setToken } from "./client.js";
import { byId, show } from "./dom.js";
import { RunNav } from "./run-nav.js";
import { RunScreen, type ServerState } from "./run-screen.js";
import { StartForm } from "./start-form.js";

const STATUS_MS = 1000;
/** The list is read this often, and whenever the server's own runs have changed. */
const LIST_MS = 5000;

let server: ServerState | undefined;
let listedAt = 0;
let screen: RunScreen | undefined;
const nav = new RunNav();
const startForm = new StartForm();

function serverView({ provider, model, usage, budget }: Status): Html {
  const cap = formatBudget(budget);
  return html`${provider ? `${provider} · ${model}` : "No model service"}<br>Spent since the server started: ${formatUsd(usage.costUsd)}${cap && ` of ${cap}`}`;
}

/** Shows what the address names: else the newest run, or with no run the form that starts one. */
function route(): void {
  const address = readAddress();
  if (address.token) setToken(address.token);
  const id = address.view === "start" ? undefined : (address.run ?? nav.newest);
  remember({ run: id, ...(server && !id && { view: "start" }) });
  if (!server) return;
  if (id !== screen?.watch.id) {
    screen?.close();
    screen = id ? new RunScreen(id, () => server, listSoon) : undefined;
  }
  screen?.go(address);
  nav.choose(id);
  byId("run").hidden = !screen;
  byId("start").hidden = screen !== undefined;
  if (!screen) startForm.open(server);
}

function listSoon(): void {
  listedAt = 0;
}

async function refresh(): Promise<void> {
  const status = await get<Status>("status");
  // A run may have begun and ended between two looks.
  const spentUnseen = status.running === 0 && status.usage.outputTokens !== server?.usage.outputTokens;
  if (spentUnseen || status.running !== server?.running || Date.now() - listedAt >= LIST_MS) {
    listedAt = Date.now();
    await nav.load();
    const watch = screen?.watch;
    watch?.compareWith(await nav.summaryOf(watch.id));
  }
  const isFirst = !server;
  server = { ...status, aheadMs: status.at - Date.now() };
  show(byId("server"), serverView(status));
  if (isFirst) route();
  screen?.redraw();
}

function askForToken(wrong: boolean): void {
  byId("wrong-token").hidden = !wrong;
  byId<HTMLDialogElement>("sign-in").showModal();
}

function showOnline(online: boolean): void {
  const banner = byId("offline");
  if (online && !banner.hidden) {
    screen?.reconnected();
    startForm.clearError();
  }
  if (!online) listSoon();
  banner.hidden = online;
}

async function poll(): Promise<void> {
  try {
    if (!hasToken()) return askForToken(false);
    if (!document.hidden) await refresh();
    showOnline(true);
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return askForToken(true);
    showOnline(false);
  }
  setTimeout(poll, STATUS_MS);
}

byId("sign-in").addEventListener("close", () => {
  const field = byId<HTMLInputElement>("token");
  if (field.value) setToken(field.value);
  field.value = "";
  void poll();
});
addEventListener("hashchange", () => {
  route();
  byId<HTMLDialogElement>("sign-in").close();
});
route();
void poll();
