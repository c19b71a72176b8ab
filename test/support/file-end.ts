/** What to undo when the current test file ends. Support modules load once a process, so they cannot call `afterAll`. */
export const atFileEnd: (() => unknown)[] = [];
