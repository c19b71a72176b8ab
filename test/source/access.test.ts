import { join } from "node:path";
import { expect, test } from "vitest";
import { linked } from "./link.js";

const accessOf = async (files) =>
  (await linked(files)).routes.map(({ method, path, access, accessChecks }) =>
    [method, path, access, ...accessChecks].join(" "),
  );

const nest = (configure) => ({
  "app.ts": `import { Controller, Get, Patch, Module, RequestMethod } from "@nestjs/common";
    @Controller("orders") class Orders { @Get() list() {} @Get(":key") show() {} @Patch(":key") change() {} }
    @Controller("up") class Up { @Get() up() {} }
    @Module({}) class Main { configure(consumer) { consumer${configure}; } }`,
});

test.each([
  ['.apply(Auth).forRoutes({ path: "orders/:id", method: RequestMethod.PATCH })', ["open", "open", "guarded", "open"]],
  [
    '.apply(Auth).exclude({ path: "orders", method: RequestMethod.GET }).forRoutes(Orders)',
    ["open", "guarded", "guarded", "open"],
  ],
  ['.apply(Logger).forRoutes("*").apply(Auth).forRoutes("orders")', ["guarded", "guarded", "guarded", "open"]],
  ["\n.apply(Auth).forRoutes(computed())", ["unknown", "unknown", "unknown", "unknown"]],
])("NestJS middleware: %s", async (configure, expected) => {
  expect((await linked(nest(configure))).routes.map(({ access }) => access)).toEqual(expected);
});

const spring = (methods) => ({
  "src/main/java/Shop.java": `import org.springframework.web.bind.annotation.*;
    @RestController class Shop {
      @GetMapping("/admin/users/{id}") void a() {}
      @GetMapping("/items") void b() {}
      @PostMapping("/items") void c() {}
      @PreAuthorize("hasRole('A')") @GetMapping("/open/secret") void d() {}
    }`,
  "src/main/java/Rules.java": `import org.springframework.security.config.annotation.web.builders.HttpSecurity;
    class Rules { static final String[] OPEN = {"/open/**"}; ${methods} }`,
});
const SECRET = `GET /open/secret guarded PreAuthorize("hasRole('A')")`;

test.each([
  [
    "the first rule that matches",
    `@Bean SecurityFilterChain one(HttpSecurity http) { return http.authorizeHttpRequests(rules -> rules
       .requestMatchers(PathRequest.toH2Console()).permitAll().requestMatchers(OPEN).permitAll()
       .requestMatchers(antMatcher("/admin/*/{x}")).hasRole("ADMIN")
       .requestMatchers(HttpMethod.GET, "/items").permitAll().anyRequest().authenticated()).build(); }`,
    [
      'GET /admin/users/{id} guarded hasRole("ADMIN")',
      "GET /items open",
      "POST /items guarded authenticated()",
      SECRET,
    ],
  ],
  [
    "chains in their order, and the older style",
    `@Bean @Order(2) SecurityFilterChain rest(HttpSecurity http) { http.authorizeRequests().antMatchers("/**").permitAll(); }
     @Bean @Order(1) SecurityFilterChain admin(HttpSecurity http) {
       http.securityMatcher("/admin/**").authorizeRequests().anyRequest().denyAll(); }`,
    ["GET /admin/users/{id} guarded denyAll()", "GET /items open", "POST /items open", SECRET],
  ],
  [
    "a matcher that cannot be read",
    `@Bean SecurityFilterChain one(HttpSecurity http) { http.authorizeHttpRequests(rules -> {
       rules.requestMatchers("/admin/**").hasRole("ADMIN"); rules.requestMatchers(settings.open()).permitAll();
       rules.anyRequest().authenticated(); }); }`,
    ['GET /admin/users/{id} guarded hasRole("ADMIN")', "GET /items unknown", "POST /items unknown", SECRET],
  ],
  [
    "an interceptor",
    `public void addInterceptors(InterceptorRegistry registry) {
       registry.addInterceptor(loginCheck).addPathPatterns("/**").excludePathPatterns("/items", "/open/**"); }`,
    ["GET /admin/users/{id} guarded loginCheck", "GET /items open", "POST /items open", SECRET],
  ],
])("Spring Security: %s", async (_, methods, expected) => {
  expect(await accessOf(spring(methods))).toEqual(expected);
});

const fastapi = (...dependencies) => ({
  "app.py": `from fastapi import *\napp = FastAPI()\ndef get_db(): pass\ndef get_session(): pass\ndef gizmo(): elsewhere()
def error_pages():\n  if other: render(403)
def load_order(id):\n  if other: raise HTTPException(status_code=403)
${dependencies.map((name) => `@app.get("/${name}")\ndef f(x = Depends(${name})): pass`).join("\n")}`,
});

test("a dependency is a guard by its name or by refusing callers", async () => {
  expect(await accessOf(fastapi("get_current_user", "get_db", "get_session", "gizmo", "load_order"))).toEqual([
    "GET /get_current_user guarded get_current_user",
    "GET /get_db open",
    "GET /get_session open",
    "GET /gizmo unknown",
    "GET /load_order guarded load_order",
  ]);
});

test("an error handler is no check, though its code names a refusal", async () => {
  expect(await accessOf(fastapi("error_pages"))).toEqual(["GET /error_pages unknown"]);
});

test("where no check was seen at all, no route is called open or guarded", async () => {
  expect(await accessOf(fastapi("get_db"))).toEqual(["GET /get_db unknown"]);
});

const fixtures = new Map();

test.each([
  ["rails", "GET /posts open"],
  ["rails", "DELETE /posts/:id guarded require_login"],
  ["rails", "GET /posts/:id/preview unknown"],
  ["sinatra", "GET /entries/:day guarded require_login!"],
  ["sinatra", "GET /entries open"],
  ["laravel", "GET /photos open"],
  ["laravel", "DELETE /photos/{photo} guarded auth can:remove,photo"],
  ["laravel", "GET /account/{user} guarded auth verified"],
  ["laravel", "POST /account/help open"],
  ["symfony", "GET /library/books open"],
  ["symfony", 'DELETE /library/books/{id} guarded IsGranted("ROLE_USER") IsGranted("ROLE_LIBRARIAN")'],
  ["aspnetcore", "ANY /Home/Index/{id?} guarded FallbackPolicy"],
  ["aspnetcore", "GET /api/Vans open"],
  ["aspnetcore", "GET /api/Vans/count guarded Authorize"],
  ["aspnetcore", 'GET /v1/parcels/{id:int} guarded RequireAuthorization("courier")'],
  ["aspnetcore", "PUT /v1/parcels/{id}/label open"],
  ["trpc", "GET /rpc/recipes.list open"],
  ["trpc", "POST /rpc/recipes.notes.add guarded protectedProcedure"],
  ["graphql", "POST /garden#Mutation.water guarded requireLogin"],
  ["fiber", "DELETE /api/tickets/:id guarded requireLogin"],
  ["fiber", "POST /harbour/berths open"],
  ["gorilla", "PUT /store/works/{id} guarded requireStaff"],
  ["gorilla", "POST /loans guarded requireStaff"],
  ["gorilla", "ANY /hours open"],
  ["servlets", "DELETE /office/sorting guarded auth-constraint(clerk)"],
  ["servlets", "GET /letters open"],
  ["jax-rs", "GET /zoo/animals open"],
  ["jax-rs", 'DELETE /zoo/animals/{id} guarded RolesAllowed("keeper")'],
])("%s: %s", async (name, expected) => {
  if (!fixtures.has(name)) fixtures.set(name, await accessOf(join(import.meta.dirname, "fixtures", name)));
  expect(fixtures.get(name)).toContain(expected);
});

test("Laravel's bootstrap/app.php gives prefixes and middleware", async () => {
  const routes = (path) => `<?php use Illuminate\\Support\\Facades\\Route; Route::get('${path}', fn () => 1);`;
  expect(
    await accessOf({
      "bootstrap/app.php": `<?php return Application::configure()
        ->withRouting(web: __DIR__.'/../routes/web.php', api: __DIR__.'/../routes/api.php', apiPrefix: 'v2')
        ->withMiddleware(function ($middleware) { $middleware->api(append: ['auth:sanctum']); })->create();`,
      "routes/web.php": routes("home"),
      "routes/api.php": routes("me"),
    }),
  ).toEqual(["GET /home open", "GET /v2/me guarded auth:sanctum"]);
});

test("a Laravel route is not called open if its controller is in a package", async () => {
  const { routes } = await linked({
    "routes/web.php": `<?php use Illuminate\\Support\\Facades\\Route;
      Route::get("/a", fn () => 1)->middleware("auth");
      Route::get("/b", fn () => 1);
      Route::get("/c", [\\Vendor\\Panel::class, "show"]);`,
  });
  expect(routes.map(({ access }) => access)).toEqual(["guarded", "open", "unknown"]);
});

test("a controller that takes too many steps costs only its own guards", async () => {
  const loop = "foreach ($all as $each) ";
  const { routes, notices } = await linked({
    "routes/web.php": `<?php use Illuminate\\Support\\Facades\\Route;
      Route::get("/a", [\\App\\Slow::class, "show"]);
      Route::get("/b", fn () => 1);`,
    "app/Slow.php": `<?php namespace App; class Slow {
      function __construct() { $all = [${'"x",'.repeat(110)}]; ${loop.repeat(3)} $last = $each; } }`,
  });
  expect(routes.map(({ path, guards }) => [path, ...guards])).toEqual([["/a", "<?controller>"], ["/b"]]);
  expect(notices).toEqual([expect.stringContaining("app/Slow.php was not followed to its end")]);
});

test("a guard that admits only those who have not signed in leaves its route open", async () => {
  expect(
    await accessOf({
      "app.js": `const app = require("express")();
        const auth = require("./auth");
        app.get("/login", auth.isNotAuthenticated, (req, res) => res.end());
        app.get("/home", auth.redirectIfNotLoggedIn, (req, res) => res.end());`,
    }),
  ).toEqual(["GET /home guarded auth.redirectIfNotLoggedIn", "GET /login open"]);
});
