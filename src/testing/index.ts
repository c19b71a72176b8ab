export type { Bill } from "./model.js";
export { type Simulator, startSimulator } from "./simulator.js";
export type {
  ScriptedReply,
  SimulatedBatch,
  SimulatedFault,
  SimulatedMessage,
  SimulatedRequest,
  SimulatorOptions,
} from "./types.js";
