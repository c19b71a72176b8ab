import { homedir } from "node:os";
import { posix } from "node:path";
import { withHome } from "./home-path.js";
import { parseShell, programsOf, type ShellCommand, withInnerLines } from "./shell.js";

/** Anything in `/dev` but the devices that hold no data. */
const DISK = /^\/dev\/(?!(null|zero|full|u?random|std(in|out|err)|tty)$|(fd|shm|pts|tcp|udp)\/)./;
const SYSTEM_FOLDER = /^\/(bin|boot|dev|etc|home|lib(32|64)?|opt|proc|root|sbin|sys|usr|var|System|Users)?$/;
const FORMATTER = /^(mkfs(\..+)?|mke2fs|mkswap|wipefs|blkdiscard|shred)$/;
const RECURSIVE_FLAG = /^(-[a-zA-Z]*[rR]|--r)/;
/** `dir/*` deletes as much as `dir/.` does. */
const FINAL_STAR = /(^|\/)\*+\/*$/;

/**
 * Why a bash line must never run, or nothing. It catches the accidents that cannot be undone, on the parsed line, so
 * `echo "rm -rf /"` passes and `sudo /bin/rm -fr //` does not. Only the sandbox stops a deliberate attack.
 */
export function catastrophic(text: string): string | undefined {
  const { commands, redirects, problem, pastLimit } = withInnerLines(parseShell(text));
  if (pastLimit) return `it cannot be checked: ${problem}`;
  if (redirects.some(({ writes, target }) => writes && isDisk(target))) return "it writes to a device";
  if (commands.some(isForkBomb)) return "it is a fork bomb";
  let folder: string | undefined;
  for (const [name = "", ...args] of commands.flatMap(programsOf)) {
    if (name === "cd") folder = located(args.at(-1) ?? "~", folder);
    const reason = harmOf(name, args, folder);
    if (reason) return reason;
  }
  return undefined;
}

function harmOf(name: string, args: string[], folder: string | undefined): string | undefined {
  if (name === "dd" && args.some((arg) => arg.startsWith("of=") && isDisk(arg.slice(3))))
    return "it writes to a device";
  if (FORMATTER.test(name) && args.some(isDisk)) return "it erases a device";
  if (name !== "rm" || !args.some((arg) => RECURSIVE_FLAG.test(arg))) return undefined;
  const vital = args
    .filter((arg) => arg !== "" && !arg.startsWith("-"))
    .map((arg) => located(arg.replace(FINAL_STAR, "$1."), folder))
    .find((path) => path !== undefined && (SYSTEM_FOLDER.test(path) || path === homedir()));
  return vital && `it deletes all of ${vital}`;
}

/** The absolute path, where the line alone shows it. */
function located(word: string, folder: string | undefined): string | undefined {
  const path = withHome(word);
  return path.startsWith("/") || folder ? posix.resolve(folder ?? "/", path) : undefined;
}

function isDisk(path: string): boolean {
  return DISK.test(posix.normalize(path));
}

function isForkBomb({ words: [name = ""], within, concurrent }: ShellCommand): boolean {
  return concurrent && within.includes(name);
}
