// `node next.cjs`, in an application's folder: builds it, and prints the routes of Next.js's own manifests.
const { execFileSync } = require("node:child_process");
const { resolve } = require("node:path");

execFileSync("npx", ["next", "build", "--no-lint"], { stdio: ["ignore", process.stderr, process.stderr] });
const built = (path) => require(resolve(".next", path));
const { basePath } = built("routes-manifest.json");

for (const page of Object.keys(built("server/pages-manifest.json")))
  if (!/^\/(_|404$|500$)/.test(page)) console.log(page.startsWith("/api/") ? "ANY" : "GET", basePath + page);

for (const [entry, path] of Object.entries(built("app-path-routes-manifest.json"))) {
  if (path === "/_not-found") continue;
  const exported = entry.endsWith("/route") ? built(`server/app${entry}.js`).routeModule.userland : { GET: true };
  for (const name of Object.keys(exported)) if (/^[A-Z]+$/.test(name)) console.log(name, basePath + path);
}
