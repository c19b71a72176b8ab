import { expect, test } from "vitest";
import { MAX_FUNCTION_VALUES } from "../../../src/source/flow/summarise.js";
import { expectLeads, followed } from "./leads.js";

test("Express input reaches each kind of sink, unless it is bound, converted, cleaned or checked", () =>
  expectLeads({
    "app.js": `
const express = require("express");
const { exec, execFile } = require("node:child_process");
const fs = require("fs/promises");
const path = require("path");
const axios = require("axios");
const mongoose = require("mongoose");
const run = require("util").promisify(exec);
const pool = new (require("pg").Pool)();
const User = mongoose.model("User");
const app = express();
app.get("/:id", async (a, b) => {
  const { id } = a.params;
  pool.query(\`select * from t where id = \${id}\`); @@sql
  pool.query({ text: "select * from t where id = " + a.query.size }); @@sql
  pool.query("select * from t where id = $1", [id]);
  pool.query("select * from t limit " + Number(id) + id.length + +id);
  pool.query("select * from t where id in " + a.body.ids.map(Number).join(","));
  pool.query("select * from t where id in " + a.body.ids.map((each) => \`'\${each}'\`).join(",")); @@sql
  User.findOne({ name: a.body.name }); @@nosql
  User.findOne({ name: String(a.body.name), id });
  exec("ping " + id); @@command
  await run("ping " + id); @@command
  execFile("ping", [id]);
  new Function("x", a.body.code); @@code
  fs.readFile(path.join("/srv", id)); @@path
  fs.readFile(path.join("/srv", path.basename(id)));
  b.sendFile(id, { root: "/srv" });
  axios({ url: a.query.url }); @@ssrf
  fetch(\`\${process.env.API}/users/\${id}\`);
  b.redirect(a.query.next); @@redirect
  b.send(a.body);
  b.json({ id });
  b.status(404).send("No " + id); @@xss
  if (["a", "b"].includes(a.query.sort)) exec(a.query.sort);
  const full = path.resolve("/srv", id);
  if (!full.startsWith("/srv/")) return b.end();
  fs.readFile(full);
  exec(full); @@command
});
app.post("/raw", (req, res) => {
  let body = "";
  req.on("data", (chunk) => { body += chunk; });
  req.on("end", () => eval(body)); @@code
  res.render("page", { name: req.query.name, title: "Shop" });
  res.render("card.pug", { name: req.query.name });
  res.render("list.hbs", { names: req.body.names });
});
`,
    "views/page.ejs": "<%= name %><%- title %><%- include('part') %>\n<%- name %> @@xss",
    "views/part.ejs": "<% name.split(',').forEach(function (x) { %>\n<%- locals.name %> @@xss",
    "views/card.pug": "p= name\nif name != 'a'\np!= name @@xss",
    "views/list.hbs": "{{#each names as |name|}}{{name}}\n{{{name}}}{{/each}} @@xss",
  }));

test("input is followed through modules of both kinds, classes, injected services and import cycles", () =>
  expectLeads({
    "nest.ts": `
import { Controller, Get, Query, Body } from "@nestjs/common";
import { Reports } from "./index";
import legacy from "./legacy";
@Controller("reports")
export class ReportsController {
  constructor(private readonly reports: Reports) {}
  @Get()
  list(@Query("sort") sort: string, @Query("page") page: number) {
    this.reports.page(page);
    new legacy.Dao().lookUp({ name: sort, table: "users" });
    return this.reports.sorted(sort);
  }
}
`,
    "index.ts": 'export * from "./reports";',
    "reports.ts": `
import { DataSource } from "typeorm";
import { quoted } from "./text";
export const same = (text) => text;
export class Reports {
  constructor(private source: DataSource) {}
  page(page) { return this.source.query("select * from r offset " + page); }
  sorted(by: string) { return this.source.query("select * from r order by " + quoted(by)); } @@sql
}
`,
    "text.ts": 'import { same } from "./reports";\nexport function quoted(text) { return "[" + same(text) + "]"; }',
    "legacy.js": `
function Dao() {
  this.lookUp = function ({ name, table }) {
    db.all("select * from " + table);
    db.all("select * from users where name = " + name); @@sql
  };
}
module.exports = { Dao };
`,
  }));

test("Koa, Fastify, Hono and Next.js have their own requests", () =>
  expectLeads({
    "koa.js": `
export const page = async (ctx) => {
  eval(ctx.request.body.a); @@code
  ctx.body = "<p>" + ctx.query.a; @@xss
};`,
    "fastify.js": `
const app = require("fastify")();
app.get("/", async (q, r) => r.redirect(q.query.to)); @@redirect`,
    "hono.ts": `
import { Hono } from "hono";
new Hono().get("/", (c) => c.html("<p>" + c.req.query("a"))); @@xss`,
    "app/api/route.ts": `
export async function POST(request: Request) {
  const { url } = await request.json();
  return fetch(url); @@ssrf
}`,
    "app/page.tsx": `
export default function Page({ searchParams }) {
  return <p><b dangerouslySetInnerHTML={{ __html: searchParams.q }} /></p>; @@xss
}`,
  }));

test("syntax alone settles secrets, settings, weak hashes and weak randomness", () =>
  expectLeads({
    "auth.js": `
const crypto = require("crypto");
const jwt = require("jsonwebtoken");
const secret = process.env.SECRET || "s3ssion-k3y"; @@secret
jwt.sign({}, secret);
jwt.sign({}, "an0ther-k3y"); @@secret
jwt.verify(text, key, { ignoreExpiration: true }); @@token
const agent = { rejectUnauthorized: false }; @@tls
const field = { password: "Password", type: "password", apiKey: "X_API_KEY" };
const digest = (password) => crypto.createHash("sha1").update(password).digest("hex"); @@hash
const etag = (page) => crypto.createHash("sha1").update(page).digest("hex");
const resetToken = Math.random().toString(36); @@random
const delay = Math.random() * 100;
`,
  }));

test("a project's rules add sources, sinks and sanitisers, also among its own functions", () =>
  expectLeads(
    {
      "job.js": `
const queue = require("acme-queue");
const shell = require("acme-shell");
function tidy(text) { return text.trim(); }
const { payload } = queue.take();
shell.run("cwd", payload); @@command
shell.run(payload, tidy(payload));
`,
    },
    {
      javascript: {
        sources: [{ names: "acme-queue.take" }],
        sinks: [{ flaw: "command", calls: "acme-shell.run", arguments: [1] }],
        sanitisers: [{ names: "job.js:tidy" }],
      },
    },
  ));

test("a function past the limit is named in a notice, and its start and its neighbours are still followed", async () => {
  const filler = `x${"()".repeat(100)};\n`.repeat(MAX_FUNCTION_VALUES / 100 + 1);
  const { leads, notices } = await followed({
    "big.js": `function huge(req) { eval(req.query.a);\n${filler}}\nfunction small(req) { eval(req.query.a); }`,
  });
  expect(leads).toHaveLength(2);
  expect(notices).toEqual([expect.stringContaining("huge at big.js:1 was followed for only its first")]);
});

test("objects that hold each other by millions of paths end in a notice, and input after them is still followed", async () => {
  const level = (name: string, inner: string) =>
    `const ${name} = { ${Array.from({ length: 100 }, (_, at) => `f${at}: ${inner}`).join(",\n")} };`;
  const levels = [level("a", "p"), level("b", "a"), level("c", "b"), level("d", "c")].join("\n");
  const { leads, notices } = await followed({
    "knot.js": `function tie(p) {\n${levels}\nreturn d; }\nfunction last(req) { tie(req.query.a); eval(req.query.b); }`,
  });
  expect(leads).toMatchObject([{ flaw: "code", line: 403 }]);
  expect(notices).toEqual([expect.stringContaining("knot.js has objects so entangled")]);
});

test("`update` is a query only with a filter and a change", () =>
  expectLeads({
    "notes.js": `
const { MongoClient } = require("mongodb");
function save(req, notes, row, hash) {
  notes.update({ _id: req.body.id }, { $set: { seen: true } }); @@nosql
  row.update({ title: req.body.title });
  hash.update(req.body.title, "utf8");
}
`,
  }));

test("headers redirect, directories and documents are searched, and CORS may trust every origin", () =>
  expectLeads({
    "app.js": `
const app = require("express")();
const [cors, xpath] = [require("cors"), require("xpath")];
const directory = require("ldapjs").createClient({});
app.use(cors({ origin: true, credentials: true })); @@cors
app.use(cors({ origin: "https://shop.test", credentials: true }));
app.get("/", (req, res) => {
  res.setHeader("Location", req.query.next); @@redirect
  res.setHeader("X-Trace", req.query.id);
  res.writeHead(302, { Location: req.query.next }); @@redirect
  directory.search("o=x", { filter: "(uid=" + req.query.name + ")" }); @@ldap
  xpath.select("//user[@name='" + req.query.name + "']", users); @@xpath
});
`,
  }));

test("res.locals reaches a template, and neither a fixed path nor the repository's own find is a flaw", async () => {
  await expectLeads({
    "app.js": `require("mongoose");
class Users { find(name) { return name; } }
require("express")().get("/", (req, res) => {
  new Users().find(req.query.name);
  res.redirect(new URL("/login", req.url));
  res.redirect(new URL(req.query.next, req.url)); @@redirect
  res.locals.note = req.query.note;
  res.render("page");
});`,
    "page.ejs": "<%- title %>\n<%- note %> @@xss",
  });
});
