// Each guarantee reads a world's record, and gives what breaks it. `log` holds the lives' notes and the server's, in order.

const isTerminal = ({ type }) => type === "run-done" || type === "error";
const ofType = (log, wanted: string) => log.filter(({ type }) => type === wanted);
const repeats = (values: unknown[]) => values.filter((value, index) => values.indexOf(value) !== index);
const FAIR_ENDINGS = ["cancelled", "budget", "service", "crashed"];

export const GUARANTEES = {
  "every run settles exactly once"({ log, hung }) {
    const closed = new Set(ofType(log, "closed").map(({ life }) => life));
    const endings = log.filter(isTerminal).map(({ runId }) => runId);
    return [
      ...(hung ? ["the work hung"] : []),
      ...repeats(endings),
      ...ofType(log, "run-start").filter(({ life, runId }) => closed.has(life) && !endings.includes(runId)),
      ...ofType(log, "error").filter(({ kind }) => !FAIR_ENDINGS.includes(kind)),
    ];
  },

  "no slot or reservation leaks": ({ log }) => ofType(log, "closed").filter(({ left }) => left.some(Boolean)),

  // The server may notice a hang-up late, so on its side only the requests whose replies were taken are counted.
  "the slot limit holds"({ log, scenario }) {
    const held = new Set(ofType(log, "held").map(({ reply }) => reply));
    const open = scenario.slots.map(() => 0);
    const isOver = (counts: number[]) => counts.some((count, lane) => count > scenario.slots[lane]);
    return log.filter(({ type, lane, reply, inFlight = [] }) => {
      if (held.has(reply) && lane !== undefined) open[lane] += type === "asked" ? 1 : -1;
      return isOver(open) || isOver(inFlight);
    });
  },

  "the budget holds": ({ bills, scenario }) => (bills[0].costUsd + bills[1].costUsd > scenario.usd ? [bills] : []),

  // Within a life the supervisor's holding a reply commits it; for later lives, SQLite's.
  "no committed turn is bought again"({ log }) {
    const asked = ofType(log, "asked");
    const commits = [...ofType(log, "held"), ...ofType(log, "stored")];
    return commits.flatMap(({ type, reply, life }) => {
      const first = asked.findIndex((request) => request.reply === reply);
      const later = asked.slice(first + 1).filter((request) => type === "stored" || request.life === life);
      return later.filter(({ conversation }) => conversation === asked[first].conversation);
    });
  },

  "no mutating tool runs twice": ({ log }) => repeats(ofType(log, "changed").map(({ reply }) => reply)),

  "no child is orphaned"({ log }) {
    const [runOf, parentRun, ended] = [new Map(), new Map(), new Set()];
    return log.filter((event) => {
      const { type, agentId, runId, parentId } = event;
      if (type === "run-start") runOf.set(agentId, runId);
      if (type === "run-start" && agentId.startsWith("child-")) parentRun.set(runId, runOf.get(parentId));
      if (isTerminal(event)) ended.add(runId);
      return (type === "turn-start" || type === "tool-exec-start") && ended.has(parentRun.get(runId));
    });
  },
};

/** The first evidence against each guarantee that broke, with the log. */
export function judge(seed: number, record) {
  const broken = Object.entries(GUARANTEES).flatMap(([guarantee, check]) => {
    const [evidence] = check(record);
    return evidence === undefined ? [] : [{ seed, guarantee, evidence }];
  });
  return { broken, log: record.log };
}
