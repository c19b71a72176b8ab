// One life in a process of its own. Each note is written before the next thing happens, so SIGKILL loses none.
import { writeSync } from "node:fs";
import { live } from "./life.js";
import { realProcess } from "./real-world.js";

const { options, ...which } = JSON.parse(process.argv[2]);
const kill = () => process.kill(process.pid, "SIGKILL");
await live(which, { ...realProcess(options), kill }, (entry) => writeSync(1, `${JSON.stringify(entry)}\n`));
process.exit();
