// A model server that does as little as it can, in a process of its own. A path starts with its workload.
import { createServer } from "node:http";
import { FORMATS } from "./formats.mjs";
import { deltasOf, MESSAGE_BYTES, TOOL, WORKLOADS } from "./workloads.mjs";

let requests = 0;

function count(body, text) {
  let found = 0;
  for (let at = body.indexOf(text); at >= 0; at = body.indexOf(text, at + 1)) found += 1;
  return found;
}

function eventsFor(format, workload, body) {
  const at = body.lastIndexOf("Task #") + "Task #".length;
  const agent = Number.parseInt(body.toString("latin1", at, at + 12), 10);
  const turn = workload.turns > 1 ? count(body, format.resultMark) : 0;
  // A contestant that left out the history or a tool's result gets no answer.
  const long = (workload.historyMessages ?? 0) + turn;
  if (body.length < long * MESSAGE_BYTES || count(body, '"role"') < long + 1) return undefined;
  const calls = turn + 1 < workload.turns;
  return format.stream({
    id: `${agent}_${turn}`,
    deltas: deltasOf(workload, agent, turn),
    call: calls && { name: TOOL.name, arguments: JSON.stringify({ key: `${agent}.${turn}` }) },
    input: Math.ceil(body.length / 4),
    output: workload.deltas,
  });
}

/** Each event is an HTTP chunk of its own, as a real service sends it. Pacing follows the clock, so it cannot drift. */
function stream(response, { firstMs = 0, gapMs = 0 }, { events, ending }) {
  const start = performance.now() + firstMs;
  let sent = 0;
  const write = () => {
    if (sent === 0) response.writeHead(200, { "content-type": "text/event-stream" });
    do response.write(events[sent++]);
    while (sent < events.length && start + sent * gapMs <= performance.now());
    if (sent < events.length) return void setTimeout(write, Math.ceil(start + sent * gapMs - performance.now()));
    for (const last of ending) response.write(last);
    response.end();
  };
  if (firstMs > 0) setTimeout(write, firstMs);
  else write();
}

const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const workload = WORKLOADS[request.url.split("/")[1]];
    const format = Object.values(FORMATS).find(({ path }) => request.url.endsWith(path));
    if (!workload || !format) return void response.writeHead(404).end("{}");
    const reply = eventsFor(format, workload, Buffer.concat(chunks));
    requests += 1;
    if (reply) stream(response, workload, reply);
    else response.writeHead(400).end('{"error":{"message":"Part of the conversation is missing."}}');
  });
});
server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, () => process.send({ port: server.address().port }));
process.on("message", () => {
  process.send({ requests });
  requests = 0;
});
process.on("disconnect", () => process.exit());
