import { escapeRegex } from "../contracts/text.js";
import type { Skill } from "./skill.js";

/** Scripts in which a word has no space, or no fixed end, to mark it off. */
const UNSPACED = "\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{scx=Hangul}\\p{scx=Thai}";
const WORD_CHARACTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}_]`;
const STARTS_WITH_WORD = new RegExp(`^${WORD_CHARACTER}`, "u");
const ENDS_WITH_WORD = new RegExp(`${WORD_CHARACTER}$`, "u");

export interface SkillRoute {
  skill: Skill;
  /** Those of its keywords that the prompt holds. */
  keywords: string[];
}

/** The skills that a prompt's words call for, best first: by the most keywords, then the longest, then their order. */
export function routesFor(skills: readonly Skill[], prompt: string): SkillRoute[] {
  const text = folded(prompt);
  const weight = ({ keywords }: SkillRoute): number => keywords.join("").length;
  return skills
    .map((skill) => ({ skill, keywords: skill.routeKeywords.filter((keyword) => patternOf(keyword).test(text)) }))
    .filter(({ keywords }) => keywords.length > 0)
    .sort((a, b) => b.keywords.length - a.keywords.length || weight(b) - weight(a));
}

function folded(text: string): string {
  return text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
}

function patternOf(keyword: string): RegExp {
  const word = folded(keyword);
  const forms = [word, ...pluralsOf(word)].map(escapeRegex);
  const before = STARTS_WITH_WORD.test(word) ? `(?<!${WORD_CHARACTER})` : "";
  const after = ENDS_WITH_WORD.test(word) ? `(?!${WORD_CHARACTER})` : "";
  return new RegExp(`${before}(?:${forms.join("|")})${after}`, "u");
}

function pluralsOf(word: string): string[] {
  if (/[^aeiou]y$/.test(word)) return [`${word.slice(0, -1)}ies`, `${word}s`];
  if (/sis$/.test(word)) return [`${word.slice(0, -2)}es`];
  if (/(ch|o)$/.test(word)) return [`${word}es`, `${word}s`];
  if (/(s|x|z|sh)$/.test(word)) return [`${word}es`];
  return /\p{sc=Latin}$/u.test(word) ? [`${word}s`] : [];
}
