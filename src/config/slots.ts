/** The setting `max_concurrent`: a number, where 0 is no limit, or `auto`, which finds the service's limit. */
export type SlotSetting = number | "auto";

export const DEFAULT_SLOTS = 4;

export const MOST_AUTO_SLOTS = 256;

/** The most requests that can be in flight under a setting. 0 is no limit. */
export function mostSlots(setting: SlotSetting): number {
  return setting === "auto" ? MOST_AUTO_SLOTS : setting;
}
