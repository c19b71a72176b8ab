// `node bench/routes/fixtures.mjs [NAME…]` has the frameworks print the `routes.txt` of their fixtures again.
// `test/source/fixtures/README.md` says what must be installed.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FRAMEWORKS, printedRoutes } from "./printers.mjs";

const FIXTURES = join(import.meta.dirname, "../../test/source/fixtures");
const wanted =
  process.argv.length > 2 ? process.argv.slice(2) : FRAMEWORKS.filter((name) => existsSync(join(FIXTURES, name)));

for (const name of wanted) {
  const routes = printedRoutes(name, join(FIXTURES, name));
  writeFileSync(join(FIXTURES, name, "routes.txt"), `${routes.join("\n")}\n`);
  console.log(`${name}: ${routes.length} routes`);
}
