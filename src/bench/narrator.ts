import { counted, formatBudget, formatDuration } from "../contracts/format.js";
import { figure } from "./outline.js";
import type { Load } from "./rig.js";
import type { Subject, SweepProgress } from "./sweep.js";

const BAR_CELLS = 24;

function opening({ simulated, provider, model, budget }: Subject, loads: readonly Load[]): string {
  const turns = loads.reduce((sum, { concurrency, turnsEach }) => sum + concurrency * turnsEach, 0);
  const work = `${counted(turns, "turn")} in ${counted(loads.length, "step")}`;
  return simulated
    ? `Measuring the simulator, which costs nothing: ${work}.`
    : `Measuring ${model} on ${provider}: ${work}, and a warm-up. The ceiling is ${formatBudget(budget)}.`;
}

/** Gives the text to append for each piece of progress. Nothing is redrawn, so a log reads as a terminal does. */
export function narrator(): (progress: SweepProgress) => string {
  let steps = "";
  let started = 0;
  let turns = { ended: 0, of: 1 };
  const cells = (): number => Math.floor((BAR_CELLS * turns.ended) / turns.of);
  return (progress) => {
    switch (progress.type) {
      case "start":
        steps = String(progress.loads.length);
        return `${opening(progress.subject, progress.loads)}\n`;
      case "step-start": {
        const { workload, concurrency, turnsEach } = progress.load;
        turns = { ended: 0, of: concurrency * turnsEach };
        const name = `${workload}, ${counted(concurrency, "agent")}:`;
        return `${String(++started).padStart(steps.length)}/${steps}  ${name.padEnd(22)} `;
      }
      case "turn": {
        const drawn = cells();
        turns.ended += 1;
        return "━".repeat(cells() - drawn);
      }
      case "step-done": {
        const { turnsPerSecond, wallMs, errors } = progress.step;
        const failed = errors > 0 ? `, ${counted(errors, "error")}` : "";
        return `${figure(turnsPerSecond).padStart(7)} turns a second for ${formatDuration(wallMs)}${failed}\n`;
      }
      case "stopped":
        return " stopped\n";
    }
  };
}
