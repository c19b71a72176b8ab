// What became of each row is kept in the session and not in the report, which would grow with the input.
import { inOrder } from "../contracts/async.js";
import { TroupeError } from "../contracts/errors.js";
import { readSession } from "../store/session.js";
import type { Store } from "../store/store.js";
import { InputCopies } from "./copies.js";
import type { InputReport, InputRow, RowResult } from "./types.js";

const KIND = "row";
const READ_AT_ONCE = 256;
const WORST_FIRST = ["failed", "pending", "done", "reused"] as const;

/** How one phase's task for one row ended. */
export type RowEnding = Pick<RowResult, "state" | "error"> & { output?: unknown };

/** As much of a run's report as it takes to find its rows. */
export interface RunOverRows {
  session: string | null;
  inputs?: readonly InputReport[];
  incomplete?: RowResult["error"];
}

/** A pending row is not stored, so that a cancelled resume cannot hide what was finished before it. */
export function saveRowEnding(store: Store, phase: string, row: number, { state, output, error }: RowEnding): void {
  if (state !== "pending") store.put(KIND, `${phase}/${row}`, { state, output, error });
}

/** Every row of every input, in the input's order. */
export async function* readRowResults(sessionsDir: string, run: RunOverRows): AsyncGenerator<RowResult> {
  const { session, inputs, incomplete } = run;
  if (!session || !inputs) throw new TroupeError("config", "The run has no rows, since it was given no input.");
  const { dir, store } = await readSession(sessionsDir, session);
  const { kind = "cancelled", message = "It has not run." } = incomplete ?? {};
  const notRun: RowEnding = { state: "pending", error: { kind, message } };

  const resultOf = async ({ name, phases }: InputReport, row: number, given: InputRow): Promise<RowResult> => {
    const stored = await Promise.all(phases.map(({ id }) => store.get<RowEnding>(KIND, `${id}/${row}`)));
    const endings = stored.map((ending) => ending ?? notRun);
    const outputs = phases.flatMap(({ id }, index) => (endings[index]?.error ? [] : [[id, endings[index]?.output]]));
    const worstFirst = endings.toSorted((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
    const { state, error } = worstFirst[0] ?? notRun;
    return { input: name, row, ...given, state, outputs: Object.fromEntries(outputs), ...(error && { error }) };
  };

  try {
    const copies = InputCopies.inSession(dir, inputs);
    for (const input of inputs) {
      let row = 0;
      yield* inOrder(copies.rows(input.name), READ_AT_ONCE, (given) => resultOf(input, ++row, given));
    }
  } finally {
    await store.close();
  }
}
