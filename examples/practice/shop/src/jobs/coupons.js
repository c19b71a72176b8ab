import { db } from "../db.js";

export async function expireCoupons() {
  await db.query("UPDATE coupons SET valid = false WHERE ends < now()");
  console.log("Coupons expired.");
}
