import { randomUUID } from "node:crypto";
import bcrypt from "bcrypt";
import { db } from "./db.js";

const sessions = new Map();

export async function logIn(req, res) {
  const { rows } = await db.query("SELECT * FROM users WHERE email = $1", [req.body.email]);
  const user = rows[0];
  if (!user || !(await bcrypt.compare(req.body.password, user.hash))) return res.sendStatus(401);
  const token = randomUUID();
  sessions.set(token, user);
  res.json({ token });
}

export function requireUser(req, res, next) {
  req.user = sessions.get(req.get("x-session"));
  return req.user ? next() : res.sendStatus(401);
}

export function requireStaff(req, res, next) {
  return req.user.staff ? next() : res.sendStatus(403);
}
