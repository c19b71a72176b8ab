import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MAX_GITHUB_ATTEMPTS, MAX_RATE_LIMIT_WAIT_MS, PullRequest } from "../../src/analysis/forge/github.js";
import { MAX_LINE_COMMENTS, postReview } from "../../src/analysis/forge/post-review.js";
import { takePullRequestTarget } from "../../src/analysis/forge/target.js";
import { startGitHub, TOKEN } from "../support/github.mjs";
import { folder } from "../support/harness.js";
import { report } from "../support/reports.js";
import { project } from "./tracking/support.js";

const LINES = Array.from({ length: 80 }, (_, index) => `step${index + 1}(input);`);
const hunk = (start, count) =>
  `@@ -${start},0 +${start},${count} @@\n${LINES.slice(start - 1, start - 1 + count)
    .map((line) => `+${line}\n`)
    .join("")}`;

async function pullRequest(patch = hunk(10, 10) + hunk(30, 5), env = {}) {
  const others = ["x", "y", "z"].map((filename) => ({ filename }));
  const github = await startGitHub([...others, { filename: "a.js", patch }]);
  onTestFinished(github.close);
  const waits = [];
  const target = await takePullRequestTarget({ ...github.env, ...env });
  const pull = new PullRequest(target, { wait: async (delayMs) => void waits.push(delayMs) });
  const { dir, audit } = project();
  const post = (claims, above = "", patches = []) => {
    const { findings, files } = audit({ "a.js": above + LINES.join("\n") }, claims);
    const fixes = patches.map((patch, index) => ({
      state: "changed",
      files: ["a.js"],
      patch,
      finding: findings[index],
    }));
    return postReview(pull, report({ findings, files }), dir, fixes);
  };
  return { github, waits, post };
}

test("one review has each finding on its line, or in the summary; later runs update it and repeat nothing", async () => {
  const { github, post, waits } = await pullRequest();
  const limits = [[403, { message: "secondary rate limit" }, { "retry-after": "3" }]];
  github.intercept = ({ method }) => method === "POST" && limits.pop();
  const outside = { evidence: "step50(", title: "Far away" };
  const claims = ["step11(", "step13(input); step14(", "step19(input); step20(", outside];
  expect(await post(claims)).toEqual({ commented: 3, alreadyCommented: 0, inSummary: 1 });
  expect(waits).toEqual([3000]);
  expect(github.comments).toMatchObject([{ line: 11 }, { start_line: 13, line: 14 }, { line: 19 }]);
  expect(github.reviews).toMatchObject([{ body: expect.stringContaining("HIGH: Far away") }]);

  github.requests.length = 0;
  await post(claims);
  expect(github.requests.filter(({ method }) => method !== "GET")).toEqual([]);

  // The checkout is a merge, in which the lines have moved.
  const later = [{ evidence: "step11(input);", cwe: 564, title: "Reworded" }, "step19(", "step31("];
  expect(await post(later, "first();\n\n")).toEqual({ commented: 1, alreadyCommented: 2, inSummary: 0 });
  expect(github.comments.map(({ line }) => line)).toEqual([11, 14, 19, 31]);
  expect(github.comments[0].body).toContain("Reworded");
  expect(github.comments[1].body).toContain("did not report this again");
  expect(github.reviews[0].body).not.toContain("Far away");
});

test("a small fix is a suggestion on the lines that it replaces, and one beyond the diff is not", async () => {
  const { github, post } = await pullRequest();
  const claims = ["step11(", "step19("];
  const small = "@@ -11,3 +11,3 @@\n step11(input);\n-step12(input);\n+@safe(```input```);\n step13(input);\n";
  const beyond = "@@ -19,2 +19,1 @@\n-step19(input);\n-step20(input);\n+both();\n";
  await post(
    claims,
    "",
    [small, beyond].map((text) => `+++ b/a.js\n${text}`),
  );
  await post(claims);
  expect(github.comments.map(({ line, body }) => [line, body.split("suggestion -->\n")[1]])).toEqual([
    [12, "````suggestion\n@safe(```input```);\n````"],
    [19, undefined],
  ]);
});

test("another person's copy of a comment hides nothing, and nobody is notified", async () => {
  const { github, post } = await pullRequest();
  const claims = [
    { evidence: "step11(", title: "@alice @acme/team #12", description: `GH-3 ${TOKEN}\n\`\`\`suggestion` },
  ];
  await post(claims);
  for (const each of [...github.comments, ...github.reviews]) {
    expect(each.body).not.toMatch(/@\w|(?<!&)#\d|GH-\d|```suggestion|loopback-token/);
    each.user = { login: "mallory", type: "User" };
  }
  expect(await post(claims)).toMatchObject({ commented: 1 });
});

test("a review that GitHub refuses is posted again with every finding in the summary", async () => {
  const { github, post } = await pullRequest();
  github.intercept = ({ body }) => body?.comments?.length > 0 && [422, { message: "Line could not be resolved" }];
  expect(await post(["step11("])).toMatchObject({ commented: 0, inSummary: 1 });
  expect(github.reviews[0].body).toContain("HIGH: A flaw");
});

test("very many long findings stay within GitHub's limits", async () => {
  const { github, post } = await pullRequest(hunk(1, 80));
  const claims = LINES.map((evidence) => ({ evidence, description: "*".repeat(70_000) }));
  expect(await post(claims)).toMatchObject({ commented: MAX_LINE_COMMENTS });
  expect(github.reviews[0].body).toMatch(/does not fit in a comment[^\n]*$/);
});

test.each([
  [/refused the token.*Set GITHUB_TOKEN/, { GITHUB_TOKEN: "another-token" }, () => undefined, 0],
  [/has no acme\/other#7.*GITHUB_REPOSITORY/, { GITHUB_REPOSITORY: "acme/other" }, () => undefined, 0],
  [/#7 is closed. Reopen/, {}, () => [200, { state: "closed", head: { sha: "" } }], 0],
  [/may not write.*pull-requests: write/, {}, ({ body }) => body && [403, { message: `No: ${TOKEN}` }], 0],
  [/rate limit.*3 min/, {}, () => [429, {}, { "retry-after": MAX_RATE_LIMIT_WAIT_MS / 1000 + 1 }], 0],
  [/Cannot reach 127.0.0.1/, {}, () => "drop", MAX_GITHUB_ATTEMPTS - 1],
  [/GitHub failed/, {}, ({ method }) => method === "POST" && [502, {}], 0],
  [/does not answer as GitHub/, {}, () => [200, "Welcome"], 0],
])("a failure says %s", async (cause, env, intercept, retries) => {
  const { github, post, waits } = await pullRequest(undefined, env);
  github.intercept = intercept;
  const { message } = await post(["step11("]).catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).not.toContain(TOKEN);
  expect(waits).toHaveLength(retries);
});

test("the pull request comes from the event, the token leaves the environment, and what is missing is named", async () => {
  const GITHUB_EVENT_PATH = join(folder({ "event.json": '{"pull_request":{"number":12}}' }), "event.json");
  const whole = { GITHUB_TOKEN: TOKEN, GITHUB_REPOSITORY: "acme/shop", GITHUB_EVENT_PATH };
  const env = { ...whole };
  expect(await takePullRequestTarget(env)).toMatchObject({ number: 12, token: TOKEN });
  expect(env).not.toHaveProperty("GITHUB_TOKEN");
  for (const [name, cure] of [["GITHUB_TOKEN"], ["GITHUB_REPOSITORY"], ["GITHUB_EVENT_PATH", "--pull"]])
    await expect(takePullRequestTarget({ ...whole, [name]: "" })).rejects.toThrow(cure ?? name);
});
