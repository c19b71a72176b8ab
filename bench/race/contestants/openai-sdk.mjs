import OpenAI from "openai";
import { plainLoop } from "./plain-loop.mjs";

export default function setUp(workload) {
  const client = new OpenAI({ baseURL: workload.baseUrl, apiKey: "none" });
  return plainLoop(workload, async (shared, own, onChunk) => {
    const stream = await client.chat.completions.create({ ...shared, messages: [...shared.messages, ...own] });
    for await (const chunk of stream) onChunk(chunk);
  });
}
