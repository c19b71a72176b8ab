import { posix } from "node:path";
import type { Role } from "../../contracts/role.js";
import { isCode, isTest, languageOf } from "../paths.js";

/** A role, with the evidence for it. */
export interface FileRole {
  role: Role;
  roleReason: string;
}

/** A pattern for the names that end in one of these extensions. */
function endings(list: string): RegExp {
  return new RegExp(`\\.(${list.trim().split(/\s+/).join("|")})$`, "i");
}

/** A pattern for the paths that lead through a folder with one of these names. */
function folders(list: string): RegExp {
  return new RegExp(`(^|/)(${list.trim().split(/\s+/).join("|")})/`, "i");
}

/** Assets in formats that are not text. */
export const MEDIA = endings(`
  png jpe?g gif webp avif ico icns bmp tiff? heic jxl tga dds psd xcf ai eps pdf woff2? ttf otf eot
  mp[34] m4a aiff? webm mkv ogg wav flac mov avi swf zip gz tgz bz2 xz 7z tar`);
/** What may be a template, or a page that is only read. */
export const PAGE = endings("x?html?(-\\w+)? mdx? svg");
const STYLE_OR_DRAWING = endings("css scss sass less styl pcss svg drawio excalidraw");
const TEMPLATE = endings(`
  x?html? ejs pug jade hbs handlebars mustache njk nunjucks liquid twig jinja2? j2 erb haml slim blade\\.php phtml
  jspx? ftlh? vm cshtml vbhtml aspx ascx gohtml gotmpl tmpl tpl [hl]?eex mako mjml dust eta`);
const PROSE = endings("md mdx markdown rst adoc asciidoc textile rdoc txt tex rtf");
const TABLE = endings("csv tsv jsonl ndjson geojson topojson har log snap po pot mo xlf xliff resx arb strings mmdb");
const SETTINGS = endings(`
  json[c5]? ya?ml toml xml ini cfg conf config properties plist hcl tfvars env lock mod webmanifest
  csproj sln props service neon dist example sample`);
const STRUCTURED = endings("json[c5]? ya?ml toml xml properties ini txt");

const SETTINGS_NAME =
  /^(\.[^/]+|(Docker|Container|Make|Proc|Gem|Pip|Caddy|Vagrant|Jenkins)file([.-].*)?|CODEOWNERS|(requirements|constraints)[^/]*\.txt|(robots|runtime|CMakeLists)\.txt)$/;
const TOOL_SETTINGS = /[.-](config|conf)\.[cm]?[jt]s$|^\.\w+rc\.[cm]?js$/;
const DOCUMENT_NAME =
  /^(readme|licen[cs]e|copying|notice|authors|change(s|log)|contributing|attribution)([-_][\w-]+)?$/i;
/** Documents that a program obeys: prompts and the instructions of agents. */
const INSTRUCTIONS = /(^|\/)(prompts?\/|SKILL\.md$)/;
const COLLECTION = /\.postman_(collection|environment)\.json$/;

export const TEMPLATE_FOLDER = folders("templates? views? layouts? partials?");
const DATA_FOLDER = folders("fixtures? __fixtures__ __snapshots__ seeds? datasets? samples? mocks?");
const TRANSLATION_FOLDER = folders("langs? languages? locales? i18n l10n intl translations? messages");
/** A folder or a file that is named for a language: `de`, `pt_BR`, `zh-Hans`, `messages_fr`, `devise.en`. */
const LANGUAGE_TAG = /(^|[/._])[a-z]{2}([-_][A-Za-z0-9]{2,8}){0,2}(\/|\.\w+$)|(^|\/)[a-z]{3}[-_][A-Z]{2}(\/|\.\w+$)/;
const MESSAGE_BUNDLE = /(^|\/)messages(_\w+)?\.properties$/;

/** What a path alone says of a file. A name that says nothing is `code`, so that it is read. */
export function roleByName(path: string): FileRole {
  const name = posix.basename(path);
  if (isTest(path)) return { role: "test", roleReason: "named as a test, or in a folder of tests" };
  if (MEDIA.test(name)) return { role: "asset", roleReason: "a picture, font, recording or archive" };
  if (STYLE_OR_DRAWING.test(name)) return { role: "asset", roleReason: "a style sheet or a drawing" };
  if (TEMPLATE.test(name)) return { role: "template", roleReason: "in a template language" };
  if (TOOL_SETTINGS.test(name)) return { role: "config", roleReason: "the settings of a tool" };
  if (isCode(languageOf(path))) return { role: "code", roleReason: "in a programming language" };
  if (SETTINGS_NAME.test(name)) return { role: "config", roleReason: "a settings file" };
  if (TABLE.test(name) || COLLECTION.test(name)) return { role: "data", roleReason: "in a format for data" };
  if (STRUCTURED.test(name)) {
    if (isAmongTranslations(path) || MESSAGE_BUNDLE.test(path)) return { role: "data", roleReason: "a translation" };
    if (DATA_FOLDER.test(path)) return { role: "data", roleReason: "in a folder of fixtures" };
  }
  if (DOCUMENT_NAME.test(name.replace(PROSE, ""))) return { role: "docs", roleReason: "a document" };
  if (TEMPLATE_FOLDER.test(path) && !/\.(md|mdx|rst)$/.test(name))
    return { role: "template", roleReason: "in a folder of templates" };
  if (PROSE.test(name)) {
    if (INSTRUCTIONS.test(path)) return { role: "template", roleReason: "a prompt" };
    return { role: "docs", roleReason: "a document" };
  }
  if (SETTINGS.test(name)) return { role: "config", roleReason: "a settings file" };
  return { role: "code", roleReason: "nothing shows it to be anything else" };
}

/** Whether the path leads through a folder of translations to something that is named for a language. */
export function isAmongTranslations(path: string): boolean {
  const folder = TRANSLATION_FOLDER.exec(path);
  return folder !== null && LANGUAGE_TAG.test(path.slice(folder.index + folder[0].length));
}
