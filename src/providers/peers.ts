import { TroupeError } from "../contracts/errors.js";

/** Loads a package that only some users need, and that they install themselves. */
export async function importPeer<Loaded>(name: string, purpose: string, load: () => Promise<Loaded>): Promise<Loaded> {
  try {
    return await load();
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== "ERR_MODULE_NOT_FOUND") throw cause;
    const cure = `Install it beside Troupe: npm install ${name}`;
    throw new TroupeError("config", `${purpose} needs the package ${name}. ${cure}`, { cause, fault: { free: true } });
  }
}
