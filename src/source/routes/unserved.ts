import { posix } from "node:path";
import { valueAt } from "../../contracts/data.js";
import { isWithin } from "../evaluate/members.js";
import type { Tree } from "../imports/tree.js";
import { isTest } from "../paths.js";
import type { Route } from "../types.js";

/** Web frameworks by the packages that bring them. The static pass reads those under `read`. */
interface Ecosystem {
  manifest: RegExp;
  /** The endings of its source files. */
  source: RegExp;
  read: Record<string, string>;
  unread: Record<string, string>;
}

const ECOSYSTEMS: readonly Ecosystem[] = [
  {
    manifest: /^package\.json$/,
    source: /\.[cm]?[jt]sx?$|\.(graphqls?|gql)$/,
    read: {
      Express: "express",
      Fastify: "fastify",
      Koa: "koa",
      Hono: "hono",
      NestJS: "@nestjs/core",
      "Next.js": "next",
      tRPC: "@trpc/server",
      GraphQL: "@apollo/server apollo-server apollo-server-express graphql-yoga mercurius type-graphql",
    },
    unread: {
      hapi: "@hapi/hapi hapi",
      restify: "restify",
      Sails: "sails",
      AdonisJS: "@adonisjs/core",
      Feathers: "@feathersjs/feathers",
      LoopBack: "@loopback/rest loopback",
      Elysia: "elysia",
      Nuxt: "nuxt",
      SvelteKit: "@sveltejs/kit",
      Remix: "@remix-run/node @react-router/node",
      Strapi: "@strapi/strapi",
      Egg: "egg",
      Polka: "polka",
      h3: "h3",
      Pothos: "@pothos/core",
      Nexus: "nexus",
      tsoa: "tsoa",
      "routing-controllers": "routing-controllers",
    },
  },
  {
    manifest: /^(requirements\.(txt|in)|pyproject\.toml|Pipfile|setup\.(py|cfg))$/,
    source: /\.(py|ya?ml|json)$/,
    read: {
      Flask: "flask",
      FastAPI: "fastapi",
      Django: "django",
      Connexion: "connexion",
      "Django Ninja": "django-ninja ninja.NinjaAPI",
      aiohttp: "aiohttp.web",
    },
    unread: {
      Tornado: "tornado.web",
      Sanic: "sanic",
      Falcon: "falcon",
      Bottle: "bottle",
      Pyramid: "pyramid",
      CherryPy: "cherrypy",
      Litestar: "litestar",
      Quart: "quart",
      Starlette: "starlette.routing.Route",
      Graphene: "graphene graphene-django",
      Strawberry: "strawberry-graphql",
      Ariadne: "ariadne",
      Chalice: "chalice",
    },
  },
  {
    manifest: /^go\.mod$/,
    source: /\.go$/,
    read: {
      Gin: "github.com/gin-gonic/gin",
      Echo: "github.com/labstack/echo",
      chi: "github.com/go-chi/chi",
      Fiber: "github.com/gofiber/fiber",
      "gorilla/mux": "github.com/gorilla/mux",
    },
    unread: {
      Beego: "github.com/beego/beego github.com/astaxie/beego",
      Iris: "github.com/kataras/iris",
      httprouter: "github.com/julienschmidt/httprouter",
      gqlgen: "github.com/99designs/gqlgen",
      Huma: "github.com/danielgtaylor/huma",
      Buffalo: "github.com/gobuffalo/buffalo",
      Revel: "github.com/revel/revel",
      Hertz: "github.com/cloudwego/hertz",
      "go-restful": "github.com/emicklei/go-restful",
    },
  },
  {
    manifest: /^(pom\.xml|build\.(gradle(\.kts)?|sbt))$/,
    source: /\.(java|xml)$/,
    read: {
      Spring: "spring-boot-starter-web spring-boot-starter-webmvc spring-boot-starter-webflux spring-webmvc",
      "JAX-RS": "jakarta.ws.rs.Path javax.ws.rs.Path",
      servlets: "jakarta.servlet.http.HttpServlet javax.servlet.http.HttpServlet",
    },
    unread: {
      Micronaut: "micronaut-http-server-netty",
      "Vert.x": "vertx-web",
      Javalin: "javalin io.javalin",
      Struts: "struts2-core",
      Ktor: "ktor-server-core ktor-server-netty",
      Spark: "com.sparkjava",
      Play: "PlayScala PlayJava",
      "Spring for GraphQL": "spring-boot-starter-graphql",
      Grails: "grails-core",
    },
  },
  {
    manifest: /^Gemfile$/,
    source: /\.rb$/,
    read: { Rails: "rails", Sinatra: "sinatra" },
    unread: { Grape: "grape", Hanami: "hanami", Roda: "roda", Padrino: "padrino", "GraphQL Ruby": "GraphQL.Schema" },
  },
  {
    manifest: /^composer\.json$/,
    source: /\.(php|ya?ml|xml)$/,
    read: { Laravel: "laravel/framework", Symfony: "symfony/framework-bundle" },
    unread: {
      Slim: "slim/slim",
      Lumen: "laravel/lumen-framework",
      CakePHP: "cakephp/cakephp",
      CodeIgniter: "codeigniter4/framework",
      Yii: "yiisoft/yii2",
      Lighthouse: "nuwave/lighthouse",
      Laminas: "laminas/laminas-mvc",
      "API Platform": "api-platform/core api-platform/symfony",
    },
  },
  {
    manifest: /\.[cf]sproj$/,
    source: /\.(cs|cshtml)$/,
    read: { "ASP.NET Core": "Microsoft.NET.Sdk.Web" },
    unread: {
      "ASP.NET MVC": "System.Web.Mvc",
      "ASP.NET Web API": "System.Web.Http",
      FastEndpoints: "FastEndpoints",
      ServiceStack: "ServiceStack",
      "Hot Chocolate": "HotChocolate.AspNetCore",
      Nancy: "Nancy",
      gRPC: "Grpc.AspNetCore",
    },
  },
  {
    manifest: /^Cargo\.toml$/,
    source: /\.rs$/,
    read: {},
    unread: { "Actix Web": "actix-web", axum: "axum", Rocket: "rocket", warp: "warp" },
  },
  { manifest: /^mix\.exs$/, source: /\.exs?$/, read: {}, unread: { Phoenix: "phoenix" } },
];

/** The names in a manifest, in lower case, without what only development or other packages need. */
function namesIn(tree: Tree, path: string): Set<string> {
  const listed = (key: string): string[] => Object.keys(valueAt(tree.json(path), [key]) ?? {});
  const text = path.endsWith(".json")
    ? [...listed("dependencies"), ...listed("require")].join(" ")
    : (tree.text(path) ?? "").replace(/^\s*(#|\/\/|description|keywords).*|.*\/\/ indirect/gm, "");
  return new Set(
    text
      .toLowerCase()
      .replace(/\/v\d+\b/g, "")
      .match(/[\w@][\w@./-]*/g),
  );
}

/** The first file that depends on each framework. */
function dependents(tree: Tree, { manifest, source, read, unread }: Ecosystem): Map<string, string> {
  const frameworks = Object.entries({ ...read, ...unread }).map(([name, list]) => [name, list.split(" ")] as const);
  const found = new Map<string, string>();
  const look = (path: string, has: (wanted: string) => boolean): void => {
    for (const [name, packages] of frameworks) if (!found.has(name) && packages.some(has)) found.set(name, path);
  };
  for (const path of tree.paths.filter((file) => manifest.test(posix.basename(file)) && !isTest(file))) {
    const names = namesIn(tree, path);
    look(path, (wanted) => names.has(wanted.toLowerCase()));
  }
  const importers = new Map<string, string>();
  for (const [path, { imports }] of tree.links)
    if (source.test(path) && tree.hasCode(path)) for (const name of imports) importers.set(name, path);
  for (const [name, path] of importers) look(path, (wanted) => isWithin(name, wanted));
  return found;
}

/** A notice for each web framework that the repository depends on and that gave no route. */
export function unservedFrameworks(tree: Tree, routes: readonly Route[]): string[] {
  return ECOSYSTEMS.flatMap((ecosystem) => {
    // One framework often lies under another, as Express does under NestJS.
    const served = routes.some(({ file }) => ecosystem.source.test(file));
    return [...dependents(tree, ecosystem)].flatMap(([name, path]) => {
      if (name in ecosystem.unread)
        return `Routes may be missing: ${path} depends on ${name}, whose routes are not read.`;
      return served ? [] : `Routes may be missing: ${path} depends on ${name}, but no route of it was found.`;
    });
  });
}
