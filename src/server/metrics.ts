import type { TroupeEvent } from "../bus/events.js";
import type { Status } from "./schemas.js";

type Sample = [labels: string, value: number];

const COUNTERS = {
  runs: "Runs that ended, by state.",
  tasks: "Tasks that ended, by state.",
  turns: "Model requests that were answered.",
  retries: "Model requests that were made again.",
  restarts: "Agents that were restarted because their thread died.",
  http_requests: "HTTP requests, by status.",
} as const;

function family(name: string, type: "counter" | "gauge", help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value]) => `troupe_${name}${labels && `{${labels}}`} ${value}\n`);
  return `# HELP troupe_${name} ${help}\n# TYPE troupe_${name} ${type}\n${lines.join("")}`;
}

/** Prometheus metrics. They need no token, so no label holds a path, a name or any text from outside. */
export class Metrics {
  readonly #counts = new Map<string, Map<string, number>>();

  count(name: keyof typeof COUNTERS, labels: string = ""): void {
    const samples = this.#counts.get(name) ?? new Map<string, number>();
    samples.set(labels, (samples.get(labels) ?? 0) + 1);
    this.#counts.set(name, samples);
  }

  observe(event: TroupeEvent): void {
    if (event.type === "turn-done") this.count("turns");
    else if (event.type === "turn-retry") this.count("retries");
    else if (event.type === "agent-restart") this.count("restarts");
    else if (event.type === "task-done") this.count("tasks", `state="${event.state}"`);
    else if (event.type === "swarm-done") this.count("runs", `state="${event.state}"`);
  }

  text({ running, slots, usage, budget }: Status): string {
    const known = (value: number | null | undefined): Sample[] => (typeof value === "number" ? [["", value]] : []);
    return [
      family("runs_running", "gauge", "Runs under way.", known(running)),
      family("slots_busy", "gauge", "Model requests in flight.", known(slots.busy)),
      family("slots_limit", "gauge", "The slot limit in force; absent if unlimited.", known(slots.limit)),
      family("budget_usd", "gauge", "The server's budget; absent if it has none.", known(budget.usd)),
      family("cost_usd_total", "counter", "Dollars spent; absent if a price is unknown.", known(usage.costUsd)),
      family("tokens_total", "counter", "Tokens used, by type.", [
        ['type="input"', usage.inputTokens],
        ['type="output"', usage.outputTokens],
        ['type="cache_read"', usage.cacheReadTokens],
        ['type="cache_write"', usage.cacheWriteTokens],
      ]),
      ...Object.entries(COUNTERS).map(([name, help]) =>
        family(`${name}_total`, "counter", help, [...(this.#counts.get(name) ?? [])]),
      ),
      family("resident_memory_bytes", "gauge", "The process's resident memory.", known(process.memoryUsage.rss())),
    ].join("");
  }
}
