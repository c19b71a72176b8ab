/**
 * Tests start hundreds of threads and processes, none of which lives long enough to repay an optimising compiler, or
 * the collector's care for memory.
 */
export const SHORT_LIVED = [
  "--no-opt",
  "--no-wasm-tier-up",
  "--no-wasm-dynamic-tiering",
  "--min-semi-space-size=16",
  "--max-semi-space-size=64",
  "--single-threaded-gc",
  "--no-flush-bytecode",
];
