// Drives `kb serve` in headless Chromium. KB is the binary; CHROMIUM, or else PATH, gives the browser.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

const form = (name) => readFileSync(new URL(`../../crash/tests/forms/${name}.log`, import.meta.url), "utf8");
const example = readFileSync(new URL("../../data/examples/crash.log", import.meta.url), "utf8");
const script = "<script>alert(1)</script>";
// A name loses anything in angle brackets, so the script goes where a frame keeps it.
const hostile = form("lld-thinlto-thread")
  .replace(" #8 ", ` #8 0x00007f0000001100 (/opt/<script src=app.js>+0x1100)\n #9 `)
  .replace("incompatible type!", script);
const issues = [
  { number: 1, title: "A using declaration crashes", state: "OPEN", body: example },
  { number: 2, title: `Gadget ${script}`, state: "OPEN", body: hostile },
];

let store, server, url, browser;

before(async () => {
  store = mkdtempSync(join(tmpdir(), "kb-browser-"));
  execFileSync(process.env.KB, ["--db", store, "import", "files", "-"], { input: JSON.stringify(issues) });
  server = spawn(process.env.KB, ["--db", store, "serve", "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
  url = String(await once(server.stdout, "data")).match(/http:\S+/)[0];
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

after(async () => {
  await browser?.close();
  server?.kill();
  rmSync(store, { recursive: true });
});

/** Runs `steps` on the front page, and fails on any dialog, console error or outside request. */
async function visit(options, steps) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on("dialog", (dialog) => faults.push("a dialog") && dialog.dismiss());
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  await page.goto(url);
  await steps(page);
  await page.close();
  assert.deepEqual(faults, []);
}

async function paste(page, log) {
  await page.getByLabel("Crash log").fill(log);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.locator(".verdict").waitFor();
}

for (const javaScriptEnabled of [true, false]) {
  test(`paste, verdict and comparison, by keyboard, with JavaScript ${javaScriptEnabled ? "on" : "off"}`, () =>
    visit({ javaScriptEnabled }, async (page) => {
      await paste(page, example);
      assert.equal(await page.locator(".verdict h1").textContent(), "known");
      const first = page.locator("article").first();
      assert.equal(await first.locator("h3").textContent(), issues[0].title);
      const shared = first.locator("tr.shared").first();
      assert.equal(await shared.isVisible(), false);
      await first.locator("summary").press("Enter");
      assert.match(await shared.innerText(), /Sema::BuildUsingShadowDecl\s+=\s+clang::Sema::BuildUsingShadowDecl/);
    }));
}

test("a script in a title, a message, a frame and a query stays text", () =>
  visit({}, async (page) => {
    await paste(page, hostile);
    const first = page.locator("article").first();
    await first.locator("summary").click();
    assert.equal(await first.locator("h3").textContent(), issues[1].title);
    assert.ok((await page.locator(".facts").first().innerText()).includes(script));
    assert.ok((await first.locator("table").innerText()).includes("<script src=app.js>"));
    assert.equal(await page.locator("script").count(), 1);

    await page.goto(`${url}/search?q=${encodeURIComponent(`">${script}`)}`);
    assert.equal(await page.getByLabel("Query").inputValue(), `">${script}`);
    assert.equal(await page.locator("script").count(), 1);
  }));

test("a dropped file with a new crash gives a report to copy", () =>
  visit({ permissions: ["clipboard-read", "clipboard-write"] }, async (page) => {
    const dataTransfer = await page.evaluateHandle((log) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([log], "crash.log"));
      return transfer;
    }, form("github-actions-timestamps"));
    await page.dispatchEvent("body", "drop", { dataTransfer });
    await page.getByRole("button", { name: "Copy the report" }).click();
    await page.getByRole("button", { name: "Copied" }).waitFor();
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /cost model disagreed/);
    assert.match(await page.getByRole("link", { name: /prefilled/ }).getAttribute("href"), /issues\/new\?title=/);
  }));

test("no page is wider than a phone", () =>
  visit({ viewport: { width: 360, height: 700 }, colorScheme: "dark" }, async (page) => {
    for (const path of ["/", "/example", "/search", "/search?q=clang", "/issues/1", "/overview"]) {
      await page.goto(url + path);
      await page.evaluate(() => document.querySelectorAll("details").forEach((details) => (details.open = true)));
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 360), path);
    }
  }));
