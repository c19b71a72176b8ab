// The work that is sent. None of it depends on what the model answers.
import { randomUUID } from "node:crypto";
import { z } from "zod";
import { tool } from "../contracts/tool.js";
import { said } from "../conversation/conversation.js";
import type { Job } from "../runtime/job.js";
import type { Agent } from "../supervisor/agent.js";
import { TOUCHES_NOTHING } from "../tools/security.js";
import type { Series, Shape } from "./result.js";

const BYTES_PER_TOKEN = 4;
const PAGE_TOKENS = 200;
/** The lowest cap that every service takes. */
export const SHORTEST_REPLY_TOKENS = 16;

const GOODS = ["red hats", "oak chairs", "tin cups", "wool coats", "brass lamps", "glass jars", "clay pots"];
const TOWNS = ["Porto", "Lyon", "Turin", "Ghent", "Graz"];

/** One run, of at most `maxTurns` turns. */
export type NextPrompt = (maxTurns: number) => { agent: Agent; prompt: string };

/** Plain sentences, of about this many tokens. */
function ledger(tokens: number, firstCrate: number = 1): string {
  let text = "";
  for (let crate = firstCrate; text.length < tokens * BYTES_PER_TOKEN; crate++) {
    const goods = `${(crate * 37) % 90} ${GOODS[crate % GOODS.length]}`;
    text += `Crate ${crate} holds ${goods} for the shop in ${TOWNS[crate % TOWNS.length]}.\n`;
  }
  return text;
}

/** It starts with words that no request has had, so that no cache, from this run or another, knows what follows. */
function newSystem(): string {
  return `Order ${randomUUID().slice(0, 8)}. You are a clerk in a warehouse.`;
}

/** More than any cap allows, so that every reply is as long as the others. */
function story(replyTokens: number): string {
  return `Write a story of ${2 * replyTokens} words about crate ${Math.ceil(Math.random() * 9999)}.`;
}

const readPage = tool(
  "read_page",
  "Read one page of the ledger.",
  z.object({ page: z.number().int().min(0).max(9999) }),
  ({ page }) => `${ledger(PAGE_TOKENS, page * 100)}The ledger goes on. Read page ${page + 1} next.`,
  { readOnly: true, security: TOUCHES_NOTHING },
);

/** The cheapest request there is. It opens a connection, and makes a local server load its model. */
export function greeting(job: Job): NextPrompt {
  return () => ({ agent: job.spawn({ system: newSystem(), maxTokens: SHORTEST_REPLY_TOKENS }), prompt: "Say OK." });
}

export function promptsOf(series: Series, job: Job, { replyTokens: maxTokens, prefixTokens }: Shape): NextPrompt {
  const explorer = (): Agent =>
    job.spawn({
      system: newSystem(),
      maxTokens,
      history: [{ role: "user", content: `This is the ledger.\n${ledger(prefixTokens)}` }, said("I have read it.")],
    });
  switch (series) {
    case "chat":
      return () => ({ agent: job.spawn({ system: newSystem(), maxTokens }), prompt: story(maxTokens) });
    case "loop":
      return (maxTurns) => ({
        agent: job.spawn({ system: newSystem(), maxTokens, maxTurns, tools: [readPage] }),
        prompt: "Read the whole ledger with read_page, one page in each turn. Begin with page 1.",
      });
    case "fork": {
      const shared = explorer();
      return () => ({ agent: shared.fork(), prompt: story(maxTokens) });
    }
    case "fork-cold":
      return () => ({ agent: explorer().fork(), prompt: story(maxTokens) });
  }
}
