import { db } from "./db.js";

const COLUMNS = ["email", "joined"];

export async function listCustomers(req, res) {
  const column = COLUMNS.find((name) => name === req.query.sort) ?? "email";
  const { rows } = await db.query(`SELECT email, address FROM users ORDER BY ${column}`);
  res.json(rows);
}
