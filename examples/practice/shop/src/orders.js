import { db } from "./db.js";

export async function searchOrders(req, res) {
  const sql = `SELECT * FROM orders WHERE owner = $1 AND item = '${req.query.item}'`;
  const { rows } = await db.query(sql, [req.user.id]);
  res.json(rows);
}

export async function showOrder(req, res) {
  const { rows } = await db.query("SELECT * FROM orders WHERE id = $1", [req.params.id]);
  res.json(rows[0]);
}
