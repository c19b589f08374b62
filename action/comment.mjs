// Names a new issue's likely duplicates in one comment, which later runs keep up to date.

import { readFileSync } from "node:fs";
import { kb } from "./kb.mjs";

const MARKER = "<!-- kb: likely duplicates -->";
const MOST_NAMED = 3;
const PER_PAGE = 100;
// GitHub locks an issue at 2,500 comments.
const MOST_PAGES = 25;

export async function comment(env) {
  const { issue } = JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, "utf8"));
  const leastScore = Number(env["INPUT_LEAST-SCORE"]);
  if (!Number.isInteger(issue?.number) || issue.pull_request) throw new Error("`comment` needs an `issues` event");
  if (!(leastScore > 0 && leastScore <= 1)) throw new Error("`least-score` must be above 0 and at most 1");

  const crashes = match(issue, env);
  const isStrong = (crash, found, place) => found.score >= leastScore || (crash.verdict === "known" && place === 0);
  const likely = crashes
    .filter((crash) => ["known", "related"].includes(crash.verdict))
    .flatMap((crash) => crash.matches.filter((found, place) => isStrong(crash, found, place)))
    .sort((a, b) => b.score - a.score)
    .filter((found, place, all) => all.findIndex((other) => other.id === found.id) === place)
    .slice(0, MOST_NAMED);

  const github = client(env);
  const earlier = await ownComment(github, issue.number, env.INPUT_AUTHOR);
  const isComplete = crashes.every((crash) => crash.coverage === "tracker");
  const body = text(likely);
  // A search that failed is no reason to take anything back.
  if (earlier ? earlier.body === body || !isComplete : likely.length === 0) {
    console.log(`no comment was ${earlier ? "changed" : "posted"}`);
  } else if (earlier) {
    await github("PATCH", `issues/comments/${Number(earlier.id)}`, { body });
    console.log("updated the comment");
  } else {
    await github("POST", `issues/${issue.number}/comments`, { body });
    console.log("posted a comment");
  }
  return 0;
}

// The issue's crashes, matched against the other issues of its repository.
function match(issue, env) {
  const words = ["match", "--json", "--online", "--api-url", env.GITHUB_API_URL, "--repo", env.GITHUB_REPOSITORY];
  const input = `${issue.body ?? ""}\n`.replaceAll(/[\0-\x06\x0e-\x1a]/g, " ");
  // kb picks the variable by the API's host, and the token is that host's.
  const tokens = { GH_TOKEN: env.INPUT_TOKEN, GH_ENTERPRISE_TOKEN: env.INPUT_TOKEN };
  const { status, stdout } = kb([...words, "--without", issue.html_url, "-"], { input, env: tokens });
  if (status > 1) throw new Error("kb failed on the issue's text");
  return JSON.parse(stdout).crashes;
}

function client({ GITHUB_API_URL, GITHUB_REPOSITORY, INPUT_TOKEN }) {
  const headers = { accept: "application/vnd.github+json", authorization: `Bearer ${INPUT_TOKEN}`, "user-agent": "kb" };
  return async (method, path, content) => {
    const request = { method, headers, body: content && JSON.stringify(content), redirect: "manual", signal: AbortSignal.timeout(60_000) };
    // The cause of a failed request may quote its headers.
    const response = await fetch(`${GITHUB_API_URL}/repos/${GITHUB_REPOSITORY}/${path}`, request).catch(() => undefined);
    if (!response) throw new Error("GitHub cannot be reached");
    const remedy = [403, 404].includes(response.status) ? "; the job needs the permission `issues: write`" : "";
    if (!response.ok) throw new Error(`GitHub answered ${method} ${path} with HTTP ${response.status}${remedy}`);
    return response.json();
  };
}

// Anyone can paste the marker, so the author counts too.
async function ownComment(github, number, author) {
  for (let page = 1; page <= MOST_PAGES; page++) {
    const comments = await github("GET", `issues/${number}/comments?per_page=${PER_PAGE}&page=${page}`);
    const own = comments.find((one) => one.user?.login === author && one.body?.startsWith(MARKER));
    if (own || comments.length < PER_PAGE) return own;
  }
}

function text(likely) {
  if (likely.length === 0) return `${MARKER}\nThis issue's crash no longer looks like another issue's.\n`;
  const rows = likely.map((found) => {
    const number = Number(found.id.split("#").at(-1));
    const reasons = found.evidence.agrees.map(code).join(", ");
    return `- #${number} (${found.state}, chance ${found.score.toFixed(2)}) ${code(found.title)}\n  ${reasons}\n`;
  });
  return `${MARKER}\nThis crash may have been reported before:\n\n${rows.join("")}\nOnly the logs were compared, and different bugs can crash alike.\n`;
}

// A code span is the one place where GitHub links and mentions nothing. With no backtick, the text cannot leave it.
function code(text) {
  const plain = text.replaceAll("`", "'").replaceAll(/[\s\p{Cc}\p{Cf}]+/gu, " ").replaceAll("@", "@\u200b").trim();
  return plain ? `\`${[...plain].slice(0, 300).join("")}\`` : "";
}
