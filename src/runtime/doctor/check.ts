/** One line of `troupe doctor`. */
export interface DoctorCheck {
  name: string;
  /** Present for a check of a named service. */
  service?: string;
  /** `warn`: Troupe runs, with less. `skip`: it could not be checked. */
  state: "ok" | "warn" | "fail" | "skip";
  /** What was found and, unless it is fine, what to do. */
  detail: string;
}
