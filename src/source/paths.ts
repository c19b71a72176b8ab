import { posix } from "node:path";

const EXTENSIONS: Record<string, string> = {
  javascript: "js jsx mjs cjs",
  typescript: "ts tsx mts cts",
  python: "py",
  go: "go",
  java: "java",
  kotlin: "kt kts",
  scala: "scala",
  groovy: "groovy gradle",
  rust: "rs",
  ruby: "rb ru rake erb",
  php: "php",
  c: "c h",
  cpp: "cc cpp cxx hpp",
  csharp: "cs",
  swift: "swift",
  elixir: "ex exs",
  lua: "lua",
  perl: "pl pm",
  shell: "sh bash zsh",
  powershell: "ps1 psm1",
  batch: "bat cmd",
  dart: "dart",
  "visual basic": "vb vbs",
  "objective-c": "m mm",
  clojure: "clj cljs",
  erlang: "erl",
  haskell: "hs",
  solidity: "sol",
  astro: "astro",
  sql: "sql",
  vue: "vue",
  svelte: "svelte",
  terraform: "tf",
  html: "html htm",
  css: "css scss less",
  json: "json",
  yaml: "yaml yml",
  toml: "toml",
  xml: "xml",
  properties: "properties",
  markdown: "md mdx",
};
const LANGUAGES = new Map(
  Object.entries(EXTENSIONS).flatMap(([language, list]) => list.split(" ").map((end) => [`.${end}`, language])),
);
const NOT_CODE = new Set(["html", "css", "json", "yaml", "toml", "xml", "properties", "markdown"]);

const TEST_FOLDER =
  /(^|\/)(tests?|__tests__|__mocks__|e2e|cypress|testdata|src\/\w+Test|src\/testFixtures|src\/it\/java|[\w.]+\.\w*Tests?)\//;
const TEST_NAME =
  /[.-](test|spec)\.[cm]?[jt]sx?$|_test\.(go|py)$|_(test|spec)\.rb$|(^|\/)spec\/.*\.rb$|(^|\/)Tests\/.*\.(php|cs)$|(^|\/)(test_[^/]*|tests|conftest)\.py$/;
const APP_ROUTER_FILE = /(^|\/)app\/(?!.*__tests__).*\/(page|route|layout)\.[jt]sx?$/;

export function languageOf(path: string): string | undefined {
  return LANGUAGES.get(posix.extname(path).toLowerCase());
}

export function isCode(language: string | undefined): boolean {
  return language !== undefined && !NOT_CODE.has(language);
}

export function isTest(path: string): boolean {
  // Below these, a folder named `test` is a Java package or a part of a URL.
  const outside = path.replace(/(^|\/)(src\/main|pages\/api|app\/api)\/.*\//, "$1").replace(APP_ROUTER_FILE, "$1");
  return TEST_FOLDER.test(outside) || TEST_NAME.test(path);
}
