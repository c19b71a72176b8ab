// The generated parts of docs/settings.md and docs/commands.md.
import type { Command, Option } from "commander";
import { SETTING_FLAGS } from "../../src/cli/flags.js";
import { troupeHome } from "../../src/config/home.js";
import { formsOf, SETTING_KEYS, type SettingShape, shapeOf, snakeCase } from "../../src/config/keys.js";
import { settingsSchema } from "../../src/config/settings.js";
import { commands, examplesOf, read, usageOf } from "./surface.js";

const MARK = "<!-- `npm run generate` writes the rest of this page. -->";

const code = (text: unknown) => `\`${text}\``;
const sentence = (text: string) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;

function table(head: string[], rows: string[][]) {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

/** The page with its hand-written head kept. */
export function page(file: string, generated: string) {
  return `${read(file).split(MARK)[0]}${MARK}\n\n${generated}\n`;
}

function valuesOf(shape: SettingShape): string {
  const { type, format, minimum, exclusiveMinimum, maximum = Number.MAX_SAFE_INTEGER } = shape;
  if (shape.enum) return shape.enum.map(code).join(", ");
  if (type !== "integer" && type !== "number")
    return format === "uri" ? "URL" : { string: "text", boolean: "`true`, `false`", object: "mapping" }[type as string];
  if (maximum < Number.MAX_SAFE_INTEGER) return `${type}, ${minimum} to ${maximum}`;
  if (exclusiveMinimum !== undefined) return `${type} above ${exclusiveMinimum}`;
  return minimum === undefined ? type : `${type} from ${minimum}`;
}

export function settingsReference() {
  const defaults = { maxTurns: shapeOf("maxTurns").default, ...settingsSchema.parse({}) };
  const flags = new Map(SETTING_FLAGS);
  const rows = SETTING_KEYS.map((key) => [
    code(snakeCase(key)) + (flags.has(key) ? ` (${code(flags.get(key).long)})` : ""),
    formsOf(shapeOf(key)).map(valuesOf).join(" or "),
    ["undefined", "object"].includes(typeof defaults[key])
      ? ""
      : code(String(defaults[key]).replace(troupeHome(), "$TROUPE_HOME")),
    settingsSchema.shape[key].description,
  ]);
  return table(["Key (flag)", "Values", "Default", "Meaning"], rows);
}

function row(name: string, about: Partial<Option> & { description: string }) {
  const { description, argChoices, defaultValue, mandatory } = about;
  const parts = [
    description && sentence(description),
    argChoices && `One of ${argChoices.map(code).join(", ")}.`,
    defaultValue !== undefined && `Default: ${code(defaultValue)}.`,
    mandatory && "Required.",
  ];
  return [code(name), parts.filter(Boolean).join(" ")];
}

const flagRow = (option: Option) => row(option.flags, option);

export function commandsReference() {
  const [program, ...all] = commands();
  const flagsOf = (command: Command) => command.options.map((option) => flagRow(option).join());
  const named = (name: string) => all.find((command) => command.name() === name);
  const runFlags = flagsOf(named("audit"));
  const section = (command: Command) => {
    const isRun = runFlags.every((flag) => flagsOf(command).includes(flag));
    const rows = [
      ...command.registeredArguments.map((argument) => row(argument.name(), argument)),
      ...command.options.map(flagRow).filter((cells) => !isRun || !runFlags.includes(cells.join())),
    ];
    const about = [
      sentence(command.description()),
      command.aliases().length > 0 && `Also ${command.aliases().map(code).join(", ")}.`,
      isRun && "It takes the [flags of a run](#flags-of-a-run).",
    ];
    return [
      `${command.parent === program ? "##" : "###"} ${code(usageOf(command))}`,
      about.filter(Boolean).join(" "),
      ["```sh", ...examplesOf(command), "```"].join("\n"),
      ...(rows.length > 0 ? [table(["Argument or flag", "Meaning"], rows)] : []),
    ];
  };
  return [
    "## Flags of every command",
    table(["Flag", "Meaning"], program.options.map(flagRow)),
    "## Flags of a run",
    table(["Flag", "Meaning"], named("audit").options.map(flagRow)),
    ...all.flatMap(section),
  ].join("\n\n");
}
