// Compiles each TypeScript example in the README and docs/ as a user's strict project would, against the built types.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import glob from "fast-glob";

const FOLDER = ".cache/doc-examples";

/** What an example may use without making it. */
const GIVEN = `
declare const createTroupe: typeof import("troupe-runtime").createTroupe;
declare const tool: typeof import("troupe-runtime").tool;
declare const startSimulator: typeof import("troupe-runtime/testing").startSimulator;
declare const z: typeof import("zod").z;
declare const troupe: import("troupe-runtime").Troupe;
declare const agent: import("troupe-runtime").Agent;
declare const signal: AbortSignal;
declare const files: string[];
declare const dir: string, whatTheUserTyped: string;
`;

const compilerOptions = { strict: true, noEmit: true, module: "nodenext", moduleDetection: "force", types: ["node"] };

rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(FOLDER, { recursive: true });
writeFileSync(`${FOLDER}/given.d.ts`, GIVEN);
writeFileSync(
  `${FOLDER}/tsconfig.json`,
  JSON.stringify({ compilerOptions: { ...compilerOptions, skipLibCheck: true } }),
);

let examples = 0;
for (const page of glob.sync(["README.md", "docs/**/*.md"])) {
  const text = readFileSync(page, "utf8");
  for (const { 1: code, index } of text.matchAll(/^```(?:ts|typescript)(\n.*?)^```/gms)) {
    // Blank lines in place of the page above it, so that an error has the page's line number.
    const above = text.slice(0, index).replace(/[^\n]/g, "");
    // The one example of code inside Troupe is a framework's, and imports its neighbours.
    const source = code.replaceAll('from "../', 'from "../../dist/types/source/');
    writeFileSync(`${FOLDER}/${page.replaceAll("/", "-")}.${++examples}.ts`, above + source);
  }
}
if (examples === 0) throw new Error("No example was found.");
process.exitCode = spawnSync("npx", ["tsc", "-p", FOLDER], { stdio: "inherit" }).status ?? 1;
if (process.exitCode === 0) console.log(`${examples} examples compile.`);
