import type { TextSecret } from "../types.js";
import { knownSecretsIn } from "./known-secrets.js";
import { isSecretLiteral, isSecretName } from "./secret-names.js";

const MAX_SECRETS_PER_FILE = 50;
const MAX_SETTING_LENGTH = 500;

/** The files from which frameworks read an application's settings. Other data, such as translations, also has keys named `password`. */
const SETTINGS_FILE =
  /(^|\/)(config\/[^/]+|(app|application|appsettings|bootstrap|config|credentials|database|secrets?|settings)([-._][^/]*)?)\.(ya?ml|json|toml|ini|cfg|conf|properties)$/i;
const NOT_IN_USE = /(^|[-._/])(examples?|samples?|template|dist|test|testing|ci|schema|locales?|i18n|lang)[-._/]/i;
const SETTING =
  /^[\s-]*["']?([\w.-]+)["']?\s*[:=]\s*(?:"([^"]*)"|'([^']*)'|([^\s"'#;&*!|>[{@][^\s]*))\s*,?\s*(?:[#;].*)?$/;

/** Keys in a published format, in any file, and literals that a file of settings gives as keys or passwords. */
export async function textSecretsIn(path: string, content: string): Promise<TextSecret[]> {
  const known = await knownSecretsIn(path, content, MAX_SECRETS_PER_FILE);
  const isSettings = SETTINGS_FILE.test(path) && !NOT_IN_USE.test(path);
  return [...known, ...(isSettings ? settingSecretsIn(content) : [])].slice(0, MAX_SECRETS_PER_FILE);
}

function settingSecretsIn(content: string): TextSecret[] {
  return content.split(/\r?\n/).flatMap((written, index) => {
    const [, name = "", ...forms] = (written.length <= MAX_SETTING_LENGTH && SETTING.exec(written)) || [];
    const text = forms.find(Boolean);
    return text && isSecretName(name) && isSecretLiteral(text, name) ? { label: name, line: index + 1, text } : [];
  });
}
