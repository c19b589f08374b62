// Runs the Action's script as a runner would, against a loopback GitHub. KB is the binary.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const [example, other] = [read("data/examples/crash.log"), read("crash/tests/forms/lld-thinlto-thread.log")];
const scratch = mkdtempSync(join(tmpdir(), "kb-action-"));
const bot = { login: "github-actions[bot]" };
const issue = (number, title, body) => ({ number, title, body, state: "open", comments: 0, html_url: `https://github.com/acme/cc/issues/${number}` });

// Stands in for rustup's installer, and for the rustup and the cargo that it brings.
const installer = `#!/bin/sh
PATH=/usr/bin:/bin
case $0 in
  */rustup-init) mkdir -p "$CARGO_HOME/bin" && cp "$0" "$CARGO_HOME/bin/rustup" && cp "$0" "$CARGO_HOME/bin/cargo" ;;
  */cargo) test -z "$INPUT_TOKEN" && test -f "$5/Cargo.lock" && mkdir -p "$7/bin" && ln -s '${process.env.KB}' "$7/bin/kb" ;;
esac
`;

const github = { issues: [], comments: [], writes: [], searchStatus: 200 };
const server = createServer(async (request, response) => {
  const url = new URL(request.url, "http://localhost");
  if (url.pathname.endsWith("-unknown-linux-gnu/rustup-init")) return response.end(installer);
  if (request.headers.authorization !== "Bearer t0ken") return response.writeHead(403).end("{}");
  if (url.pathname === "/search/issues") {
    return response.writeHead(github.searchStatus).end(JSON.stringify({ total_count: github.issues.length, items: github.issues }));
  }
  const page = Number(url.searchParams.get("page"));
  if (request.method === "GET") return response.end(JSON.stringify(github.comments.slice((page - 1) * 100, page * 100)));
  const { body } = await json(request);
  github.writes.push(`${request.method} ${url.pathname}`);
  if (request.method === "POST") github.comments.push({ id: 7000, user: bot });
  github.comments.at(-1).body = body;
  response.end("{}");
}).listen(0, "127.0.0.1");
await once(server, "listening");
after(() => server.close() && rmSync(scratch, { recursive: true }));

function act(inputs) {
  const env = {
    PATH: dirname(process.env.KB), KB_DB: "db", GITHUB_EVENT_PATH: "event.json", GITHUB_STEP_SUMMARY: "summary.md",
    GITHUB_API_URL: `http://127.0.0.1:${server.address().port}`, GITHUB_REPOSITORY: "acme/cc",
    INPUT_TOKEN: "t0ken", INPUT_AUTHOR: bot.login, "INPUT_LEAST-SCORE": "0.7", INPUT_BASELINE: "crashes.toml", ...inputs,
  };
  const script = new URL("../../action/main.mjs", import.meta.url).pathname;
  return new Promise((resolve) =>
    execFile(process.execPath, [script], { cwd: scratch, env }, (error, out, err) => resolve({ code: error?.code ?? 0, log: out + err })));
}

async function filed(body, inputs = {}) {
  const own = issue(9, "$(touch pwned)", `\`touch pwned\`\n::error::x\n${body}`);
  writeFileSync(join(scratch, "event.json"), JSON.stringify({ issue: own }));
  github.issues = [issue(1, "`` @everyone\n[x](http://example.com) ##[error]", example), own];
  const { code, log } = await act({ INPUT_MODE: "comment", ...inputs });
  assert.ok(!existsSync(join(scratch, "pwned")) && !log.includes("t0ken") && !log.includes("::error::x"), log);
  return { code, log, writes: github.writes.splice(0) };
}

test("a comment is posted only for a likely duplicate, once, and is updated after that", async () => {
  const pasted = { id: 1, user: { login: "mallory" }, body: "<!-- kb: likely duplicates -->" };
  github.comments = Array(130).fill(pasted);
  assert.deepEqual((await filed("A question.")).writes, []);
  // The search finds the issue itself, which is no duplicate.
  assert.deepEqual((await filed(other)).writes, []);

  assert.deepEqual((await filed(example)).writes, ["POST /repos/acme/cc/issues/9/comments"]);
  const { body } = github.comments.at(-1);
  assert.match(body, /^- #1 \(open, chance 0\.9\d\) `'' @\u200beveryone \[x\]\(http:\/\/example.com\) ##\[error\]`$/m);
  assert.doesNotMatch(body, /#9|@\w/);
  assert.deepEqual((await filed(example)).writes, []);

  github.searchStatus = 403;
  assert.deepEqual((await filed(example)).writes, []);
  github.searchStatus = 200;
  assert.deepEqual((await filed(other)).writes, ["PATCH /repos/acme/cc/issues/comments/7000"]);
  assert.match(github.comments.at(-1).body, /no longer/);
});

test("a token without the permission fails the step, and says what is missing", async () => {
  const { code, log } = await filed(example, { INPUT_TOKEN: "weak" });
  assert.equal(code, 2);
  assert.match(log, /::error::.*issues: write/);
});

test("the gate passes, fails and errs as kb does, and writes the summary", async () => {
  const gate = async (logs) => {
    writeFileSync(join(scratch, "summary.md"), "");
    const { code } = await act({ INPUT_MODE: "gate", INPUT_LOGS: logs });
    return [code, readFileSync(join(scratch, "summary.md"), "utf8").split("\n")[0]];
  };
  mkdirSync(join(scratch, "my logs"));
  writeFileSync(join(scratch, "my logs/a.log"), example);
  writeFileSync(join(scratch, "-b.log"), other);
  assert.deepEqual(await gate("my logs"), [2, "### kb could not run the gate"]);
  execFileSync(process.env.KB, ["cluster", "--write-baseline", "crashes.toml", "my logs"], { cwd: scratch });
  assert.deepEqual(await gate("my logs\n"), [0, "### Passed: 0 new, 1 still there, 0 gone"]);
  assert.deepEqual(await gate("my logs\n-b.log"), [1, "### Failed: 1 new, 1 still there, 0 gone"]);
  assert.equal((await gate("missing"))[0], 2);
  assert.equal((await gate(""))[0], 2);
});

test("a container with no Node, Rust or kb on its path gets kb built, without the token", async () => {
  assert.match(read("action.yml"), /using: node24\n\s+main: action\/main.mjs/);
  writeFileSync(join(scratch, "clean.log"), "all is well");
  writeFileSync(join(scratch, "none.toml"), "kb_baseline = 1\n");
  const runner = { PATH: "/nowhere", RUNNER_TEMP: scratch, GITHUB_PATH: "path.txt", RUSTUP_UPDATE_ROOT: `http://127.0.0.1:${server.address().port}` };
  const { code, log } = await act({ ...runner, INPUT_MODE: "gate", INPUT_LOGS: "clean.log", INPUT_BASELINE: "none.toml" });
  assert.deepEqual([code, readFileSync(join(scratch, "path.txt"), "utf8")], [0, `${join(scratch, "kb/bin")}\n`], log);
});
