// The applications on which routes are measured, and where the truth of each comes from.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { printedRoutes } from "./printers.mjs";

const modelLabelled = (name) => readFileSync(join(import.meta.dirname, "labels", name), "utf8").match(/^[A-Z].*/gm);

export const APPLICATIONS = [
  {
    repository: "lobsters/lobsters",
    commit: "57268d762e1c2c95b7a8e64ee8deb259cddd8cc0",
    framework: "rails",
    truth: (dir) => printedRoutes("rails", dir),
  },
  {
    repository: "redmine/redmine",
    commit: "890812e49cc60e96c7c252b7dedbd881a4edba55",
    framework: "rails",
    truth: (dir) => printedRoutes("rails", dir),
  },
  {
    repository: "BookStackApp/BookStack",
    commit: "6f1c54d018f7d55301eb4c31055b04769f5924d7",
    framework: "laravel",
    truth: (dir) => printedRoutes("laravel", dir),
  },
  {
    repository: "kimai/kimai",
    commit: "1f421c276badbf9eeff40852de305a1e4c1e829f",
    framework: "symfony",
    truth: (dir) => printedRoutes("symfony", dir),
  },
  {
    repository: "jellyfin/jellyfin",
    commit: "c3ed1407ca698b0905de99da87b67415e6a62dbd",
    framework: "aspnetcore",
    truth: (dir) => printedRoutes("aspnetcore-controllers", join(dir, "Jellyfin.Api")),
  },
  {
    repository: "dotnet/eShop",
    commit: "5624ad564d1602a927879df32a79b94522eb6101",
    framework: "aspnetcore",
    truth: () => modelLabelled("eShop.txt"),
  },
];
