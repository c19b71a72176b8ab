import type { Command } from "commander";
import { example, parseAge } from "../flags.js";
import type { SessionOptions } from "../sessions.js";

export function addSession(program: Command): void {
  // Commander gives a flag to the outermost command that declares it, so the subcommands read them all from there.
  const addShowFlags = (command: Command): Command =>
    command
      .option("--full", "also print the whole log")
      .option("--tail", "also print the end of the log, and follow it while the run goes on")
      .option("--json", "print JSON");
  const session = addShowFlags(
    program.command("session").description("list, show and remove past runs, and restore the files that they changed"),
  );
  const work = async (command: Command): Promise<[typeof import("../sessions.js"), string, SessionOptions]> => {
    const [sessions, { settingsFor }] = await Promise.all([import("../sessions.js"), import("../settings.js")]);
    return [sessions, (await settingsFor(command)).settings.sessionsDir, command.optsWithGlobals()];
  };

  session.argument("[id]", "the same as show ID").action(async (id: string | undefined) => {
    const [{ printSession, printSessions }, dir, options] = await work(session);
    await (id || options.full || options.tail ? printSession(dir, id ?? "last", options) : printSessions(dir, options));
  });

  const list = session.command("list").alias("ls").description("list the sessions, the newest first");
  list.option("--json", "print JSON").action(async () => {
    const [{ printSessions }, dir, options] = await work(list);
    await printSessions(dir, options);
  });
  example(list, "troupe session list --json");

  const show = session.command("show").description("show one run: its state, spend, phases and folder");
  addShowFlags(show)
    .argument("[id]", 'a session, or "last" for the newest run', "last")
    .action(async (id: string) => {
      const [{ printSession }, dir, options] = await work(show);
      await printSession(dir, id, options);
    });
  example(show, "troupe session show last --tail");

  const cancel = session.command("cancel").description("cancel a run's batches at the vendor");
  cancel.argument("<id>", 'a session, or "last" for the newest run').action(async (id: string) => {
    const { cancelCommand } = await import("../resume.js");
    await cancelCommand(cancel, id);
  });
  example(cancel, "troupe session cancel last");

  const remove = session.command("rm").description("remove sessions for good; one that a run holds is refused");
  remove.argument("<id...>", 'sessions, or "last" for the newest run').action(async (ids: string[]) => {
    const [{ removeSessions }, dir] = await work(remove);
    await removeSessions(dir, ids);
  });
  example(remove, "troupe session rm last");

  const prune = session
    .command("prune")
    .description("remove the sessions that have not been written to for a while")
    .requiredOption("--older-than <age>", "hours, days or weeks, such as 12h, 30d or 8w", parseAge)
    .option("--dry-run", "list what would be removed, and remove nothing")
    .option("--json", "print JSON")
    .action(async ({ olderThan, dryRun }: { olderThan: number; dryRun?: boolean }) => {
      const [{ removeOldSessions }, dir, { json }] = await work(prune);
      await removeOldSessions(dir, { olderThanMs: olderThan, dryRun, json });
    });
  example(prune, "troupe session prune --older-than 30d --dry-run", "troupe session prune --older-than 30d");

  const restore = session
    .command("restore")
    .description("put files back as they were before a session's write_file and edit_file calls")
    .argument("<id>", 'a session, or "last" for the one that was written to last')
    .argument("[path...]", "only these files and folders")
    .option("--list", "print the numbered changes, and restore nothing")
    .option("--before <change>", "undo only this change and the later ones")
    .option("--json", "print JSON")
    .action(async (id: string, paths: string[]) => {
      const [{ restoreFiles }, [, dir, options]] = await Promise.all([import("../restore.js"), work(restore)]);
      await restoreFiles(dir, id, paths, options);
    });
  example(restore, "troupe session restore refactor", "troupe session restore refactor src/app.ts --before 4");

  example(session, "troupe session list", "troupe session --tail");
}
