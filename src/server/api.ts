import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { MEDIA_TYPES } from "../analysis/report/formats.js";
import { renderReport } from "../analysis/report/render.js";
import { runRequestSchema } from "../analysis/request.js";
import type { Roots } from "./access.js";
import { type ApiEndpoint, endpoint } from "./endpoint.js";
import { refusal } from "./refusal.js";
import type { Runs } from "./runs.js";
import * as schemas from "./schemas.js";

export const MAX_STREAMS = 256;

/** Proxies drop a stream that says nothing, and a local model may be silent for minutes. */
const KEEP_ALIVE_MS = 15_000;

function eventStreams(runs: Runs): (context: Context, id: string, afterId: number) => Promise<Response> {
  let open = 0;
  return async (context, id, afterId) => {
    const left = new AbortController();
    const pages = await runs.events(id, afterId, left.signal);
    if (open >= MAX_STREAMS) throw refusal(429, `${MAX_STREAMS} event streams are open already.`);
    // Nothing would read the stream that answers a HEAD, or ever close it.
    if (context.req.method === "HEAD") return context.body(null, 200, { "Content-Type": "text/event-stream" });
    open += 1;
    return streamSSE(context, async (stream) => {
      stream.onAbort(() => left.abort());
      const keepAlive = setInterval(() => stream.write(":\n\n"), KEEP_ALIVE_MS);
      try {
        await stream.write(":\n\n");
        for await (const page of pages) {
          await stream.write(page.map(({ seq, value }) => `id: ${seq}\ndata: ${JSON.stringify(value)}\n\n`).join(""));
        }
      } finally {
        clearInterval(keepAlive);
        open -= 1;
      }
    });
  };
}

export function apiOf(runs: Runs, roots: Roots): ApiEndpoint[] {
  const streamEvents = eventStreams(runs);
  return [
    endpoint({
      id: "startRun",
      method: "post",
      path: "/api/runs",
      summary: "Start a run.",
      input: { from: "body", schema: runRequestSchema },
      status: 202,
      gives: schemas.startedSchema,
      handle: async ({ input }) => ({ id: await runs.start(input) }),
    }),
    endpoint({
      id: "estimateRun",
      method: "post",
      path: "/api/estimates",
      summary: "Price a run, without calling a model.",
      input: { from: "body", schema: runRequestSchema },
      gives: schemas.estimateSchema,
      handle: ({ input }) => runs.estimate(input),
    }),
    endpoint({
      id: "listRuns",
      method: "get",
      path: "/api/runs",
      summary: "The runs inside the server's roots, the newest first.",
      input: { from: "query", schema: schemas.listQuerySchema },
      gives: schemas.listSchema,
      handle: ({ input }) => runs.list(input),
    }),
    endpoint({
      id: "getRun",
      method: "get",
      path: "/api/runs/:id",
      summary: "A run's state, and its result once it has ended.",
      gives: schemas.runSchema,
      handle: ({ params }) => runs.get(params.id),
    }),
    endpoint({
      id: "streamEvents",
      method: "get",
      path: "/api/runs/:id/events",
      summary: "A run's events from its start, as server-sent events. The stream ends when the run has.",
      input: { from: "header", schema: schemas.eventsHeaderSchema },
      gives: ["text/event-stream"],
      handle: ({ input, params, context }) => streamEvents(context, params.id, input["last-event-id"]),
    }),
    endpoint({
      id: "getReport",
      method: "get",
      path: "/api/runs/:id/report",
      summary: "An ended run's report.",
      input: { from: "query", schema: schemas.reportQuerySchema },
      gives: Object.values(MEDIA_TYPES),
      async handle({ input: { format }, params, context }) {
        const { result, state } = await runs.get(params.id);
        if (!result)
          throw refusal(409, `The run has no report yet: ${state === "running" ? "it is running" : "resume it"}.`);
        const report = format === "patch" ? await runs.withExactPatch(result) : result;
        return context.body(renderReport(report, format), 200, { "Content-Type": MEDIA_TYPES[format] });
      },
    }),
    endpoint({
      id: "getTranscript",
      method: "get",
      path: "/api/runs/:id/agents/:agent",
      summary: "One agent's conversation so far.",
      gives: schemas.transcriptSchema,
      handle: ({ params }) => runs.transcript(params.id, params.agent),
    }),
    endpoint({
      id: "cancelRun",
      method: "post",
      path: "/api/runs/:id/cancel",
      summary: "Stop a run, keeping what it has finished. Answers once it has stopped.",
      gives: schemas.runSchema,
      handle: ({ params }) => runs.cancel(params.id),
    }),
    endpoint({
      id: "resumeRun",
      method: "post",
      path: "/api/runs/:id/resume",
      summary: "Go on with a run that is incomplete or cancelled.",
      input: { from: "body", schema: schemas.resumeSchema },
      status: 202,
      gives: schemas.startedSchema,
      handle: async ({ input, params }) => ({ id: await runs.resume(params.id, input.budget) }),
    }),
    endpoint({
      id: "dismissFinding",
      method: "post",
      path: "/api/runs/:id/findings/:finding/dismiss",
      summary: "Set a finding of an ended run aside, in its folder's .troupe/dismissed.yaml.",
      input: { from: "body", schema: schemas.dismissSchema },
      gives: schemas.runSchema,
      handle: ({ input, params }) => runs.dismiss(params.id, params.finding, input),
    }),
    endpoint({
      id: "restoreFinding",
      method: "post",
      path: "/api/runs/:id/findings/:finding/restore",
      summary: "Take a finding's dismissal back.",
      gives: schemas.runSchema,
      handle: ({ params }) => runs.restore(params.id, params.finding),
    }),
    endpoint({
      id: "listFolders",
      method: "get",
      path: "/api/folders",
      summary: "The server's roots, or the folders in one folder inside them.",
      input: { from: "query", schema: schemas.foldersQuerySchema },
      gives: schemas.foldersSchema,
      handle: ({ input: { dir } }) => (dir === undefined ? roots.paths : roots.foldersIn(dir)),
    }),
    endpoint({
      id: "getStatus",
      method: "get",
      path: "/api/status",
      summary: "The server's model, slots and spend.",
      gives: schemas.statusSchema,
      handle: () => runs.status(),
    }),
  ];
}
