// Stands in for src/source/pool.ts, so that the static passes of a test process share one real thread.
// Each would otherwise start a thread and compile its grammars again.
import { abortable, deferred, once } from "../../src/contracts/async.js";
import { withPool as withOwnPool } from "../../src/source/pool.js";

const sharedThreads = once(() => {
  const threads = deferred();
  void withOwnPool({ workers: 1 }, (started) => {
    threads.resolve(started);
    // The pool stays open until the process ends.
    return deferred().promise;
  });
  return threads.promise;
});

export function withPool({ signal = new AbortController().signal }, work) {
  return abortable(sharedThreads().then(work), signal);
}
