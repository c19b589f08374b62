//! The answer as a person reads it: one chance, the starter set beside a store, and advice on upgrading.

use serde_json::{Value, json};

use crate::support::fixtures::{RELEASE, closed, commented, crash, id, issue, issues, with};
use crate::support::{Run, Sandbox};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/examples/crash.log");
const EXAMPLES_ISSUE: u64 = 147_186;

#[test]
fn the_starter_set_answers_beside_a_store_whose_title_and_state_win() {
    let sandbox = Sandbox::with(&issues(3));
    let first = || sandbox.json(&["match", EXAMPLE])["crashes"][0]["matches"][0].take();
    assert_eq!([&first()["id"], &first()["sighting"]["origin"]], [&json!(id(EXAMPLES_ISSUE)), &json!("starter")]);
    sandbox.run(&["match", "--explain", EXAMPLE]).expect(0, &["= clang::Sema::BuildUsingShadowDecl"]);
    sandbox.run(&["show", &EXAMPLES_ISSUE.to_string()]).expect(0, &["replay    clang "]);
    sandbox.run(&["note", &EXAMPLES_ISSUE.to_string(), "text"]).expect(2, &["not in the store"]);
    let stats = sandbox.json(&["stats"]);
    assert!(stats["issues"] == 3 && stats["starter_issues"].as_u64() >= Some(550), "{stats}");
    assert_eq!(sandbox.contents().iter().filter(|line| line.starts_with("{\"report")).count(), 3);

    sandbox.import(&[with(issue(EXAMPLES_ISSUE, 9), json!({ "title": "Reopened", "body": "No log." }))]);
    assert_eq!([&first()["title"], &first()["state"], &first()["sighting"]["origin"]], ["Reopened", "open", "starter"]);
    sandbox.run(&["match", EXAMPLE]).expect(0, &["known"]);
}

#[test]
fn the_starter_set_can_be_left_out() {
    for sandbox in [Sandbox::new(), Sandbox::with(&issues(1))] {
        let run = |arguments: &[&str]| Run::of(sandbox.command(arguments).env("KB_STARTER", "off"));
        assert!(!run(&["match", "--json", EXAMPLE]).expect(1, &[]).out.contains("starter\""));
        run(&["show", &EXAMPLES_ISSUE.to_string()]).expect(1, &[]);
        run(&["search", "BuildUsingShadowDecl"]).expect(1, &[]);
        assert_eq!(run(&["stats", "--json"]).rows()[0]["starter_issues"], Value::Null);
    }
}

#[test]
fn noise_is_shown_only_when_asked_for_and_several_crashes_are_summed_up_first() {
    let sandbox = Sandbox::with_tracker(issues(5));
    sandbox.write("new.log", crash(77, RELEASE));
    assert!(!sandbox.run(&["match", "new.log"]).expect(1, &["nothing close"]).out.contains("llvm-project#"));
    sandbox.run(&["match", "--limit", "1", "new.log"]).expect(1, &["llvm-project#"]);

    let both = sandbox.write("both.log", crash(77, RELEASE) + &crash(2, RELEASE)).run(&["match", "both.log"]).out;
    let summary: Vec<&str> = both.lines().take(4).collect();
    assert_eq!(summary[0], "both.log: 2 different crashes: 1 known, 1 new");
    assert!(
        summary[1].starts_with("  new ") && summary[2].ends_with("widget.c, in f") && summary[3].contains(&id(2)),
        "{both}"
    );
}

#[test]
fn upgrade_advice_follows_backports_and_ignores_the_day_that_a_duplicate_was_closed() {
    let closed = |number| closed(issue(number, number), "2024-03-10");
    let sandbox = Sandbox::with(&[
        commented(closed(1), "Fixed on main."),
        with(closed(2), json!({ "labels": [{ "name": "release:merged" }] })),
        commented(closed(3), "/cherry-pick 0123abc"),
        commented(closed(4), "Looks like a duplicate of #900"),
        closed(5),
    ]);
    let to_try = |bug| sandbox.answer(&crash(bug, RELEASE))["matches"][0]["outlook"]["try_version"].as_u64();
    assert_eq!([1, 2, 3, 4, 5].map(to_try), [Some(19), Some(18), Some(19), None, None]);
    assert_eq!(sandbox.answer(&crash(77, RELEASE))["matches"][0]["outlook"], Value::Null);
}
