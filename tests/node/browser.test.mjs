// Drives `kb serve` in headless Chromium. KB is the binary; CHROMIUM, or else PATH, gives the browser.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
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
// A crash that looks like no other.
const crash = (n, check = `width${n} > 0`) =>
  `opt: Gadget${n}.cpp:9: void llvm::Gadget${n}::fold(): Assertion \`${check}' failed.\nStack dump:\n0.\tProgram arguments: opt -O2\n` +
  `1.\tRunning pass "gadget${n % 3}" on function "f"\n` +
  ["fold", "visit", "walk", "sweep"].map((name, at) => ` #${at} 0x0000${n}0${at}00 llvm::Gadget${n}::${name}${n}() (/bin/opt+0x${n}0${at}00)\n`).join("");
const numbers = (first, count) => Array.from({ length: count }, (_, at) => first + at);
const reproducer = "```c\nint main() { return 1 / 0; }\n```\n`clang -O2 -c a.c`\n";
const issues = [
  { number: 1, title: "A using declaration crashes", state: "OPEN", body: example },
  { number: 2, title: `Gadget ${script}`, state: "OPEN", body: hostile },
  { number: 3, title: "Closed", state: "CLOSED", createdAt: "2026-01-01T00:00:00Z", body: "", comments: ["Duplicate of #777"] },
  { number: 4, title: "Many crashes", state: "OPEN", body: numbers(500, 103).map((n) => crash(n)).join("\n") },
  { number: 5, title: "First", state: "OPEN", createdAt: "2025-01-01T00:00:00Z", body: reproducer + crash(5), comments: [crash(5)] },
  { number: 6, title: "Second", state: "OPEN", createdAt: "2025-06-01T00:00:00Z", body: crash(5) },
  { number: 7, title: "IR", body: "See #59.\n  call void @f(i32 1) #59\ndefine void @g() #59 {\nattributes #59 = { nounwind }" },
  // One check is the start of another, and one is too long to be stored whole.
  ...numbers(10, 30).map((number) => {
    const check = ["isLegal(Type)", "isLegal(Type) && isSized(Type)", `${"hasRatherLongCondition && ".repeat(30)}done`][number % 3];
    return { number, title: `Sprocket ${number}`, state: "OPEN", body: crash(number, check) };
  }),
];

const servers = [];
let folder, url, emptyUrl, browser;

async function serve(store) {
  const server = spawn(process.env.KB, ["--db", store, "serve", "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "inherit"] });
  servers.push(server);
  return String(await once(server.stdout, "data")).match(/http:\S+/)[0];
}

before(async () => {
  folder = mkdtempSync(join(tmpdir(), "kb-browser-"));
  execFileSync(process.env.KB, ["--db", join(folder, "db"), "import", "files", "--repo", "llvm/llvm-project", "-"], { input: JSON.stringify(issues), stdio: "pipe" });
  [url, emptyUrl] = [await serve(join(folder, "db")), await serve(join(folder, "empty"))];
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

after(async () => {
  await browser?.close();
  servers.forEach((server) => server.kill());
  rmSync(folder, { recursive: true });
});

/** Runs `steps` on the front page, and fails on any dialog, console error or outside request. */
async function visit({ isRefused, ...options }, steps) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on("dialog", (dialog) => faults.push("a dialog") && dialog.dismiss());
  const isExpected = (text) => isRefused && /status of 4\d\d/.test(text);
  page.on("console", (message) => message.type() === "error" && !isExpected(message.text()) && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => [url, emptyUrl].some((own) => request.url().startsWith(own)) || faults.push(request.url()));
  await page.goto(url);
  await steps(page);
  await page.close();
  assert.deepEqual(faults, []);
}

const loading = (page, act) => Promise.all([page.waitForEvent("load"), act()]);
const submit = (page) => loading(page, () => page.getByRole("button", { name: "Match", exact: true }).click());
const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
const firstMatch = (page) => page.locator("article h3").first().textContent();

async function paste(page, log) {
  await page.getByLabel("Crash log").fill(log);
  await page.keyboard.press("Tab");
  await loading(page, () => page.keyboard.press("Enter"));
}

async function drop(page, logs) {
  const dataTransfer = await page.evaluateHandle((logs) => {
    const transfer = new DataTransfer();
    logs.forEach((log) => transfer.items.add(new File([log], "crash.log")));
    return transfer;
  }, logs);
  await loading(page, () => page.dispatchEvent("body", "drop", { dataTransfer }));
}

async function search(page, query) {
  await page.getByLabel("Query").fill(query);
  await loading(page, () => page.keyboard.press("Enter"));
}

for (const javaScriptEnabled of [true, false]) {
  test(`paste, verdict and comparison, by keyboard, with JavaScript ${javaScriptEnabled ? "on" : "off"}`, () =>
    visit({ javaScriptEnabled }, async (page) => {
      await paste(page, example);
      assert.equal(await page.locator(".verdict h1").textContent(), "A known bug");
      const first = page.locator("article").first();
      assert.equal(await first.locator("h3").textContent(), issues[0].title);
      const shared = first.locator("tr.shared").first();
      assert.equal(await shared.isVisible(), false);
      await first.locator("summary").press("Enter");
      assert.match(await shared.innerText(), /Sema::BuildUsingShadowDecl\s+=\s+clang::Sema::BuildUsingShadowDecl/);
      assert.match(await page.getByLabel("Comment").inputValue(), /^I see this crash too/);
    }));

  const mode = `with JavaScript ${javaScriptEnabled ? "on" : "off"}`;
  test(`Back gives the result again, and never an earlier file's, ${mode}`, () =>
    visit({ javaScriptEnabled }, async (page) => {
      await page.getByLabel("or files").setInputFiles(file("a.log", example));
      await submit(page);
      await loading(page, () => page.locator("article h3 a").first().click());
      await page.goBack();
      assert.equal(await firstMatch(page), issues[0].title);
      await page.goBack();
      await paste(page, crash(10));
      assert.deepEqual([await page.locator(".verdict").count(), await firstMatch(page)], [1, "Sprocket 10"]);
    }));

  test(`Back gives the pasted text again, ${mode}`, () =>
    visit({ javaScriptEnabled }, async (page) => {
      await paste(page, crash(10));
      await page.goBack();
      assert.equal(await page.getByLabel("Crash log").inputValue(), crash(10));
      await page.getByLabel("Crash log").fill(crash(11));
      await loading(page, () => page.getByRole("link", { name: "Overview" }).click());
      await page.goBack();
      assert.equal(await page.getByLabel("Crash log").inputValue(), crash(11));
    }));

  test(`a space typed after files were picked leaves them picked, ${mode}`, () =>
    visit({ javaScriptEnabled }, async (page) => {
      await page.getByLabel("or files").setInputFiles([file("a.log", crash(10)), file("b.log", crash(10).repeat(3))]);
      await page.getByLabel("Crash log").press("Space");
      await submit(page);
      assert.match(await page.locator(".verdict").innerText(), /a\.log, b\.log \(4 times\)/);
    }));

  test(`text typed after a file was picked comes first, ${mode}`, () =>
    visit({ javaScriptEnabled }, async (page) => {
      await page.getByLabel("or files").setInputFiles(file("a.log", example));
      await paste(page, crash(10));
      assert.deepEqual([await page.locator(".verdict").count(), await firstMatch(page)], [javaScriptEnabled ? 1 : 2, "Sprocket 10"]);
    }));

  test(`refused text stays in the box, under the cause, ${mode}`, () =>
    visit({ javaScriptEnabled, isRefused: true }, async (page) => {
      for (const [text, cause] of [["LLVM ERROR: no\n".repeat(201), /200 crashes/], ["\nall </textarea> is well", /no compiler crash/]]) {
        await paste(page, text);
        assert.match(await page.getByRole("alert").innerText(), cause);
        assert.equal(await page.getByLabel("Crash log").inputValue(), text);
      }
    }));

  test(`the search box always holds the query whose results are shown, ${mode}`, () =>
    visit({ javaScriptEnabled, isRefused: true }, async (page) => {
      await page.goto(`${url}/search`);
      await search(page, "sprocket");
      await search(page, "is:nothing sprocket");
      assert.match(await page.locator("form + [role=alert]").innerText(), /is:open/);
      assert.equal(await page.getByLabel("Query").inputValue(), "is:nothing sprocket");
      await page.goBack();
      assert.equal(await page.getByLabel("Query").inputValue(), "sprocket");
    }));
}

test("what is too large to send is refused before it is lost", () =>
  visit({}, async (page) => {
    await page.getByLabel("or files").setInputFiles(file("a.log", "x".repeat(9 << 20)));
    await page.getByRole("button", { name: "Match", exact: true }).click();
    assert.match(await page.getByRole("alert").innerText(), /8 MiB/);
    assert.equal(new URL(page.url()).pathname, "/");
  }));

test("pasted text outlives a file that is refused", () =>
  visit({ isRefused: true }, async (page) => {
    const pick = (text) => page.getByLabel("or files").setInputFiles(file("a.log", text));
    const tooLarge = () => pick("x".repeat(9 << 20)).then(() => page.getByRole("button", { name: "Match", exact: true }).click());
    await page.getByLabel("Crash log").fill(crash(10));
    for (const [send, cause] of [[() => pick("all is well").then(() => submit(page)), /no compiler crash/], [() => drop(page, ["LLVM ERROR: no\n".repeat(201)]), /200 crashes/], [tooLarge, /8 MiB/]]) {
      await send();
      assert.match(await page.getByRole("alert").innerText(), cause);
      assert.equal(await page.getByLabel("Crash log").inputValue(), crash(10));
    }
  }));

test("a dropped folder gives its logs, or says that it has none", () =>
  visit({}, async (page) => {
    for (const name of ["empty", "logs/deep"]) mkdirSync(join(folder, name), { recursive: true });
    for (const name of ["a.log", "deep/a.log", ".hidden"]) writeFileSync(join(folder, "logs", name), crash(10));
    const session = await page.context().newCDPSession(page);
    const dropFolder = async (name) => {
      const data = { items: [], files: [join(folder, name)], dragOperationsMask: 1 };
      for (const type of ["dragEnter", "dragOver", "drop"]) await session.send("Input.dispatchDragEvent", { type, x: 200, y: 300, data });
    };
    await dropFolder("empty");
    assert.match(await page.getByRole("alert").innerText(), /no files/);
    await loading(page, () => dropFolder("logs"));
    assert.match(await page.locator(".verdict").innerText(), /In logs\/a\.log, logs\/deep\/a\.log \(2 times\)/);
  }));

test("a result explains its score, compares unnamed frames, and gives the fix line and the kb try command", () =>
  visit({ permissions: ["clipboard-read", "clipboard-write"] }, async (page) => {
    await paste(page, example.replaceAll(/ clang::Parser::ParseCXXClassMember.*/g, ""));
    await page.getByText("Compare the stacks").first().click();
    const rows = page.locator("article").first().locator("tbody tr");
    assert.ok((await rows.filter({ hasText: "(libclang-cpp" }).count()) > 0);
    assert.equal(await rows.count(), await page.locator("article").first().locator("tr.shared").count());
    assert.match(await page.locator("main").innerText(), /chance, from 0 to 1[^]*\nfixed\n[^]*Not shown.* \d+ outer frames on the left/);
    assert.match(await page.getByLabel("Command").inputValue(), /^kb try -- \S*clang/);
    for (const name of ["Copy the command", "Copy the comment"]) {
      await page.getByRole("button", { name }).click();
      await page.getByRole("button", { name }).waitFor({ state: "hidden" });
    }
    assert.deepEqual(await page.locator("button[data-copy]").allTextContents(), ["Copy the command", "Copied"]);
  }));

test("every filter is a click away from the results", () =>
  visit({ isRefused: true }, async (page) => {
    await page.goto(`${url}/search?q=assignee:ann`);
    const filters = (await page.getByRole("alert").innerText()).match(/it knows ([\w: ]+)/)[1].trim().split(" ");
    await search(page, "sprocket");
    await page.getByText("What you can ask for").click();
    const listed = await page.locator(".examples").innerText();
    assert.deepEqual([filters.length > 10, filters.filter((name) => !listed.includes(name))], [true, []]);
  }));

test("an attribute group in IR is no issue, and the overview's counts add up", () =>
  visit({}, async (page) => {
    await page.goto(`${url}/issues/7`);
    assert.equal(await page.locator("pre a").count(), 1);
    await page.goto(`${url}/overview`);
    const [all, ...parts] = (await page.locator(".figures dd").allTextContents()).map(Number);
    assert.deepEqual([all, parts.reduce((sum, part) => sum + part)], [issues.length, issues.length]);
  }));

test("several files are grouped, and several crashes are summed up at the top", () =>
  visit({}, async (page) => {
    await drop(page, [crash(10), example, "all is well", example]);
    assert.match(await page.locator("h1").textContent(), /^2 different crashes/);
    assert.match(await page.locator(".summary li").first().innerText(), /copy 2.*copy 4/);
    assert.match(await page.locator(".cause").first().innerText(), /copy 3.*no compiler crash/);
    await paste(page, [crash(10), example, crash(99)].join("\n"));
    assert.match(await page.locator("h1").textContent(), /^3 different crashes/);
    assert.equal(await page.locator(".summary li").count(), 3);
  }));

test("an empty store is said above the verdict, which does not advise filing", () =>
  visit({}, async (page) => {
    await page.goto(emptyUrl);
    await paste(page, crash(99).replace("gadget0", "gvn"));
    assert.match(await page.locator(".warning:has(+ .crash)").innerText(), /starter set/);
    assert.ok(await page.getByRole("link", { name: /Search the tracker/ }).isVisible());
    assert.equal(await page.getByRole("link", { name: /prefilled/ }).count(), 0);
  }));

test("each bar leads to a search with its count", () =>
  visit({}, async (page) => {
    await page.goto(`${url}/overview`);
    const bars = await page.locator(".chart a").evaluateAll((links) => links.map((link) => [link.href, link.querySelector(".count").textContent]));
    assert.ok(bars.some(([link]) => link.includes("hasRatherLong")));
    for (const [link, count] of bars) {
      await page.goto(link);
      assert.match(await page.locator("#total").innerText(), new RegExp(`^${count} issues?$`), link);
    }
  }));

test("no id, address or page number is a dead end", () =>
  visit({ isRefused: true }, async (page) => {
    const tracker = "https://github.com/llvm/llvm-project/issues";
    for (const query of ["#3", "llvm/llvm-project#3", `${tracker}/3`]) {
      await page.goto(`${url}/search`);
      await search(page, query);
      assert.equal(await page.locator("h1").textContent(), "Closed");
    }
    assert.equal(await page.locator(".facts").getByRole("link", { name: /#777/ }).getAttribute("href"), `${tracker}/777`);
    for (const path of ["/issues/llvm/llvm-project/778", "/search?q=llvm/llvm-project%23778"]) {
      await page.goto(url + path);
      assert.ok(await page.getByRole("link", { name: `${tracker}/778` }).isVisible(), path);
    }
    await page.goto(`${url}/search?q=sprocket&page=99999999999999999999999`);
    assert.deepEqual([await page.locator(".paging span").textContent(), await page.locator("article").count()], ["Page 2 of 2", 10]);
  }));

test("an issue shows its sightings and its reproducer, and says how many crashes it leaves out", () =>
  visit({}, async (page) => {
    await page.goto(`${url}/issues/5`);
    assert.match(await page.locator("main").innerText(), /Seen in the report.*in comment 1[^]*clang .*-O2[^]*return 1 \/ 0/);
    await page.goto(`${url}/issues/4`);
    assert.match(await page.locator("main").innerText(), /103 different crashes[^]*3 more are left out/);
  }));

test("the inbox pairs a new issue with its original", () =>
  visit({ isRefused: true }, async (page) => {
    await loading(page, () => page.getByRole("link", { name: "Duplicates" }).click());
    assert.deepEqual(await page.locator("article h3").allTextContents(), ["Second", "First"]);
    assert.match(await page.getByLabel("Comment").inputValue(), /duplicate of #5/);
    assert.doesNotMatch(await page.locator("article").textContent(), /address|the log|your/);
    assert.match(await page.locator("#total").innerText(), /^1 pair among the issues of any date.*chance, from 0 to 1/);
    await page.getByLabel("Filed since").fill("7");
    await loading(page, () => page.keyboard.press("Enter"));
    assert.match(await page.getByRole("alert").innerText(), /such as 7d/);
    await page.getByLabel("Filed since").fill("2025-07");
    await loading(page, () => page.keyboard.press("Enter"));
    assert.match(await page.locator("#total").innerText(), /^0 pairs among the issues filed since 1 July 2025/);
  }));

for (const colorScheme of ["light", "dark"]) {
  test(`marks in titles and snippets are legible, ${colorScheme}`, () =>
    visit({ colorScheme }, async (page) => {
      await page.goto(`${url}/search?q=sprocket+isLegal`);
      const luminance = (colour) => {
        const [red, green, blue] = colour.match(/\d+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
      };
      for (const place of ["h3 mark", ".snippet mark"]) {
        const colours = await page.locator(place).first().evaluate((mark) => [getComputedStyle(mark).color, getComputedStyle(mark).backgroundColor]);
        const [text, back] = colours.map(luminance);
        assert.ok(Math.max(text / back, back / text) >= 4.5, `${place}: ${colours}`);
      }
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
    await drop(page, [form("github-actions-timestamps")]);
    await page.getByText("A draft, for when that finds nothing").click();
    await page.getByRole("button", { name: "Copy the report" }).click();
    await page.getByRole("button", { name: "Copied" }).waitFor();
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /cost model disagreed/);
    assert.match(await page.getByRole("link", { name: /prefilled/ }).getAttribute("href"), /issues\/new\?title=/);
  }));

test("no page is wider than a phone", () =>
  visit({ viewport: { width: 320, height: 700 }, colorScheme: "dark" }, async (page) => {
    for (const path of ["/", "/example", "/search", "/search?q=clang", "/issues/1", "/issues/5", "/duplicates", "/overview"]) {
      await page.goto(url + path);
      await page.evaluate(() => document.querySelectorAll("details").forEach((details) => (details.open = true)));
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 320), path);
    }
  }));
