import { type Command, Help } from "commander";

/** Lays out `troupe --help`: the commands by name alone, and above the flags. */
export class ProgramHelp extends Help {
  override subcommandTerm(command: Command): string {
    return [command.name(), ...command.aliases()].join("|");
  }

  override formatHelp(program: Command, helper: Help): string {
    const [usage, description, ...lists] = super.formatHelp(program, helper).trimEnd().split("\n\n");
    const flags = lists.filter(listsFlags);
    const commands = lists.filter((list) => !listsFlags(list));
    return `${[usage, description, ...commands, ...flags].join("\n\n")}\n`;
  }
}

function listsFlags(list: string): boolean {
  return list.includes(":\n  -");
}
