import { ignore } from "../contracts/async.js";
import { BEAT_MS } from "./protocol.js";

/** Repeats the work, one round at a time, whether or not it fails. The function returned stops it. */
export function everyBeat(work: () => unknown): () => Promise<void> {
  let round: Promise<void> | undefined;
  const timer = setInterval(() => {
    round ??= Promise.resolve()
      .then(work)
      .catch(ignore)
      .then(() => {
        round = undefined;
      });
  }, BEAT_MS);
  return async () => {
    clearInterval(timer);
    await round;
  };
}
