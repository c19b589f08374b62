//! The inbox, what a triager decides, and `same --no-errors`.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::fixtures::{Build, RELEASE, TRUNK, closed, commented, crash, id, issue, issues, with};

fn filed(number: u64, bug: u64, day: &str) -> Value {
    with(issue(number, bug), json!({ "createdAt": format!("{day}T12:00:00Z") }))
}

fn pairs(sandbox: &Sandbox, options: &[&str]) -> Vec<[u64; 2]> {
    let number = |end: &Value| end["id"].as_str().unwrap().rsplit('#').next().unwrap().parse().unwrap();
    let mut pairs: Vec<_> = sandbox
        .rows(&[&["dupes"], options].concat())
        .iter()
        .map(|pair| [number(&pair["issue"]), number(&pair["twin"])])
        .collect();
    pairs.sort_unstable();
    pairs
}

fn loaded_from(sandbox: &Sandbox, options: &[&str]) -> Sandbox {
    sandbox.json(&[&["export", "out.zst"], options].concat());
    let other = Sandbox::new();
    other.json(&["import", "files", sandbox.path("out.zst").to_str().unwrap()]);
    other
}

#[test]
fn the_inbox_has_the_pairs_whose_newer_issue_is_new_each_with_a_comment() {
    let sandbox = Sandbox::with(&[
        filed(1, 1, "2024-01-01"),
        filed(2, 1, "2024-02-01"),
        closed(filed(3, 3, "2024-01-01"), "2024-03-01"),
        with(filed(4, 3, "2025-06-01"), json!({ "title": "@everyone" })),
        filed(5, 5, "2024-01-01"),
        closed(filed(6, 5, "2025-07-01"), "2025-08-01"),
        filed(7, 7, "2025-07-01"),
    ]);
    assert_eq!(pairs(&sandbox, &["--since", "2020"]), pairs(&sandbox, &[]));
    assert_eq!(pairs(&sandbox, &["--since", "2025-06-01"]), [[4, 3], [5, 6]]);
    assert_eq!(
        [pairs(&sandbox, &["--since", "2025-06-02", "4"]), pairs(&sandbox, &["--since", "1d"])]
            .map(|found| found.len()),
        [0, 0]
    );
    let comment = sandbox.json(&["dupes", "--since", "2025", "4"])["comment"].as_str().unwrap().to_owned();
    assert!(
        comment.starts_with("This looks like a duplicate of #3: `same assertion") && comment.ends_with("newer build?"),
        "{comment}"
    );
    sandbox.run(&["dupes", "--since", "2025"]).expect(0, &[&comment]);
    sandbox.run(&["dupes", "--since", "soon"]).expect(2, &["give a date"]);
}

#[test]
fn a_dismissal_survives_travels_and_can_be_undone() {
    let all = [issue(1, 1), issue(2, 1), issue(3, 3), issue(4, 3)];
    let sandbox = Sandbox::with(&all);
    sandbox.run(&["dupes", "1", "--dismiss", "2"]).expect(0, &["will not be paired"]);
    sandbox.import(&all.map(|issue| commented(issue, "Me too")));
    sandbox.json(&["rebuild"]);
    for sandbox in [&sandbox, &loaded_from(&sandbox, &[])] {
        assert_eq!([pairs(sandbox, &[]), pairs(sandbox, &["2", "--all"])], [vec![[4, 3]], vec![]]);
        assert_eq!(sandbox.json(&["dupes", "--dismissed"])["issues"], json!([id(1), id(2)]));
    }
    sandbox.run(&["dupes", "2", "--dismiss", "1", "--undo"]).expect(0, &[]);
    // That export was made while it held.
    sandbox.json(&["import", "files", "out.zst"]);
    assert_eq!(pairs(&sandbox, &[]), [[2, 1], [4, 3]]);
    sandbox.run(&["dupes", "2", "--dismiss", "1", "--undo"]).expect(2, &["were not dismissed"]);
    sandbox.run(&["dupes", "2", "--dismiss", "2"]).expect(2, &["both name"]);
    sandbox.run(&["dupes", "2", "--dismiss", "99"]).expect(2, &["not in the store"]);
}

#[test]
fn a_log_that_was_added_to_an_issue_makes_the_next_one_known() {
    // Five other issues show this crash and were fixed on different days, which by itself rules out `known`.
    let mut all: Vec<Value> = (1..=5).map(|number| closed(issue(number, 1), &format!("2025-01-0{number}"))).collect();
    all.push(with(issue(6, 6), json!({ "body": "No log." })));
    let sandbox = Sandbox::with(&all);
    let next = crash(1, Build { version: "18.1.8", ..RELEASE }).replace("widget.c", "other.c");
    let told = |sandbox: &Sandbox| {
        let answer = sandbox.answer(&next);
        json!([answer["verdict"], answer["matches"][0]["id"], answer["matches"][0]["sighting"]["origin"]])
    };
    assert_eq!(told(&sandbox)[0], "related");
    let long_log = "compiling\n".repeat(5000) + &crash(1, RELEASE);
    sandbox.write("a.log", long_log).run(&["add", "a.log", "--to", "6"]).expect(0, &["added the log to"]);
    sandbox.import(&all.into_iter().map(|issue| commented(issue, "Me too")).collect::<Vec<_>>());
    sandbox.json(&["rebuild"]);
    for sandbox in [&sandbox, &loaded_from(&sandbox, &[])] {
        assert_eq!(told(sandbox), json!(["known", id(6), "log"]));
    }
    assert!(sandbox.contents().concat().matches("compiling").count() < 300);
    assert_eq!(told(&loaded_from(&sandbox, &["--crashes"]))[0], "related");
    assert_ne!(sandbox.answer(&crash(9, RELEASE))["verdict"], "known");

    sandbox.run(&["add", "a.log", "--to", "5"]).expect(0, &["known as neither"]);
    sandbox.run(&["forget", "--logs", "6"]).expect(0, &["removed 1 log"]);
    assert_eq!(told(&sandbox), json!(["known", id(5), "log"]));
}

#[test]
fn adding_to_an_issue_guesses_nothing() {
    let sandbox = Sandbox::with(&issues(1));
    let second_line = (crash(7, TRUNK).lines().count() + 1).to_string();
    sandbox
        .write("two.log", crash(7, TRUNK) + &crash(8, TRUNK))
        .run(&["add", "two.log", "--to", "1"])
        .expect(2, &["--line", &second_line]);
    sandbox.run(&["add", "two.log", "--to", "99", "--line", "1"]).expect(2, &["not in the store"]);
    sandbox.run(&["add", "two.log", "--to", "1", "--line", &second_line]).expect(0, &[]);
    assert_eq!([7, 8].map(|bug| sandbox.answer(&crash(bug, TRUNK))["verdict"] == "known"), [false, true]);
    sandbox.write("thin.log", "clang: error: clang frontend command failed with exit code 139\n");
    sandbox.run(&["add", "thin.log", "--to", "1"]).expect(2, &["too little"]);
}

#[test]
fn same_with_no_errors_keeps_valid_code_valid() {
    let sandbox = Sandbox::new();
    let warned = "a.c:1:1: warning: unused\n".repeat(500) + &crash(1, TRUNK);
    sandbox.write("original", &warned).write("invalid", format!("a.c:3:1: error: expected ';'\n{warned}"));
    sandbox.run(&["same", "--no-errors", "original", "original"]).expect(0, &[]);
    sandbox.pipe("invalid", &["same", "original", "-"]).expect(0, &[]);
    sandbox.pipe("invalid", &["same", "--no-errors", "original", "-"]).expect(1, &["compile error", "expected ';'"]);
}

#[test]
fn no_pair_keeps_an_issue_that_was_closed_as_a_duplicate() {
    let duplicate = with(closed(issue(8, 7), "2026-01-02"), json!({ "stateReason": "DUPLICATE" }));
    let sandbox = Sandbox::with(&[issue(7, 7), duplicate]);
    assert!(sandbox.rows(&["dupes"]).is_empty());
    assert_eq!(sandbox.json(&["dupes", "--closed"])["twin"]["id"], id(7));
}
