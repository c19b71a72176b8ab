// A loopback stand-in for one pull request on GitHub. It refuses lines outside the diff, pages its lists and can
// rate-limit, as GitHub does.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const TOKEN = "loopback-token-0123456789";
const PAGE_SIZE = 2;
const BOT = { login: "github-actions[bot]", type: "Bot" };
const PULL = "/repos/acme/shop/pulls/7";

function hunkOf(files, path, line) {
  const patch = files.find(({ filename }) => filename === path)?.patch ?? "";
  const hunks = [...patch.matchAll(/^@@ -\S+ \+(\d+)(?:,(\d+))?/gm)];
  return hunks.findIndex(([, start, count = 1]) => line >= Number(start) && line < Number(start) + Number(count));
}

function isInDiff(files, { path, line, start_line }) {
  const hunk = hunkOf(files, path, line);
  return hunk >= 0 && (start_line === undefined || (start_line < line && hunkOf(files, path, start_line) === hunk));
}

function page(list, url) {
  const number = Number(url.searchParams.get("page") ?? 1);
  const link = `<${url.pathname}?page=${number + 1}>; rel="next"`;
  return [
    200,
    list.slice((number - 1) * PAGE_SIZE, number * PAGE_SIZE),
    list.length > number * PAGE_SIZE ? { link } : {},
  ];
}

function answer(github, method, url, body) {
  const { files, reviews, comments, state } = github;
  const route = `${method} ${url.pathname}`;
  const id = Number(url.pathname.split("/").at(-1));
  if (route === "GET /user") return [403, { message: "Resource not accessible by integration" }];
  if (route === `GET ${PULL}`) return [200, { state, head: { sha: "a".repeat(40) } }];
  for (const [name, list] of Object.entries({ files, reviews, comments }))
    if (route === `GET ${PULL}/${name}`) return page(list, url);
  const texts = [body?.body, ...(body?.comments ?? []).map((comment) => comment.body)];
  if (body && texts.some((text) => !text || text.length > 65_536)) return [422, { message: "Body is invalid" }];
  if (route === `POST ${PULL}/reviews`) {
    if (!body.comments.every((comment) => isInDiff(files, comment)))
      return [422, { message: "Line could not be resolved" }];
    for (const comment of body.comments) comments.push({ id: comments.length + 1, user: BOT, ...comment });
    reviews.push({ id: reviews.length + 1, user: BOT, body: body.body });
    return [200, reviews.at(-1)];
  }
  const lists = { [`PUT ${PULL}/reviews/${id}`]: reviews, [`PATCH /repos/acme/shop/pulls/comments/${id}`]: comments };
  const post = lists[route]?.find((each) => each.id === id);
  return post ? [200, Object.assign(post, body)] : [404, { message: "Not Found" }];
}

/** `intercept(request)` may give `[status, body, headers]` in place of the usual answer, or "drop". */
export async function startGitHub(files) {
  const github = { files, state: "open", reviews: [], comments: [], requests: [], intercept: () => undefined };
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const url = new URL(request.url, "http://127.0.0.1");
    const body = method === "GET" ? undefined : await json(request);
    const seen = { method, url, headers, body };
    github.requests.push(seen);
    const refused = !headers.authorization?.endsWith(` ${TOKEN}`) && [401, { message: "Bad credentials" }];
    const reply = refused || github.intercept(seen) || answer(github, method, url, body);
    if (reply === "drop") return request.socket.destroy();
    seen.status = reply[0];
    response.writeHead(reply[0], { "content-type": "application/json", ...reply[2] }).end(JSON.stringify(reply[1]));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  github.env = {
    GITHUB_API_URL: `http://127.0.0.1:${server.address().port}`,
    GITHUB_TOKEN: TOKEN,
    GITHUB_REPOSITORY: "acme/shop",
    GITHUB_REF: "refs/pull/7/merge",
  };
  github.close = () => {
    server.close();
    server.closeAllConnections();
  };
  return github;
}
