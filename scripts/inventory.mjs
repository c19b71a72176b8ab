// Lists the packages whose code or data is copied into `dist`, where `npm audit` and `npm ls` cannot see them.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import glob from "fast-glob";

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

/** A package's manifest, with the folder that it is in. */
export function packageAt(folder) {
  return { ...JSON.parse(readFileSync(join(folder, "package.json"), "utf8")), folder };
}

/** The packages that an esbuild run has read. */
export function packagesIn(metafile) {
  const folders = Object.keys(metafile.inputs).flatMap((file) => PACKAGE_FOLDER.exec(file)?.[0] ?? []);
  return [...new Set(folders)].map(packageAt);
}

const purlOf = ({ name, version }) => `pkg:npm/${name.replace("@", "%40")}@${version}`;

function componentOf(manifest) {
  const { name, version, license } = manifest;
  const purl = purlOf(manifest);
  return { type: "library", "bom-ref": purl, name, version, purl, licenses: [{ expression: license }] };
}

function noticeOf({ name, version, license, author = "", folder }) {
  const files = glob.sync("licen[cs]e*", { cwd: folder, caseSensitiveMatch: false, absolute: true });
  const heading = `# ${name} ${version} (${license}) ${author.name ?? author}`;
  return [heading, ...files.map((file) => readFileSync(file, "utf8"))].join("\n\n");
}

/** Writes a CycloneDX bill of materials and the licences. Neither has a date, so the same source builds the same files. */
export function writeInventory(troupe, packages) {
  const byPurl = new Map(packages.map((manifest) => [purlOf(manifest), manifest]));
  const purls = [...byPurl.keys()].sort();
  const copied = purls.map((purl) => byPurl.get(purl));
  const bill = {
    bomFormat: "CycloneDX",
    specVersion: "1.5",
    version: 1,
    metadata: { component: componentOf(troupe) },
    components: copied.map(componentOf),
    dependencies: [{ ref: purlOf(troupe), dependsOn: purls }],
  };
  writeFileSync("dist/bundled.cdx.json", `${JSON.stringify(bill, null, 2)}\n`);
  writeFileSync("dist/THIRD-PARTY-LICENSES.txt", copied.map(noticeOf).join("\n\n"));
}
