// The applications on which routes are measured, and where the truth of each comes from.
// `unseen`: no rule was written against it. `first`: rules were, and this is its recall and precision from before.
// The others were at hand while the rules were written.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { printedRoutes } from "./printers.mjs";

const modelLabelled = (name) => readFileSync(join(import.meta.dirname, "labels", name), "utf8").match(/^[A-Z].*/gm);
const controllers = (dir, project, ...patterns) =>
  printedRoutes("aspnetcore-controllers", join(dir, project), ...patterns);
const CONVENTIONAL = "{controller}/{action}/{id?}";

export const APPLICATIONS = [
  {
    repository: "docusealco/docuseal",
    commit: "a2d8b855491793870b7b4acf176d2d95ae95ff83",
    framework: "rails",
    unseen: true,
  },
  {
    repository: "diaspora/diaspora",
    commit: "ea6c79a94cb2e3d73e3fe28cd81fa09c5c437cb8",
    framework: "rails",
    unseen: true,
  },
  {
    repository: "pterodactyl/panel",
    commit: "706db62c64d180f224f56c62953172c27daa5826",
    framework: "laravel",
    unseen: true,
  },
  {
    repository: "firefly-iii/firefly-iii",
    commit: "a95b82b14cb01b6e40491f2a94c53b47b71766e7",
    framework: "laravel",
    first: "47.6%, 100%",
  },
  {
    repository: "Ombi-app/Ombi",
    commit: "86c179caafcc68d6d2e60e913ed31d6511074807",
    framework: "aspnetcore",
    first: "3.3%, 3.8%",
    truth: (dir) => [...controllers(dir, "src/Ombi"), ...modelLabelled("Ombi.txt")],
  },
  {
    repository: "simplcommerce/SimplCommerce",
    commit: "8cea8afb2d76193f347b5419d8cb3f2c4cd07f2a",
    framework: "aspnetcore",
    unseen: true,
    truth: (dir) => [
      ...controllers(dir, "src", `{area:exists}/${CONVENTIONAL}`, CONVENTIONAL),
      ...modelLabelled("SimplCommerce.txt"),
    ],
  },
  {
    repository: "openstreetmap/openstreetmap-website",
    commit: "9da0fa5ecbff8adc5e6e91c7cf22546755a91f77",
    framework: "rails",
    first: "99.8%, 100%",
  },
  {
    repository: "huginn/huginn",
    commit: "9faad4aeee0d97570693377e0a281567e775abb4",
    framework: "rails",
    first: "96.2%, 100%",
  },
  {
    repository: "koel/koel",
    commit: "41cab99feeaf59b139699403fdfd41f0a280fb39",
    framework: "laravel",
    first: "33.6%, 100%",
  },
  {
    repository: "wallabag/wallabag",
    commit: "5afc37df9303cf983864c288d46bb23f12221695",
    framework: "symfony",
    unseen: true,
    truth: (dir) => printedRoutes("symfony", dir, "app/config/routing.yml"),
  },
  {
    repository: "Kareadita/Kavita",
    commit: "ed7e9d4a6e85c2ec04803ca86fb3d2b5ca15581a",
    framework: "aspnetcore",
    first: "100%, 91.3%",
    truth: (dir) => [...controllers(dir, "API"), ...modelLabelled("Kavita.txt")],
  },
  {
    repository: "btcpayserver/btcpayserver",
    commit: "03345c2886a58ea4d2f603cb6554b2e3f5d690a4",
    framework: "aspnetcore",
    first: "96.6%, 94.5%",
    truth: (dir) => [...controllers(dir, "BTCPayServer", CONVENTIONAL), ...modelLabelled("btcpayserver.txt")],
  },
  { repository: "lobsters/lobsters", commit: "57268d762e1c2c95b7a8e64ee8deb259cddd8cc0", framework: "rails" },
  { repository: "redmine/redmine", commit: "890812e49cc60e96c7c252b7dedbd881a4edba55", framework: "rails" },
  { repository: "BookStackApp/BookStack", commit: "6f1c54d018f7d55301eb4c31055b04769f5924d7", framework: "laravel" },
  { repository: "kimai/kimai", commit: "1f421c276badbf9eeff40852de305a1e4c1e829f", framework: "symfony" },
  {
    repository: "jellyfin/jellyfin",
    commit: "c3ed1407ca698b0905de99da87b67415e6a62dbd",
    framework: "aspnetcore",
    truth: (dir) => [...controllers(dir, "Jellyfin.Api"), ...modelLabelled("jellyfin.txt")],
  },
  {
    repository: "dotnet/eShop",
    commit: "5624ad564d1602a927879df32a79b94522eb6101",
    framework: "aspnetcore",
    truth: (dir) => [...controllers(dir, "src/Identity.API", CONVENTIONAL), ...modelLabelled("eShop.txt")],
  },
];
