// The one thread that touches SQLite. It is never terminated: that could abort the process in mid-statement.
import { type MessagePort, workerData } from "node:worker_threads";
import { Link } from "../bus/link.js";
import { sqlite } from "./sqlite.js";

new Link(workerData as MessagePort, sqlite);
