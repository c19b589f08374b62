//! All that each command and page prints, so that a change to it is read in review.
//! `INSTA_UPDATE=always cargo test snapshots` rewrites them.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::fixtures::{Build, RELEASE, TRUNK, closed, commented, crash, issue, with};
use crate::support::served::Served;

fn sandbox() -> Sandbox {
    let fix = json!({ "closedByPullRequestsReferences": [{ "url": "https://github.com/llvm/llvm-project/pull/77" }] });
    let sandbox = Sandbox::with(&[
        with(closed(issue(1, 1), "2024-03-10"), fix),
        commented(with(issue(2, 2), json!({ "body": "It crashes." })), &crash(2, TRUNK)),
        commented(issue(3, 2), "Duplicate of #2"),
        closed(issue(4, 4), "2024-10-01"),
        closed(issue(5, 4), "2025-03-01"),
        issue(6, 1),
    ]);
    sandbox.json(&["note", "2", "Build with -O1"]);

    sandbox
        .write("logs/fixed", crash(1, RELEASE))
        .write("logs/known", crash(2, Build { version: "20.0.0git", ..TRUNK }))
        .write("logs/related", crash(4, RELEASE))
        .write("logs/new", crash(9, TRUNK))
        .write("logs/thin", crash(9, Build { has_symbols: false, ..RELEASE }))
        .write("logs/fine", "all is well\n")
        .write("several", [crash(2, RELEASE), crash(9, TRUNK), crash(2, RELEASE)].concat());
    sandbox
}

#[test]
fn commands() {
    let sandbox = sandbox();
    let commands: [(&str, &[&str]); 13] = [
        ("match", &["match logs", "match --limit 1 several", "match --limit 1 --explain logs/known"]),
        ("match_markdown", &["match --markdown --limit 2 logs/fixed"]),
        ("match_json", &["match --json --limit 1 logs/fixed"]),
        ("extract", &["extract logs/new logs/fine"]),
        ("report", &["report logs/new", "report logs/known", "report logs/related", "report logs/thin"]),
        ("cluster", &["cluster logs", "cluster --markdown logs"]),
        ("same", &["same logs/known several", "same logs/new logs/known", "same logs/thin logs/new"]),
        ("search", &["search gadget4 is:closed", "search --json --limit 1 gadget4"]),
        ("show", &["show 2", "show --json 1"]),
        ("dupes", &["dupes --closed", "dupes --json"]),
        ("stats", &["stats", "sync", "rebuild"]),
        (
            "own_knowledge",
            &[
                "add logs/new --note Ours",
                "match --limit 1 logs/new",
                "note 2",
                "forget 2",
                "import files issues.jsonl",
            ],
        ),
        ("help", &["--help"]),
    ];
    for (name, lines) in commands {
        let transcript = lines.iter().map(|line| {
            let run = sandbox.run(&line.split(' ').collect::<Vec<_>>());
            let out = match run.out.starts_with('{') {
                true => run.rows().iter().map(|row| format!("{row:#}\n")).collect(),
                false => run.out,
            };
            format!("$ kb {line}\n{out}{}[exit {}]\n\n", run.err, run.code)
        });
        insta::assert_snapshot!(name, transcript.collect::<String>().replace(sandbox.path("").to_str().unwrap(), ""));
    }
}

#[test]
fn with_a_whole_tracker() {
    let sandbox = Sandbox::with_tracker(vec![issue(1, 1)]);
    sandbox.write("known", crash(1, RELEASE)).write("new", crash(9, TRUNK));
    let runs = [["match", "known"], ["match", "new"], ["report", "new"]]
        .map(|words| format!("$ kb {}\n{}\n", words.join(" "), sandbox.run(&words).out));
    insta::assert_snapshot!("whole_tracker", runs.concat());
}

#[test]
fn pages() {
    let sandbox = sandbox();
    let served = Served::start(&sandbox);
    let pages = [
        ("page_match", served.paste(&crash(1, RELEASE))),
        ("page_search", served.get("/search?q=gadget4").text()),
        ("page_issue", served.get("/issues/2").text()),
        ("page_duplicates", served.get("/duplicates?since=").text()),
        ("page_overview", served.get("/overview").text()),
    ];
    for (name, page) in pages {
        let main = page.split_once("<main").unwrap().1.split_once("</main>").unwrap().0;
        let blocks = ["<article", "<dt", "<h1", "<h2", "<li", "<p", "<tr", "<form"];
        insta::assert_snapshot!(
            name,
            blocks.iter().fold(format!("<main{main}"), |html, tag| html.replace(tag, &format!("\n{tag}")))
        );
    }
}
