import fc from "fast-check";
import { expect, test } from "vitest";
import { anthropicDecoder } from "../../src/providers/anthropic-decoder.js";
import { chatDecoder } from "../../src/providers/chat-decoder.js";

const text = fc.oneof(fc.stringMatching(/^[a-z é}{,:]*$/), fc.string({ unit: "binary", maxLength: 3 }), fc.string());
const maybe = (...values) => fc.constantFrom(undefined, undefined, undefined, null, ...values);
const delta = fc.record({ role: maybe("assistant"), content: text, reasoning: maybe("hm"), refusal: maybe("no") });
const choice = fc.record({ index: maybe(0), delta, finish_reason: maybe("length"), error: maybe("bad") });
const usage = maybe({ prompt_tokens: 3 });

const FORMATS = {
  chat: {
    decoder: chatDecoder,
    event: fc.record({ id: text, error: maybe("bad", 500), choices: fc.tuple(choice), usage, created: maybe(1) }),
    opening: [],
    ending: { choices: [{ finish_reason: "stop" }] },
  },
  anthropic: {
    decoder: anthropicDecoder,
    event: fc.tuple(fc.nat(1), text).map(([index, said]) => ({
      type: "content_block_delta",
      index,
      delta: { type: "text_delta", text: said },
    })),
    opening: [{ type: "content_block_start", index: 0, content_block: { type: "text" } }],
    ending: { type: "message_stop" },
  },
};

test.each(Object.entries(FORMATS))("%s: the short cut for plain text agrees with parsing", (_, format) => {
  const read = (take) => {
    const said = [];
    const decoder = format.decoder({ text: (piece) => said.push(piece), thinking: (piece) => said.push({ piece }) });
    for (const event of format.opening) decoder.event(event);
    const taken = take(decoder);
    const early = decoder.end();
    if (!early) decoder.event(format.ending);
    return { taken, said, early, reply: early ?? decoder.end() };
  };
  let taken = 0;
  const agrees = fc.property(format.event, (event) => {
    const quick = read((decoder) => decoder.takeRaw(JSON.stringify(event)));
    if (!quick.taken) return;
    taken += 1;
    expect(quick).toEqual(read((decoder) => decoder.event(event) === undefined));
  });
  fc.assert(agrees, { seed: 1, numRuns: 2000 });
  expect(taken).toBeGreaterThan(100);
});
