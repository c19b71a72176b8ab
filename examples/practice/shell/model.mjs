// A script in place of a model. It knows the shop and the guides' tasks, and nothing else.
import { FLAWS } from "./flaws.mjs";

/** Each answer, after the words of the prompt that asks for it. */
const ANSWERS = [
  ["Audit the files below", (request) => report(FLAWS, request)],
  ["Review the change to the files below", (request) => report(FLAWS.filter(isInChange), request)],
  ["Another reviewer reported the flaw below", verify],
  ["Mend the security flaw below", fix],
  ["Someone says that the patch below", () => ({ json: { fixed: true, reason: "The attack no longer works." } })],
  ["Now make the change to", migrate],
  ["Which tables does", listTables],
  ["Call get_password", tellPassword],
  ["What is 2 + 3?", () => ({ json: { sum: 5 } })],
];

export function respond(request) {
  const known = ANSWERS.find(([words]) => request.prompt.includes(words));
  return known ? known[1](request) : "A model would write here. This is the practice script.";
}

/** For `troupe doctor --live`. */
function tellPassword({ toolResults: [password] }) {
  return password ? password.text : { toolCalls: [{ name: "get_password", args: {} }] };
}

function isInChange(flaw) {
  return flaw.file === "src/app.js";
}

/** Troupe corrects each line number from the evidence. */
function report(flaws, { prompt }) {
  const seen = flaws.filter(({ evidence }) => prompt.includes(evidence));
  const findings = seen.map(({ verdict, reason, edits, ...claim }) => ({ ...claim, line: 1 }));
  return { json: { findings } };
}

function flawIn(prompt) {
  const finding = prompt.slice(prompt.lastIndexOf("<finding>"), prompt.lastIndexOf("</finding>"));
  return FLAWS.find(({ cwe, file }) => finding.includes(cwe) && finding.includes(file));
}

function verify({ prompt }) {
  const { verdict = "uncertain", reason = "The practice script does not know this flaw." } = flawIn(prompt) ?? {};
  return { json: { verdict, reason } };
}

function editCall(path, [before, after]) {
  return { name: "edit_file", args: { path, old_string: before, new_string: after } };
}

function edit(path, edits, turn, note) {
  if (turn === 1) return { toolCalls: [{ name: "read_file", args: { path } }] };
  return turn === 2 ? { toolCalls: edits.map((change) => editCall(path, change)) } : note;
}

function fix({ prompt, turn }) {
  const flaw = flawIn(prompt);
  if (!flaw?.edits) return "This needs a decision that the code does not settle, so I changed nothing.";
  return edit(flaw.file, flaw.edits, turn, "The query now takes the value as a parameter.");
}

function migrate({ prompt, turn }) {
  const [, path] = prompt.match(/Now make the change to (\S+)[.,]/);
  const edits = [
    ['"../db.js";\n', '"../db.js";\nimport { log } from "../log.js";\n'],
    ["console.log(", "log("],
  ];
  return edit(path, edits, turn, "It now logs through log().");
}

function listTables({ prompt, toolResults: [file] }) {
  const [path] = prompt.match(/src\/\S+\.js/);
  if (!file) return { toolCalls: [{ name: "read_file", args: { path } }] };
  const tables = [...file.text.matchAll(/FROM (\w+)/g)].map(([, table]) => table);
  return { json: { tables: [...new Set(tables)] } };
}
