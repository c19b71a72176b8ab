// One wrong line for each guarantee. The soak fails unless the property test catches them all.
export const MUTANTS = [
  {
    breaks: "every run settles exactly once",
    file: "src/supervisor/run.ts",
    from: 'if (this.#phase === "queued") this.#fail(reason);',
    to: "this.#fail(reason);",
  },
  {
    breaks: "no slot or reservation leaks",
    file: "src/supervisor/attempts.ts",
    from: "ticket?.fail(",
    to: "void (",
  },
  {
    breaks: "the slot limit holds",
    file: "src/supervisor/gate.ts",
    from: "this.inFlight >= Math.min(",
    to: "this.inFlight > Math.min(",
  },
  {
    breaks: "the budget holds",
    file: "src/supervisor/account.ts",
    from: "ledger?.earlier(id) ?? NO_TOTALS",
    to: "NO_TOTALS",
  },
  {
    breaks: "no committed turn is bought again",
    file: "src/supervisor/answer.ts",
    from: "if (key !== undefined) journal?.saveRun(agent.id, key, { promptHash, schemaHash, text, usage, answeredBy });",
    to: "journal?.saveConversation(agent.id, { head: conversation.head.parent, settled: conversation.head.parent, open: run.progress });",
  },
  {
    breaks: "no mutating tool runs twice",
    file: "src/conversation/conversation.ts",
    from: "if (stored) this.store?.saveCall(reply, index, result);",
    to: "",
  },
  {
    breaks: "no child is orphaned",
    file: "src/supervisor/relatives.ts",
    from: '{ signal, key: id && "task" }',
    to: '{ key: id && "task" }',
  },
];
