// Asks about a picture, and gets a typed answer. Give it the path of a PNG, or it uses one of a single pixel.
import { readFile } from "node:fs/promises";
import { createTroupe } from "troupe-runtime";
import { startSimulator } from "troupe-runtime/testing";
import { z } from "zod";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

// To use a real model, put `provider: "anthropic-api-key"` in place of the simulator's options.
const simulator = await startSimulator({
  respond({ messages }) {
    const [file] = messages.flatMap(({ files = [] }) => files);
    return { json: { caption: `An ${file?.mediaType} of ${file?.data.length} bytes.`, hasText: false } };
  },
});
const troupe = await createTroupe(simulator.options);

const [path] = process.argv.slice(2);
const data = path ? await readFile(path) : Buffer.from(PIXEL, "base64");
const { output } = await troupe.spawn({ reasoningEffort: "none" }).send(
  [
    { type: "text", text: "Describe this picture." },
    { type: "file", mediaType: "image/png", data },
  ],
  { schema: z.object({ caption: z.string(), hasText: z.boolean() }) },
);
console.log(output.caption);

await troupe.close();
await simulator.close();
