// How each framework is made to print its own routes. Each printer takes a folder and gives lines of `METHOD /path`.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { stripVTControlCharacters } from "node:util";

const PRINTERS = join(import.meta.dirname, "printers");
const scratch = mkdtempSync(join(tmpdir(), "troupe-routes-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

const QUIET = {
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: "1",
  DOTNET_NOLOGO: "1",
  NEXT_TELEMETRY_DISABLED: "1",
};

function run(cwd, program, ...args) {
  const options = { cwd, env: { ...process.env, ...QUIET }, encoding: "utf8", maxBuffer: 2 ** 28 };
  try {
    return stripVTControlCharacters(execFileSync(program, args, options)).split("\n");
  } catch (error) {
    throw new Error(`${program} failed in ${cwd}:\n${error.stdout ?? error.message}`);
  }
}

/** Builds write beside the source, so they get a copy. */
function copyOf(...sources) {
  const copy = mkdtempSync(join(scratch, "copy-"));
  for (const source of sources)
    cpSync(source, /\.\w+$/.test(source) ? join(copy, basename(source)) : copy, { recursive: true });
  return copy;
}

/** Nothing is restored from a registry: the folder itself is the only source of packages. */
function dotnetProgram(project, name) {
  run(
    project,
    "dotnet",
    "build",
    "--source",
    project,
    "--output",
    "built",
    "--disable-build-servers",
    "-p:UseAppHost=false",
  );
  return join(project, "built", `${name}.dll`);
}

let outline;

/** A copy of a folder with its npm packages, and these. */
function installed(dir, ...packages) {
  const copy = copyOf(dir);
  run(copy, "npm", "install", "--no-audit", "--no-fund", ...packages);
  return copy;
}

const NEXT_PACKAGES = ["next@15", "react", "react-dom", "typescript@5", "@types/react", "@types/node"];

const goTest = (name) => (dir) =>
  run(copyOf(dir, join(PRINTERS, name)), "go", "test", "-mod=mod", "-vet=off", "-v", ".");

const maven = (name, main) => (dir) =>
  run(copyOf(dir, join(PRINTERS, name)), "mvn", "-q", "-B", "compile", "exec:java", `-Dexec.mainClass=${main}`);

const script =
  (program, name, ...fixed) =>
  (dir, ...args) =>
    run(dir, program, join(PRINTERS, name), ...fixed, ...args);

const BY_FRAMEWORK = {
  connexion: script("python3", "python.py", "connexion"),
  aiohttp: script("python3", "python.py", "aiohttp"),
  "django-ninja": script("python3", "python.py", "django-ninja"),
  rails: script("ruby", "rails.rb"),
  sinatra: script("ruby", "sinatra.rb"),
  laravel: script("php", "laravel.php"),
  symfony: (dir, ...files) => script("php", "symfony.php")(dir, ...(files.length ? files : ["config/routes.yaml"])),
  aspnetcore: (dir) => {
    const copy = copyOf(dir, join(PRINTERS, "aspnet/Printer.cs"));
    return run(copy, "dotnet", dotnetProgram(copy, "Depot"));
  },
  "aspnetcore-controllers": (dir, ...patterns) => {
    outline ??= dotnetProgram(copyOf(join(PRINTERS, "aspnet")), "Outline");
    return run(scratch, "dotnet", outline, dir, ...patterns);
  },
  nextjs: (dir) => run(installed(dir, ...NEXT_PACKAGES), "node", join(PRINTERS, "next.cjs")),
  trpc: (dir) => run(installed(dir), "node", join(PRINTERS, "trpc.mjs")),
  graphql: (dir) => run(installed(dir), "node", join(PRINTERS, "graphql.mjs")),
  fiber: goTest("fiber"),
  gorilla: goTest("gorilla"),
  spring: maven("spring", "bank.Printer"),
  servlets: maven("servlets", "post.Printer"),
  "jax-rs": maven("jax-rs", "zoo.Printer"),
};

export const FRAMEWORKS = Object.keys(BY_FRAMEWORK);

export function printedRoutes(framework, dir, ...args) {
  return BY_FRAMEWORK[framework](dir, ...args)
    .filter((line) => /^[A-Z]+ [/(]/.test(line))
    .sort();
}
