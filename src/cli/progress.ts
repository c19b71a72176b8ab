import type { Observable } from "rxjs";
import { describeBatch, type PhaseState, RunProgress, settledOf } from "../analysis/report/run-progress.js";
import { formatTasks } from "../analysis/report/sections/accounting.js";
import { paint, type Screen } from "../analysis/report/terminal.js";
import type { TroupeEvent } from "../bus/events.js";
import { withoutCiCommands } from "../contracts/ci-commands.js";
import { counted, formatBudget, formatDuration, formatSpend, spinnerAt } from "../contracts/format.js";
import { oneLine } from "../contracts/text.js";
import { screenOf } from "./output.js";

const REDRAW_MS = 125;
/** In a pipe, how often a long phase says how far it is. */
const LINE_EVERY_MS = 10_000;
const LONGEST_SILENCE_MS = 30_000;
/** Shorter than the ten minutes after which some CI services end a silent job. */
const LONGEST_SILENCE_IN_BATCH_MS = 300_000;
const BAR_CELLS = 20;
const WRAP_OFF = "\x1b[?7l";
const WRAP_ON = "\x1b[?7h";

export interface ProgressDisplay {
  /** Takes the live lines off the screen. */
  stop(): void;
}

function spendOf(progress: RunProgress, now: number): string {
  const { usage, budget, startedAt = now } = progress;
  const spent = formatSpend(usage, budget);
  const cap = formatBudget(budget);
  const leftMs = progress.leftMs(now);
  const left = leftMs === undefined ? "" : `, about ${formatDuration(leftMs)} left`;
  return `${spent}${cap && ` of ${cap}`}, ${formatDuration(now - startedAt)} so far${left}`;
}

function spinner(screen: Screen, now: number): string {
  return paint(screen, "accent", spinnerAt(now, REDRAW_MS));
}

function phaseLine(phase: PhaseState, nameWidth: number, screen: Screen, now: number): string {
  const name = oneLine(phase.id).padEnd(nameWidth);
  if (phase.stage === "waiting") return paint(screen, "muted", `· ${name}  waiting`);
  const whole = phase.failed + phase.pending === 0;
  const ended = whole ? paint(screen, "good", "✓") : paint(screen, "bad", "✗");
  const cells = Math.min(BAR_CELLS, Math.floor((BAR_CELLS * settledOf(phase)) / (phase.tasks || 1)));
  const bar =
    paint(screen, whole ? "accent" : "warn", "━".repeat(cells)) + paint(screen, "muted", "─".repeat(BAR_CELLS - cells));
  return `${phase.stage === "ended" ? ended : spinner(screen, now)} ${name}  ${bar}  ${formatTasks(phase)}`;
}

/** Says each thing that is worth a line of its own, in a terminal or a pipe, once. */
function newsReader(): (event: TroupeEvent) => string | undefined {
  const told = new Set<string>();
  const once = (key: string, line: string): string | undefined => {
    if (told.has(key)) return undefined;
    told.add(key);
    return line;
  };
  return (event) => {
    switch (event.type) {
      case "swarm-start":
        return `${event.plan}: ${event.rows === undefined ? counted(event.files, "file") : counted(event.rows, "row")}, ${event.model}, session ${event.session}`;
      case "notice":
        return once(event.message, event.message);
      case "batch":
        if (event.state !== "waiting") return undefined;
        return once("batch", 'A batch may take up to a day. You can close this: "troupe resume" collects the results.');
      case "gate-limit":
        return once("busy", "The service is at its limit, so fewer requests go at once.");
      case "task-done":
        if (event.state !== "failed") return undefined;
        return once(
          `${event.phase} ${event.error?.message}`,
          `${event.phase}: ${event.label} failed: ${event.error?.message}`,
        );
      case "finding": {
        const { fingerprint, severity, title, file, line } = event.finding;
        return once(fingerprint, `candidate, ${severity}: ${title} (${file}:${line})`);
      }
      default:
        return undefined;
    }
  };
}

function plainProgress(events$: Observable<TroupeEvent>, stream: NodeJS.WriteStream): ProgressDisplay {
  const progress = new RunProgress();
  const newsOf = newsReader();
  let lastLineAt = Date.now();
  const say = (line: string | undefined): void => {
    if (line) stream.write(`${withoutCiCommands(oneLine(line))}\n`);
  };
  const subscription = events$.subscribe((event) => {
    progress.apply(event);
    say(newsOf(event));
    if (event.type === "batch" && event.state !== "submitting") say(describeBatch(event));
    if (event.type === "phase-start") say(`${event.phase}: started`);
    if (event.type === "phase-done" || (event.type === "task-done" && event.at - lastLineAt >= LINE_EVERY_MS)) {
      lastLineAt = event.at;
      const stage = event.type === "phase-done" ? "ended, " : "";
      say(`${event.phase}: ${stage}${formatTasks(event.progress)}; ${spendOf(progress, event.at)}`);
    }
  });
  // One long task or one slow reply would otherwise be silent until its end.
  const timer = setInterval(() => {
    const now = Date.now();
    if (now - lastLineAt < (progress.batches.size > 0 ? LONGEST_SILENCE_IN_BATCH_MS : LONGEST_SILENCE_MS)) return;
    lastLineAt = now;
    say(progress.startedAt === undefined ? "reading the source" : `working; ${spendOf(progress, now)}`);
  }, LINE_EVERY_MS).unref();
  return {
    stop() {
      clearInterval(timer);
      subscription.unsubscribe();
    },
  };
}

function liveProgress(events$: Observable<TroupeEvent>, stream: NodeJS.WriteStream): ProgressDisplay {
  const progress = new RunProgress();
  const newsOf = newsReader();
  const news: string[] = [];
  let drawn = 0;
  const draw = (live: boolean): void => {
    const screen = screenOf(stream);
    const now = Date.now();
    const phases = live ? [...progress.phases.values()] : [];
    const nameWidth = Math.max(0, ...phases.map(({ id }) => id.length));
    const block = phases.map((phase) => phaseLine(phase, nameWidth, screen, now));
    const batches = live ? [...progress.batches.values()] : [];
    block.push(...batches.map((batch) => paint(screen, "muted", `  ${oneLine(describeBatch(batch))}`)));
    if (live && progress.startedAt === undefined) block.push(`${spinner(screen, now)} reading the source`);
    else if (block.length > 0) block.push(paint(screen, "muted", `  ${spendOf(progress, now)}`));
    // The cursor cannot go back over lines that wrapped or scrolled away, so neither may happen.
    const room = Math.max((stream.rows || 24) - 1, 1);
    const lines = block.slice(-room);
    const erase = drawn > 0 ? `\x1b[${drawn}F\x1b[J` : "";
    const kept = news.splice(0).map((line) => `${paint(screen, "muted", oneLine(line))}\n`);
    stream.write(erase + kept.join("") + lines.map((line) => `${WRAP_OFF}${line}${WRAP_ON}\n`).join(""));
    drawn = lines.length;
  };
  const subscription = events$.subscribe((event) => {
    progress.apply(event);
    const line = newsOf(event);
    if (line) news.push(line);
  });
  const timer = setInterval(draw, REDRAW_MS, true).unref();
  return {
    stop() {
      clearInterval(timer);
      subscription.unsubscribe();
      draw(false);
    },
  };
}

/** A run's progress: live lines by phase in a terminal, plain lines in a pipe. */
export function showProgress(
  events$: Observable<TroupeEvent>,
  stream: NodeJS.WriteStream = process.stderr,
): ProgressDisplay {
  return stream.isTTY && process.env.TERM !== "dumb" ? liveProgress(events$, stream) : plainProgress(events$, stream);
}
