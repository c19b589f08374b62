//! `cluster`, `same`, `dupes`, a team's own knowledge, and fitting in.

use serde_json::json;

use crate::support::fixtures::{Build, RELEASE, TRUNK, closed, commented, crash, frames, id, issue, issues, log, url};
use crate::support::{Sandbox, column};

const STRIPPED: Build = Build { has_symbols: false, ..RELEASE };

#[test]
fn cluster_groups_by_bug_and_counts_the_rest_openly() {
    let sandbox = Sandbox::with(&issues(1));
    let thin = "clang: error: clang frontend command failed with exit code 139\n";
    let files = [
        ("a1", crash(1, RELEASE)),
        ("a2", crash(1, Build { version: "18.1.8", ..RELEASE })),
        ("a3", crash(1, STRIPPED)),
        ("b1", crash(2, TRUNK)),
        ("b2", crash(2, Build { version: "20.0.0git", ..TRUNK })),
        ("stripped", crash(3, STRIPPED)),
        ("thin1", thin.to_owned()),
        ("thin2", thin.to_owned()),
        ("fine", "all is well\n".to_owned()),
        ("killed", "clang: error: unable to execute command: Killed\n".to_owned()),
    ];
    files.iter().for_each(|(name, text)| _ = sandbox.write(&format!("logs/{name}"), text));
    let groups = sandbox.rows(&["cluster", "logs"]);
    assert_eq!(column(&groups, "count"), ["3", "2", "1", "1", "1"]);
    let first = &groups[0];
    assert_eq!(
        (&first["known"]["id"], &first["versions"], &first["example"]),
        (&json!(id(1)), &json!(["17.0.6", "18.1.8"]), &json!("logs/a3"))
    );

    let backwards: Vec<String> = files.iter().rev().map(|(name, _)| format!("logs/{name}")).collect();
    assert_eq!(sandbox.rows(&[vec!["cluster"], backwards.iter().map(String::as_str).collect()].concat()), groups);
    assert_eq!(sandbox.rows(&["cluster", "--new", "logs"]), groups[1..]);
    assert_eq!(column(&sandbox.rows(&["cluster", "--db", "empty", "logs"]), "logs"), column(&groups, "logs"));
    sandbox.run(&["cluster", "--markdown", "logs"]).expect(0, &[&format!("known: [{}]({})", id(1), url(1))]);
    sandbox.write("logs/binary", [0; 64]).run(&["cluster", "logs"]).expect(
        2,
        &["11 logs: 8 with a crash, in 5 groups (1 known, 3 thin); 1 with no crash, 1 killed, 1 unreadable"],
    );
}

#[test]
fn same_keeps_a_reduction_on_its_bug_and_needs_no_store() {
    let sandbox = Sandbox::new();
    let other_caller = [frames(1)[..1].to_vec(), frames(2)].concat();
    sandbox
        .write("db", "not a folder")
        .write("original", crash(1, TRUNK))
        .write("reduced", crash(1, TRUNK).replace("@f", "@g").replace("0x00005500", "0x00007f00"));
    sandbox
        .write("drifted", crash(2, TRUNK))
        .write("other assertion", log("Depth < 9 && \"the nest is far too deep\"", "Gadget.cpp", &other_caller, TRUNK))
        .write("fixed", "");
    sandbox.pipe("reduced", &["same", "original", "-"]).expect(0, &["same crash"]);
    sandbox.pipe("drifted", &["same", "-", "original"]).expect(1, &["different crashes"]);
    sandbox.run(&["same", "original", "other assertion"]).expect(1, &[]);
    assert_eq!(sandbox.run(&["same", "--quiet", "original", "fixed"]).expect(1, &[]).out, "");
    sandbox.run(&["same", "original", "missing"]).expect(2, &["no such file"]);
}

#[test]
fn dupes_lists_unlinked_pairs_and_open_issues_with_a_fixed_twin() {
    let linked = commented(issue(6, 5), "Duplicate of #5");
    let sandbox = Sandbox::with(&[
        issue(1, 1),
        issue(2, 1),
        issue(3, 3),
        closed(issue(4, 3), "2024-01-01"),
        issue(5, 5),
        linked,
        issue(7, 7),
    ]);
    let pairs = |arguments: &[&str]| {
        let mut pairs: Vec<_> = sandbox
            .rows(arguments)
            .iter()
            .map(|pair| json!([pair["issue"]["id"], pair["twin"]["id"], pair["twin_fixed"]]))
            .collect();
        pairs.sort_by_key(ToString::to_string);
        pairs
    };
    assert_eq!(pairs(&["dupes"]), [json!([id(2), id(1), false]), json!([id(3), id(4), true])]);
    assert_eq!(pairs(&["dupes", "--fixed"]), [json!([id(3), id(4), true])]);
    assert_eq!(pairs(&["dupes", "4"]), [json!([id(3), id(4), true])]);
    assert!(pairs(&["dupes", "6"]).is_empty());
    sandbox.run(&["dupes"]).expect(0, &["same assertion", "the twin is already fixed"]);
}

#[test]
fn own_crashes_and_notes_show_in_match_and_survive_until_forgotten() {
    let sandbox = Sandbox::with(&issues(1));
    let added = sandbox.write("own.log", crash(9, TRUNK)).json(&[
        "add",
        "own.log",
        "--title",
        "Ours",
        "--url",
        "https://bugs.example.com/9",
        "--note",
        "Ask the DSP team",
    ]);
    sandbox.write("note.txt", "-fno-gadgets helps\n").pipe("note.txt", &["note", "1"]).expect(0, &[]);
    sandbox.import(&[closed(issue(1, 1), "2024-03-01")]);
    sandbox.run(&["rebuild"]).expect(0, &["2 issues"]);
    sandbox.run(&["match", "own.log"]).expect(0, &["Ours", "https://bugs.example.com/9", "Ask the DSP team"]);
    assert_eq!(sandbox.answer(&crash(1, RELEASE))["matches"][0]["notes"], json!(["-fno-gadgets helps"]));

    sandbox.run(&["forget", added["id"].as_str().unwrap()]).expect(0, &["removed local#"]);
    sandbox.run(&["match", "own.log"]).expect(1, &[]);
    sandbox.run(&["forget", "1"]).expect(0, &["1 note"]);
    sandbox.run(&["forget", "1"]).expect(2, &["--issue"]);
    assert_eq!(sandbox.json(&["show", "1"])["notes"], json!([]));
    sandbox.run(&["note", "77", "text"]).expect(2, &["not in the store"]);
    sandbox.run(&["add", "note.txt"]).expect(2, &["no compiler crash"]);
}

#[test]
fn completions_the_manual_help_and_markdown_are_there() {
    let sandbox = Sandbox::with(&issues(1));
    for shell in ["bash", "zsh", "fish"] {
        sandbox.run(&["completions", shell]).expect(0, &["cluster", "explain"]);
    }
    sandbox.run(&["man"]).expect(0, &[".TH kb"]);
    sandbox.run(&["man", "--dir", "man"]).expect(0, &[]);
    assert!(sandbox.path("man/kb-match.1").exists());
    sandbox.run(&["search", "--help"]).expect(0, &["Examples:"]);
    sandbox
        .write("a.log", crash(1, RELEASE))
        .run(&["match", "--markdown", "a.log"])
        .expect(0, &["### known", &format!("[{}]({})", id(1), url(1))]);
}
