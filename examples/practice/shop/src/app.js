import express from "express";
import { logIn, requireStaff, requireUser } from "./auth.js";
import { searchOrders, showOrder } from "./orders.js";
import { listCustomers } from "./staff.js";

export const app = express();
app.use(express.json());

app.post("/login", logIn);
app.get("/orders", requireUser, searchOrders);
app.get("/orders/:id", requireUser, showOrder);
app.get("/staff/customers", requireUser, requireStaff, listCustomers);
