import { readFile } from "node:fs/promises";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { packagePath } from "../contracts/package.js";
import { bearerOnly, type Roots, sameSiteOnly } from "./access.js";
import { apiOf } from "./api.js";
import { mount, openApiDocument } from "./endpoint.js";
import type { Metrics } from "./metrics.js";
import { refusal, responseTo } from "./refusal.js";
import type { Runs } from "./runs.js";

const PAGE_FILES: Record<string, [file: string, type: string]> = {
  "/": ["assets/page.html", "text/html"],
  "/report.css": ["assets/report.css", "text/css"],
  "/page.css": ["assets/page.css", "text/css"],
  "/icon.svg": ["assets/icon.svg", "image/svg+xml"],
  "/page.js": ["dist/page.js", "text/javascript"],
};

const SELF = ["'self'"];
const NONE = ["'none'"];

/** The page runs only its own script, and makes markup only through its one escaping policy. */
const pageHeaders = secureHeaders({
  strictTransportSecurity: false,
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: ["views"],
  },
});

export function buildApp(
  runs: Runs,
  metrics: Metrics,
  access: { token: string; hosts: ReadonlySet<string>; roots: Roots },
): Hono {
  const app = new Hono();
  const api = apiOf(runs, access.roots);
  app.onError(responseTo);
  app.notFound(({ req }) =>
    responseTo(refusal(404, `There is no ${req.method} ${req.path}. /openapi.json lists the API.`)),
  );
  app.use(async (context, next) => {
    await next();
    context.header("Cache-Control", "no-store");
    context.header("X-Content-Type-Options", "nosniff");
    metrics.count("http_requests", `status="${context.res.status}"`);
  });

  // A load balancer's probe may use any name, and learns nothing here.
  app.get("/healthz", (context) => context.json({ ok: true }));
  app.use(sameSiteOnly(access.hosts));
  app.get("/metrics", (context) =>
    context.body(metrics.text(runs.status()), 200, { "Content-Type": "text/plain; version=0.0.4; charset=utf-8" }),
  );
  for (const [path, [file, type]] of Object.entries(PAGE_FILES)) {
    app.get(path, pageHeaders, async (context) =>
      context.body(await readFile(packagePath(file), "utf8"), 200, { "Content-Type": `${type}; charset=utf-8` }),
    );
  }

  app.use("/api/*", bearerOnly(access.token));
  app.on("GET", ["/openapi.json", "/api/openapi.json"], (context) => context.json(openApiDocument(api)));
  mount(app, api);
  return app;
}
