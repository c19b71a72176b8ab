import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { linked } from "./link.js";

const FIXTURES = join(import.meta.dirname, "fixtures");
const NAMES = readdirSync(FIXTURES).filter((name) => !name.includes("."));
const truthOf = (name) =>
  readFileSync(join(FIXTURES, name, "routes.txt"), "utf8")
    .trim()
    .split("\n");

test.each(NAMES)("%s: the routes are those that the framework serves", async (name) => {
  const { table, routes, notices } = await linked(join(FIXTURES, name));
  expect(table.toSorted()).toEqual(truthOf(name).sort());
  expect(routes.filter((route) => route.unresolved)).toEqual([]);
  expect(notices).toEqual([]);
});

test("side by side in one monorepo, the applications keep their own routes", async () => {
  const { table } = await linked(FIXTURES);
  expect(table.toSorted()).toEqual(NAMES.flatMap(truthOf).sort());
});

test.each([
  [
    "express",
    "PUT /api/v2/books/:id",
    "save",
    "routes/books.js:16",
    ["express.json()", "requireLogin", 'requireRole("editor")'],
  ],
  ["express", "GET /api/v2/books", "list", "routes/books.js:12", ["express.json()", "requireLogin"]],
  ["express", "GET /admin/status", "(inline)", "routes/admin.js:4", ["express.json()"]],
  ["express", "POST /admin/purge", "(inline)", "routes/admin.js:6", ["express.json()", 'requireRole("admin")']],
  ["fastify", "GET /orders/:id", "show", "orders.mjs:7", ["authenticate", "checkOwner"]],
  ["koa", "DELETE /api/notes/:id", "show", "notes.mjs:6", ["requireToken"]],
  ["hono", "POST /api/posts", "(inline)", "lib/posts.ts:5", ["bearerAuth({…})"]],
  ["nestjs", "DELETE /api/v1/pets/cats/:id", "CatsController.remove", "controllers.ts:22", ["SessionGuard"]],
  ["nextjs", "POST /shop/api/cart", "change", "app/api/cart/route.ts:3", ["middleware.ts", "withSession"]],
  ["flask", "PUT /basket", "Basket.put", "shop/__init__.py:18", ["login_required"]],
  ["flask", "GET /store/reviews/", "all_reviews", "shop/items.py:28", []],
  [
    "fastapi",
    "PUT /api/v1/tickets/{id}",
    "change",
    "service/tickets.py:21",
    ["tickets.verify_key", "current_user", "load_ticket"],
  ],
  ["django", "GET /api/polls/", "Polls.list", "polls/urls.py:7", ["IsAuthenticated"]],
  ["django", "POST /api/polls/<slug>/close-now/", "Polls.close", "polls/urls.py:7", ["IsAdminUser"]],
  ["django", "ANY /archive/<year>/", "views.archive", "project/urls.py:9", ["login_required"]],
  ["connexion", "DELETE /v1/pets/{pet_id}", "kennel.pets.remove", "specs/pets.yml:21", ["auth=bearer"]],
  ["connexion", "GET /v1/pets", "kennel.pets.search", "specs/pets.yml:13", ["auth=None"]],
  ["aiohttp", "PATCH /admin/users", "echo", "board.py:40", ["require_login"]],
  ["django-ninja", "GET /api/events/", "events", "venue/events.py:9", ["auth=django_auth"]],
  ["django-ninja", "GET /api/version", "version", "venue/urls.py:9", ["auth=None"]],
  [
    "django-ninja",
    "POST /api/events/{event_id}/seats",
    "reserve",
    "venue/events.py:19",
    ["auth=django_auth_superuser"],
  ],
  ["net-http", "PUT /api/notes/{id}", "s.show", "server.go:13", ["logged", "requireUser"]],
  ["gin", "GET /v1/ping", "(inline)", "app.go:11", []],
  ["gin", "DELETE /v1/members/:id", "h.show", "members/members.go:21", ["members.RequireToken()", "adminOnly"]],
  ["echo", "DELETE /v3/files/:name", "show", "app.go:23", ["checkKey", "checkRole"]],
  ["chi", "DELETE /posts/{id:[0-9]+}", "show", "app.go:26", ["requireAdmin"]],
  [
    "spring",
    "GET /bank/api/accounts/{id}/statement",
    "Accounts.statement",
    "src/main/java/bank/web/Statements.java:6",
    ['RolesAllowed("customer")'],
  ],
])("%s: %s has its handler, its place and its guards", async (name, wanted, handler, place, guards) => {
  const { routes, table } = await linked(join(FIXTURES, name));
  const route = routes[table.indexOf(wanted)];
  expect([route.handler, `${route.file}:${route.line}`, route.guards]).toEqual([handler, place, guards]);
});

test.each([
  ["express", ["DELETE /api/v2/books/:id lacks requireLogin"]],
  ["fastapi", ["DELETE /api/v1/tickets/{id} lacks current_user"]],
  ["spring", ["DELETE /bank/api/accounts/{id} lacks RolesAllowed"]],
  ["django", []],
  ["chi", []],
])("%s: only the route that lacks its siblings' guard is pointed out", async (name, expected) => {
  const { routes } = await linked(join(FIXTURES, name));
  expect(
    routes.flatMap(({ method, path, missingGuards }) =>
      missingGuards.map((guard) => `${method} ${path} lacks ${guard}`),
    ),
  ).toEqual(expected);
});

test.each([
  ["express", "PUT /api/v2/books/:id", "routes/books.js", "save"],
  ["nestjs", "DELETE /api/v1/pets/cats/:id", "controllers.ts", "remove"],
  ["flask", "PUT /basket", "shop/items.py", "def put"],
  ["django", "POST /api/polls/<slug>/close-now/", "polls/views.py", "def close"],
  ["connexion", "GET /v1/pets/{pet_id}", "kennel/pets.py", "def get"],
  ["aiohttp", "DELETE /notes/{id}", "board.py", "def delete"],
])("%s: %s says where its function begins", async (name, wanted, file, text) => {
  const { routes, table } = await linked(join(FIXTURES, name));
  const { handledAt } = routes[table.indexOf(wanted)];
  expect(handledAt.file).toBe(file);
  expect(readFileSync(join(FIXTURES, name, file), "utf8").split("\n")[handledAt.line - 1]).toContain(text);
});
