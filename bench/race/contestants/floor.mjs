// Bare undici and JSON.parse, with the shared messages encoded once: no gate, journal, validation or events.
import { Agent } from "undici";
import { FORMATS } from "../formats.mjs";
import { plainLoop } from "./plain-loop.mjs";

const OPEN_LIST = "[".charCodeAt(0);

export default function setUp(workload) {
  const { origin, pathname } = new URL(`${workload.baseUrl}${FORMATS[workload.format].path}`);
  const agent = new Agent();
  let opening;
  return plainLoop(workload, (shared, own, onEvent) => {
    opening ??= Buffer.from(JSON.stringify(shared).slice(0, -2));
    const rest = Buffer.from(`${opening.at(-1) === OPEN_LIST ? "" : ","}${JSON.stringify(own).slice(1)}}`);
    const body = workload.history.length > 0 ? [opening, rest].values() : Buffer.concat([opening, rest]);
    const headers = { "content-type": "application/json", "content-length": `${opening.length + rest.length}` };
    let pending = "";
    return new Promise((resolve, reject) => {
      agent.dispatch(
        { origin, path: pathname, method: "POST", headers, body },
        {
          onRequestStart() {},
          onResponseStart() {},
          onResponseData(_controller, bytes) {
            const events = (pending + bytes).split("\n\n");
            pending = events.pop();
            for (const event of events)
              if (event !== "data: [DONE]") onEvent(JSON.parse(event.slice(event.indexOf("{"))));
          },
          onResponseEnd: resolve,
          onResponseError: (_controller, error) => reject(error),
        },
      );
    });
  });
}
