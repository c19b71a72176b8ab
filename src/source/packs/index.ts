import { csharp } from "./csharp/index.js";
import { go } from "./go/index.js";
import { java } from "./java/index.js";
import { javascript } from "./javascript/index.js";
import type { Pack } from "./pack.js";
import { php } from "./php/index.js";
import { python } from "./python/index.js";
import { ruby } from "./ruby/index.js";

export const PACKS: readonly Pack[] = [javascript, python, go, java, ruby, php, csharp];

export interface Grammar {
  name: string;
  pack: Pack;
}

const GRAMMARS = new Map(
  PACKS.flatMap((pack) => Object.entries(pack.grammars).map(([ending, name]) => [ending, { name, pack }])),
);

export function grammarOf(path: string): Grammar | undefined {
  return GRAMMARS.get(path.slice(path.lastIndexOf(".")));
}

export function packOf(path: string): Pack | undefined {
  return grammarOf(path)?.pack;
}
