// Runs the scripts of the release and snapshot workflows. KB is the binary.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";
import { promisify } from "node:util";

const repository = new URL("../../", import.meta.url).pathname;
const scratch = mkdtempSync(join(tmpdir(), "kb-packaging-"));
const run = (program, words, env) => promisify(execFile)(program, words, { cwd: scratch, env: { PATH: process.env.PATH, ...env } });
after(() => rmSync(scratch, { recursive: true }));

test("a package, unpacked over a prefix, answers with no store", async () => {
  const { stdout: archive } = await run(`${repository}packaging/package.sh`, [process.env.KB, "x86_64-linux", "packages"]);
  await run("sh", ["-c", 'mkdir prefix && tar -xzf "$0" -C prefix --strip-components 1', archive.trim()]);
  for (const file of ["man/man1/kb-match.1", "bash-completion/completions/kb", "zsh/site-functions/_kb"]) {
    assert.ok(existsSync(join(scratch, "prefix/share", file)), file);
  }
  const { stdout } = await run("prefix/bin/kb", ["match", "prefix/share/doc/kb/examples/crash.log"], { HOME: scratch });
  assert.match(stdout, /known {2}very likely/);
});

test("a snapshot is written when the quota runs out, and the next run resumes", async () => {
  const body = readFileSync(`${repository}data/examples/crash.log`, "utf8");
  const issue = (number) => ({ id: `n${number}`, number, title: "Crash", body, state: "OPEN", updatedAt: "2024-01-01T00:00:00Z" });
  const asked = [];
  let remaining = 0;
  const server = createServer(async (request, response) => {
    const { variables } = await json(request);
    asked.push(variables.ids ?? variables.after ?? "start");
    const page = { pageInfo: { hasNextPage: !variables.after, endCursor: "second" }, nodes: [issue(variables.after ? 1 : 2)] };
    const nodes = variables.ids?.map((id) => ({ ...issue(Number(id.slice(1))), comments: { nodes: [] } }));
    const rateLimit = { remaining, resetAt: new Date(Date.now() + 3_600_000) };
    response.end(JSON.stringify({ data: nodes ? { rateLimit, nodes } : { rateLimit, repository: { issues: page } } }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  after(() => server.close());
  const env = { PATH: `${dirname(process.env.KB)}:${process.env.PATH}`, KB_DB: "store", GH_ENTERPRISE_TOKEN: "t", API_URL: `http://127.0.0.1:${server.address().port}` };
  const snapshot = (more) => run(`${repository}packaging/snapshot.sh`, ["llvm/llvm-project", "crashes.zst"], { ...env, ...more });
  const load = async () => (await run(process.env.KB, ["import", "files", "crashes.zst"], { KB_DB: "loaded" })).stdout;

  assert.match((await snapshot({ IMPORT_TIME: "8" })).stderr, /the next run goes on/);
  assert.match(await load(), /^1 new/);
  remaining = 1000;
  const commit = 'git -c user.name=a -c user.email=a@example.org commit --allow-empty -m "Fixes #1"';
  await run("sh", ["-c", `git init -b main clone && cd clone && ${commit} && git tag llvmorg-19.1.0`]);
  await snapshot({ CLONE: "clone" });
  assert.match(await load(), /^1 new/);
  assert.match((await run(process.env.KB, ["show", "1"], { KB_DB: "loaded" })).stdout, /fixed +in 19\.1\.0/);
  assert.deepEqual(asked, ["start", "second", ["n2", "n1"]]);
});
