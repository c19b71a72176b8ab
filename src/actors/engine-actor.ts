import type { Link } from "../bus/link.js";
import { abortable } from "../contracts/async.js";
import type { Clock } from "../contracts/clock.js";
import type { ErrorData } from "../contracts/errors.js";
import type { Frame } from "../contracts/message.js";
import type { Driver, DriverSpec, Reply, ReplySink } from "../contracts/provider.js";
import { HistoryBytes } from "../conversation/encoded.js";
import {
  type AdmitResult,
  type Grant,
  type LoopHost,
  type LoopResult,
  runLoop,
  type ToolsResult,
} from "../engine/loop.js";
import { createDriver } from "../providers/drivers.js";
import type { Activation, AdmitAnswer, DeltaType, NewSteps, SupervisorSide } from "./protocol.js";

/** What an actor takes from outside. A simulation gives its own. */
export interface ActorWorld {
  clock: Clock;
  driverFor(spec: DriverSpec): Promise<Driver>;
  runsUsersCode(): boolean;
}

/** Positions among the arguments of a `delta` call. */
const DELTA_TYPE = 1;
const DELTA_TEXT = 2;

const drivers = new Map<string, Promise<Driver>>();

export function driverFor(spec: DriverSpec): Promise<Driver> {
  const key = JSON.stringify(spec);
  const driver = drivers.get(key) ?? createDriver(spec);
  drivers.set(key, driver);
  return driver;
}

/** Runs the engine's loop for one activation. */
export async function runActor(
  link: Link<SupervisorSide>,
  id: number,
  activation: Activation,
  world: ActorWorld,
  signal: AbortSignal,
): Promise<LoopResult> {
  const driver = activation.driver && (await world.driverFor(activation.driver));
  return runLoop(activation, new EngineActor(link, id, driver, world), world.clock, signal);
}

/** The loop's host on a worker thread. It makes the model requests, and passes all else to the supervisor. */
class EngineActor implements LoopHost {
  /** The conversation as the service is sent it. */
  #encoded: { frame: Frame; history: HistoryBytes } | undefined;
  /** The next turn's admission, which came with the tools' results and so saves a round trip. */
  #admitted: AdmitAnswer | undefined;

  constructor(
    private readonly link: Link<SupervisorSide>,
    private readonly id: number,
    private readonly driver: Driver | undefined,
    private readonly world: ActorWorld,
  ) {}

  async admit(checkWindow: boolean): Promise<AdmitResult> {
    const answer = this.#admitted ?? (await this.link.call("admit", this.id, checkWindow));
    this.#admitted = undefined;
    if (this.driver && answer.steps) this.#catchUp(this.driver, answer.steps);
    return answer;
  }

  send(grant: Grant, signal: AbortSignal): Promise<Reply> {
    if (grant.arrived || !this.driver || !this.#encoded) return abortable(this.link.call("relay", this.id), signal);
    return this.driver.send({ ...grant, ...this.#encoded }, mergingSink(this.link, this.id), signal);
  }

  commit(reply: Reply, turn: number): void {
    this.link.tell("commit", this.id, reply, turn);
    // A user's code could end this thread at any moment, which would lose a paid reply. So it is sent right away.
    if (this.world.runsUsersCode()) process.nextTick(this.link.flush);
  }

  backOff(error: ErrorData): Promise<boolean> {
    return this.link.call("backOff", this.id, error);
  }

  async runTools(anotherTurn: boolean): Promise<ToolsResult> {
    const { result, admitted } = await this.link.call("runTools", this.id, anotherTurn);
    this.#admitted = admitted;
    return result;
  }

  checkAnswer(lastChance: boolean): Promise<string | undefined> {
    return this.link.call("checkAnswer", this.id, lastChance);
  }

  askForRepair(problem: string, repair: number): void {
    this.link.tell("askForRepair", this.id, problem, repair);
  }

  learnWindow(): Promise<boolean> {
    return this.link.call("learnWindow", this.id);
  }

  compact(): Promise<boolean> {
    return this.link.call("compact", this.id);
  }

  #catchUp(driver: Driver, { start, messages }: NewSteps): void {
    if (start) this.#encoded = { frame: start.frame, history: new HistoryBytes(driver, start.frame, start.prefix, []) };
    for (const message of messages) this.#encoded?.history.append(message);
  }
}

/**
 * Streams a reply to the supervisor in few messages. The first delta is sent at once. Later ones wait a few
 * milliseconds, and text that arrives meanwhile is added to the waiting message.
 */
function mergingSink(link: Link<SupervisorSide>, id: number): ReplySink {
  let last: Parameters<SupervisorSide["delta"]> | undefined;
  const add = (type: DeltaType, text: string): void => {
    if (!text) return;
    if (!last) last = link.tell("delta", id, type, text);
    else if (last[DELTA_TYPE] === type && link.isLast(last)) last[DELTA_TEXT] += text;
    else last = link.tellLater("delta", id, type, text);
  };
  return {
    begin: () => void link.tell("begin", id),
    text: (delta) => add("text-delta", delta),
    thinking: (delta) => add("thinking-delta", delta),
  };
}
