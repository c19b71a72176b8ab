// Cancels a session's batches at their vendor. It works beside a run that holds the session, which then stops.
import { asTroupeError } from "../../contracts/errors.js";
import { counted } from "../../contracts/format.js";
import { holdSession, readSession } from "../../store/session.js";
import { lookFor } from "../../supervisor/batches/doubt.js";
import { BatchRecords, type StoredBatch } from "../../supervisor/batches/records.js";
import type { Supervisor } from "../../supervisor/supervisor.js";

export interface BatchCancellation {
  /** False if the batch may still run. */
  stopped: boolean;
  message: string;
}

/** Gives one entry for each batch whose results the session has not collected. */
export async function cancelBatches(
  supervisor: Supervisor,
  id: string,
  signal: AbortSignal,
): Promise<BatchCancellation[]> {
  const { sessionsDir } = supervisor.settings;
  const { store } = await readSession(sessionsDir, id);
  const { batches } = await BatchRecords.open(store).finally(() => store.close());
  const known = new Set(batches.flatMap(({ handle }) => handle ?? []));

  const cancel = async (batch: StoredBatch): Promise<BatchCancellation> => {
    const { service } = await supervisor.lane(batch.service);
    const api = await service.batches?.();
    if (!api) return { stopped: false, message: `${service.name} takes no batches. Give the run's own provider.` };
    const sighting = batch.handle === undefined ? await lookFor(batch, api, known, signal) : undefined;
    if (sighting?.kind === "absent") return { stopped: true, message: "It is not in the vendor's list." };
    if (sighting?.kind === "undecided")
      return {
        stopped: false,
        message: "Its submission got no answer, and it cannot be told from others until it ends.",
      };
    const handle = sighting?.handle ?? (batch.handle as string);
    try {
      const { ended, cancelled } = await api.status(handle, signal);
      if (ended) return { stopped: true, message: "It has ended already." };
      if (!cancelled) await api.cancel(handle, signal);
      return { stopped: true, message: "It is cancelled. Requests that have run are billed." };
    } catch (cause) {
      // A 404 from the vendor arrives as a `config` error.
      if (asTroupeError(cause).kind !== "config") throw cause;
      await giveUp(sessionsDir, id, batch);
      return { stopped: true, message: "The vendor no longer has it. Its reservation stays charged." };
    }
  };

  const cancellations: BatchCancellation[] = [];
  for (const batch of batches) {
    const { stopped, message } = await cancel(batch).catch((cause: unknown) => {
      signal.throwIfAborted();
      return { stopped: false, message: asTroupeError(cause).message };
    });
    const name = `${batch.handle ?? batch.name} (${counted(batch.requests, "request")})`;
    cancellations.push({ stopped, message: `${name}: ${message}` });
  }
  return cancellations;
}

async function giveUp(sessionsDir: string, id: string, { name }: StoredBatch): Promise<void> {
  const { store } = await holdSession(sessionsDir, id);
  try {
    (await BatchRecords.open(store)).forget(name);
    await store.durable();
  } finally {
    await store.close();
  }
}
