import { expect, test } from "vitest";
import { describeRoutes } from "../../src/source/context/route-words.js";
import { route } from "../support/reports.js";

const EVERYWHERE = ["logger", "json", "session"];
const guardedBy = (...guards) => route("GET", "/orders", { guards });

test("guards that all routes begin with are named once, and each route keeps its own", () => {
  const rows = describeRoutes([guardedBy(...EVERYWHERE, "login"), guardedBy(...EVERYWHERE)]);
  expect(rows).toEqual([
    "Every route below first passes: logger, json, session",
    expect.stringMatching(/; guards: login$/),
    expect.stringMatching(/; no further guard seen$/),
  ]);
});

test("guards that run in another order are not shared", () => {
  const rows = describeRoutes([guardedBy("login", ...EVERYWHERE), guardedBy(...EVERYWHERE, "login")]);
  expect(rows).toEqual([
    expect.stringContaining("guards: login, logger, json, session"),
    expect.stringContaining("guards: logger, json, session, login"),
  ]);
});
