import { html } from "../../analysis/report/views/html.js";
import { messageOf } from "../../contracts/errors.js";
import type { RunView } from "../schemas.js";
import { post, runPath } from "./client.js";
import { byId, show } from "./dom.js";
import type { Watch } from "./watch.js";

/** Asks why a finding is to be dismissed. If the server refuses, it stays open with what was typed. */
export function askToDismiss(watch: Watch, id: string, onDismissed: () => void): void {
  const dialog = byId<HTMLDialogElement>("dismiss");
  const form = dialog.querySelector("form") as HTMLFormElement;
  const submit = async (): Promise<void> => {
    const { reason, until } = Object.fromEntries(new FormData(form));
    watch.update(
      await post<RunView>(runPath(watch.id, "findings", id, "dismiss"), { reason, until: until || undefined }),
    );
    dialog.close();
    onDismissed();
  };
  form.reset();
  form.onsubmit = (event) => {
    event.preventDefault();
    submit().catch((error: unknown) => show(byId("dismiss-error"), html`${messageOf(error)}`));
  };
  byId("keep").onclick = () => dialog.close();
  show(byId("dismiss-title"), html`Dismiss “${watch.findings.find((finding) => finding.id === id)?.title}”`);
  show(byId("dismiss-error"), html``);
  dialog.showModal();
}
