export { follow } from "./flow/follow.js";
export { inspect } from "./inspect.js";
export { link } from "./link.js";
export { walk } from "./walk.js";
