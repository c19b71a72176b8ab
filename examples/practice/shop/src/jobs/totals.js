import { db } from "../db.js";

export async function refreshTotals() {
  await db.query("REFRESH MATERIALIZED VIEW daily_totals");
  console.log("Totals refreshed.");
}
