import type { Corpus } from "./inputs.js";
import type { Phase, Plan } from "./plan.js";

/** A plan without the phases whose `skip_if` holds. What forked one of them forks its parent, or starts afresh. */
export function withoutSkipped(plan: Plan, corpus: Corpus): Plan {
  const skippable = plan.phases.filter(({ written }) => written.skip_if === "one_shard");
  if (skippable.length === 0 || corpus.items("shards").length > 1) return plan;
  const skipped = new Map(skippable.map((phase) => [phase.id, phase]));
  const remaining = (id: string | undefined): string | undefined =>
    id !== undefined && skipped.has(id) ? remaining(skipped.get(id)?.fork) : id;
  const rejoined = (phase: Phase): Phase => ({
    ...phase,
    fork: remaining(phase.fork),
    forkOtherwise: remaining(phase.forkOtherwise),
    waitsFor: phase.waitsFor.flatMap((id) => remaining(id) ?? []),
    upstream: new Set([...phase.upstream].filter((id) => !skipped.has(id))),
  });
  return { ...plan, phases: plan.phases.filter(({ id }) => !skipped.has(id)).map(rejoined) };
}
