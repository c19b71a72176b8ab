export { type CodeContext, type ContextPlace, contextOf } from "./context/context.js";
export { callersOf } from "./graph.js";
export { repoMap } from "./map.js";
export { type ShardOptions, shardsOf, shardText } from "./shards.js";
export { survey } from "./survey.js";
export * from "./types.js";
