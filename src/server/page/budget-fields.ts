// A form holds a budget in number fields that are named after its caps.
import { type Budget, CAPS } from "../../contracts/usage.js";

function fieldOf(form: HTMLFormElement, cap: string): HTMLInputElement | null {
  return form.querySelector(`input[name="${cap}"]`);
}

/** The caps whose fields are filled in. */
export function budgetIn(form: HTMLFormElement): Budget {
  const filled = CAPS.filter((cap) => fieldOf(form, cap)?.value);
  return Object.fromEntries(filled.map((cap) => [cap, fieldOf(form, cap)?.valueAsNumber]));
}

/** Fills in these caps, and leaves the others. */
export function offer(form: HTMLFormElement, caps: Budget): void {
  for (const [cap, amount] of Object.entries(caps)) {
    const field = fieldOf(form, cap);
    if (field) field.value = String(amount);
  }
}
