import { expect, test } from "vitest";
import { withModelRoutes } from "../../src/analysis/described-routes.js";
import { linked } from "./link.js";

const JAVA = "src/main/java/shop";
const RESOURCES = "src/main/resources";
const orders = (mapping = '"/orders"') => ({
  [`${JAVA}/web/Orders.java`]: `package shop.web; import org.springframework.web.bind.annotation.*;
    @RestController class Orders { @GetMapping(${mapping}) void list() {} }`,
});
const prefixed = (prefix, predicate) => ({
  ...orders(),
  [`${JAVA}/Web.java`]: `package shop; import org.springframework.web.servlet.config.annotation.*;
    class Web implements WebMvcConfigurer { @Value("\${base:/v2}") String base;
      @Override public void configurePathMatch(PathMatchConfigurer c) { c.addPathPrefix(${prefix}, ${predicate}); } }`,
});
const settings = (prod, pick) => ({
  "config.py": `class Dev:\n  PREFIX = "/api"\nclass Prod:\n  PREFIX = "${prod}"\ntable = {"dev": Dev, "prod": Prod}`,
  "app.py": `import os, config\nfrom config import *\nfrom flask import Flask\napp = Flask(__name__)\nenv = os.environ["ENV"]
${pick}\n@app.get(s.PREFIX + "/a")\ndef a(): pass`,
});
const PICKS = [
  "s = table[env]",
  "s = table.get(env, Dev)()",
  'if env == "x":\n  s = Dev()\nelse:\n  s = Prod()',
  "def pick():\n  if env:\n    return Dev()\n  return Prod()\ns = pick()",
  "s = Dev if env else Prod",
  "s = getattr(config, env)",
];
const rails = (routes) => ({ "config/routes.rb": `Rails.application.routes.draw do\n  ${routes}\nend` });
const laravel = (routes) => ({ "routes/web.php": `<?php\nuse Illuminate\\Support\\Facades\\Route;\n${routes}` });
const PAGE = "export default function Page() {}";

test.each([
  [
    "Next.js with pageExtensions",
    {
      "next.config.js": 'module.exports = plugin({ pageExtensions: ["page.tsx", "api.ts"] });',
      "pages/index.page.tsx": PAGE,
      "pages/_app.page.tsx": PAGE,
      "pages/cart/Row.tsx": PAGE,
      "pages/api/pay.api.ts": PAGE,
      "app/shop/page.page.tsx": PAGE,
      "app/hidden/page.tsx": PAGE,
    },
    ["GET /", "ANY /api/pay", "GET /shop"],
  ],
  [
    "Next.js with pageExtensions that are computed",
    { "next.config.js": "module.exports = { pageExtensions: compute() };", "pages/a.tsx": PAGE },
    ["GET /a<?pageExtensions>"],
  ],
  [
    "addPathPrefix",
    prefixed('"/api"', "HandlerTypePredicate.forAnnotation(RestController.class)"),
    ["GET /api/orders"],
  ],
  [
    "addPathPrefix from a setting",
    prefixed("base", 'c -> c.getPackageName().startsWith("shop.web")'),
    ["GET /v2/orders"],
  ],
  ["addPathPrefix for others", prefixed('"/api"', 'HandlerTypePredicate.forBasePackage("shop.we")'), ["GET /orders"]],
  ["addPathPrefix by a test of its own", prefixed('"/api"', "this::isApi"), ['GET <?addPathPrefix("/api")>/orders']],
  [
    "a context path in the active profile's file",
    {
      ...orders(),
      [`${RESOURCES}/application.properties`]: `spring.profiles.active=\${PROFILE:live}`,
      [`${RESOURCES}/application-live.yml`]: "server.servlet:\n  context-path: /store",
      [`${RESOURCES}/application-other.yml`]: "server.servlet:\n  context-path: /other",
    },
    ["GET /store/orders"],
  ],
  [
    "a context path in the active profile's document",
    {
      ...orders(),
      [`${RESOURCES}/application.yml`]:
        "spring.profiles.active: a\n---\nspring.config.activate.on-profile: a\nserver.servlet.context-path: /store",
    },
    ["GET /store/orders"],
  ],
  [
    "a context path in a profile that the build picks",
    {
      ...orders(),
      [`${RESOURCES}/application.yml`]: "spring.profiles.active: @profile@",
      [`${RESOURCES}/application-live.yml`]: "server.servlet.context-path: /store",
    },
    ["GET <?server.servlet.contextpath of the active profile>/orders"],
  ],
  ["a placeholder whose default has braces", orders(`"\${shop.item:/items/{id}}"`), ["GET /items/{id}"]],
  ["an expression of Spring's", orders('"/a/#{paths.b}"'), ["GET /a/<?paths.b>"]],
  ...PICKS.map((pick) => [`settings that agree: ${pick}`, settings("/api", pick), ["GET /api/a"]]),
  ...PICKS.map((pick) => [`settings that differ: ${pick}`, settings("/v2", pick), ["GET <?s.PREFIX>/a"]]),
  [
    "a Flask application in a package named flask",
    {
      "flask/__init__.py": "",
      "flask/app.py": 'from flask import Flask\napp = Flask(__name__)\n@app.get("/a")\ndef a(): pass',
    },
    ["GET /a"],
  ],
  [
    "a Laravel routes file whose name is formatted",
    {
      "app/Providers/RouteServiceProvider.php": `<?php use Illuminate\\Support\\Facades\\Route;
        class RouteServiceProvider extends ServiceProvider { function boot(Builder $schema) {
          $schema->defaultStringLength(191);
          Route::prefix('v1')->group(base_path(sprintf('routes/%s.php', 'shop'))); } }`,
      "routes/shop.php": "<?php Route::get('a', fn () => 1);",
    },
    ["GET /v1/a"],
  ],
  [
    "GraphQL resolvers from a package, beside a client's cache",
    {
      "server.js": `import { createYoga } from "graphql-yoga"; import { more } from "plugin";
        createYoga({ resolvers: { Query: { a() {}, ...more } } });
        const typePolicies = { Query: { fields: { a: { merge: true } } } };`,
    },
    ["POST /graphql#Query.a", "POST /graphql#Query.<?more>"],
  ],
  [
    "an ASP.NET Core template with an action parameter",
    {
      "Program.cs": "var app = WebApplication.CreateBuilder(args).Build(); app.MapControllers();",
      "Shop.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web" />',
      "MeController.cs": `using Microsoft.AspNetCore.Mvc;
        [Route("me/{action=Index}")] public class MeController : Controller { [HttpGet] public void Keys() {} }`,
    },
    ["GET /me/Keys"],
  ],
  ["a Rails path option of nil", rails('get "repo", to: "repos#show", path: nil'), ["GET /repo"]],
  ["a Rails format that is required", rails('get "feed", to: "site#feed", format: true'), ["GET /feed.:format"]],
  [
    "Laravel's own words for resources",
    laravel(`Route::resourceVerbs(["edit" => "editar"]); Route::resourceParameters(["users" => "member"]);
      Route::resource("users", Users::class)->only("edit");`),
    ["GET /users/{member}/editar"],
  ],
  [
    "Laravel's plural parameters",
    laravel('Route::singularResourceParameters(false); Route::resource("users", Users::class)->only("show");'),
    ["GET /users/{users}"],
  ],
  [
    "a Laravel resource whose actions are computed",
    laravel('Route::apiSingleton("me", Me::class)->only($some)->except("update");'),
    ["GET /me<?$some>"],
  ],
  [
    "an ASP.NET action that keeps its Async",
    {
      "Program.cs": `var builder = WebApplication.CreateBuilder(args);
        builder.Services.AddControllers(options => options.SuppressAsyncSuffixInActionNames = false);`,
      "Vans.cs": `using Microsoft.AspNetCore.Mvc;
        [Route("[action]")] public class VansController : ControllerBase { [HttpGet] public int ListAsync() => 1; }`,
    },
    ["GET /ListAsync"],
  ],
  [
    "an application's own kinds of ASP.NET's Route",
    {
      "Attributes/ApiV1Attribute.cs": `namespace Shop; public class ApiV1Attribute : RouteAttribute {
        const string Base = "v1/[controller]"; public ApiV1Attribute() : base(Base) {} }`,
      "Attributes/ApiAttribute.cs": `namespace Shop; public class ApiAttribute : RouteAttribute {
        public ApiAttribute(int version) : base($"v{version}") {} }`,
      "Vans.cs": `using Microsoft.AspNetCore.Mvc; namespace Shop.Web;
        [ApiV1] public class VansController : ControllerBase { [HttpGet("all")] public int All() => 1; }
        [Api(2)] public class CarsController : ControllerBase { [HttpGet("all")] public int All() => 1; }`,
    },
    ["GET /v1/Vans/all", 'GET <?Api("2")>/all'],
  ],
  ["a Rails root with two methods", rails('root to: "site#index", via: [:get, :post]'), ["GET /", "POST /"]],
  [
    "Devise's settings, and a module under a condition",
    {
      ...rails("devise_for :users"),
      "app/models/user.rb": "class User\n  devise :database_authenticatable, *(:lockable if strict?)\nend",
      "config/initializers/devise.rb": "Devise.setup { |config| config.sign_out_via = :get }",
    },
    [
      "GET /users/sign_in",
      "POST /users/sign_in",
      "GET /users/sign_out",
      "GET /users/unlock/new",
      "GET /users/unlock",
      "POST /users/unlock",
    ],
  ],
])("%s", async (_, files, expected) => {
  expect((await linked(files)).table.toSorted()).toEqual(expected.toSorted());
});

test.each([
  [", unlock_strategy: :none", ":both", 0],
  [", :unlock_strategy => :time", ":both", 0],
  ["", ":none", 0],
  [", unlock_strategy: :email", ":none", 3],
])(
  "Devise has unlock routes only if it sends email: `devise :lockable%s`, set up with %s",
  async (own, setUp, count) => {
    const { table } = await linked({
      ...rails("devise_for :users"),
      "app/models/user.rb": `class User\n  devise :lockable${own}\nend`,
      "config/initializers/devise.rb": `Devise.setup { |config| config.unlock_strategy = ${setUp} }`,
    });
    expect(table).toEqual(Array(count).fill(expect.stringContaining("/users/unlock")));
  },
);

test.each([
  [
    { "package.json": '{"dependencies": {"@hapi/hapi": "21"}}' },
    ["package.json depends on hapi, whose routes are not read"],
  ],
  [{ "requirements.txt": "Flask==3.0" }, ["requirements.txt depends on Flask, but no route of it was found"]],
  [{ "a.py": "import tornado.web" }, ["a.py depends on Tornado, whose routes are not read"]],
  [{ "Cargo.toml": '[dependencies]\naxum = "0.8"' }, ["Cargo.toml depends on axum, whose routes are not read"]],
  [
    {
      "package.json": '{"devDependencies": {"express": "5"}}',
      "go.mod": "require github.com/go-chi/chi/v5 v5.0.0 // indirect",
    },
    [],
  ],
])("a framework that gives no route is named: %j", async (files, expected) => {
  expect((await linked(files)).notices).toEqual(expected.map((text) => `Routes may be missing: ${text}.`));
});

test("Next.js server actions are routes, with their wrappers as guards", async () => {
  const { routes } = await linked({
    "next.config.js": "",
    "lib/actions.ts": `"use server";
      export async function save(form) {}
      export const remove = withAuth(async (id) => {});
      async function helper() {}
      export type Shape = {};`,
    "lib/plain.ts": "export async function other() {}",
    "app/cart/page.tsx": `export default function Page() {
      const add = async () => { "use server"; };
      return <form action={async function clear() { "use server"; }} />; }`,
  });
  expect(
    routes.map(({ method, path, handledAt, guards }) => [method, path, handledAt.line, ...guards].join(" ")),
  ).toEqual([
    "GET /cart 1",
    "POST /cart#add 2",
    "POST /cart#clear 3",
    "POST <?page>#remove 3 withAuth",
    "POST <?page>#save 2",
  ]);
});

test("a model's routes join the list, marked as its own, where the static pass saw none", () => {
  const own = { method: "GET", path: "/a/<id>", file: "a.py" };
  const routes = [
    { method: "GET", path: "/a/:id", file: "a.py", line: 1 },
    { method: "post", path: "/b", file: "b.ex", line: 2 },
  ];
  expect(withModelRoutes([own], { routes: { routes } })).toMatchObject([
    own,
    { method: "POST", path: "/b", file: "b.ex", source: "model", access: "unknown" },
  ]);
});
