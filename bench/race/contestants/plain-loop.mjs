import { FORMATS } from "../formats.mjs";
import { lookup } from "../workloads.mjs";

/** The agent that anyone would write by hand, over `send(sharedRequest, ownMessages, onEvent)`. */
export function plainLoop({ format, history, useTool }, send) {
  const { request, read, exchange } = FORMATS[format];
  const shared = request(history, useTool);
  return {
    async run(prompt) {
      const own = [{ role: "user", content: prompt }];
      for (let text = ""; ; ) {
        const turn = { text: "", args: "", callId: undefined };
        await send(shared, own, (event) => read(event, turn));
        text += turn.text;
        if (!turn.callId) return text;
        own.push(...exchange(turn, lookup(JSON.parse(turn.args).key)));
      }
    },
  };
}
