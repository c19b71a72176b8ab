import { db } from "../db.js";

export async function emptyOldCarts() {
  await db.query("DELETE FROM carts WHERE touched < now() - interval '30 days'");
  console.log("Old carts emptied.");
}
