import type { Command } from "commander";
import { jsonText } from "../../analysis/report/visible.js";
import { printable } from "../../contracts/text.js";
import { note } from "../exit.js";
import { example } from "../flags.js";

export function addConfig(program: Command): void {
  const config = program.command("config").description("show the settings in force");
  const list = config
    .command("ls", { isDefault: true })
    .alias("list")
    .description("each setting's value and where it came from, with secrets masked")
    .argument("[filter]", "only the keys that contain this")
    .option("--json", "print a list of { key, value, origin }")
    .action(listConfig);
  example(config, "troupe config ls");
  example(list, "troupe config ls max", "troupe config ls --config ci.yaml --json");

  const trust = program
    .command("trust")
    .description("let a repository's settings, permission rules and skills count in full, as they are now")
    .argument("[dir]", "the repository", ".")
    .option("--revoke", "take the trust back")
    .action(trustFolder);
  example(trust, "troupe trust .", "troupe trust . --revoke");
}

async function listConfig(filter: string = "", _options: object, command: Command): Promise<void> {
  const [{ settingsFor }, { listSettings }, { withDiscovered }] = await Promise.all([
    import("../settings.js"),
    import("../../config/listing.js"),
    import("../../providers/discovery.js"),
  ]);
  const wanted = filter.toLowerCase().replaceAll("-", "_");
  const listed = listSettings(await withDiscovered(await settingsFor(command))).filter(({ key }) =>
    key.includes(wanted),
  );
  if (command.optsWithGlobals().json) return void process.stdout.write(jsonText(listed));
  if (listed.length === 0) return note(`No setting has "${filter}" in its name.`);
  const keyWidth = Math.max(...listed.map(({ key }) => key.length));
  for (const { key, value, origin } of listed) {
    const shown = shownValue(value);
    process.stdout.write(`${printable(`${key.padEnd(keyWidth)}  ${shown.padEnd(24)}  ${origin}`)}\n`);
  }
}

function shownValue(value: unknown): string {
  if (value === null) return "(unset)";
  return typeof value === "string" && !value.includes("\n") ? value : JSON.stringify(value);
}

async function trustFolder(dir: string, { revoke }: { revoke?: boolean }): Promise<void> {
  const [{ existingFolder }, { revokeTrust, trust }] = await Promise.all([
    import("../../config/folder.js"),
    import("../../config/trust.js"),
  ]);
  const folder = await existingFolder(dir);
  const print = (text: string): void => void process.stdout.write(`${printable(text)}\n`);
  if (revoke) return revokeTrust(folder).then(() => print(`${folder} is no longer trusted.`));
  const files = await trust(folder);
  if (files.length === 0) return print(`${folder} has no Troupe files, so there is nothing to trust.`);
  const lines = new Set(files.map((file) => `  ${file.replace(/(\/(?:\.venv|node_modules)\/).*/s, "$1")}`));
  print(`Trusted in ${folder}, until they change:\n${[...lines].join("\n")}`);
}
