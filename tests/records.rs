//! No record takes another's place. `index/tests/order.rs` has the property of any order.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::fixtures::{TRUNK, closed, crash, id, issue, issues, url, with};

#[test]
fn one_number_in_four_trackers_is_four_issues() {
    let urls = [
        url(7),
        "https://git.example.com/llvm/llvm-project/issues/7".to_owned(),
        "https://gitlab.example.com/cc/tools/dsp/-/issues/7".to_owned(),
        "https://gitlab.example.com/os/tools/dsp/-/issues/7".to_owned(),
    ];
    let sandbox = Sandbox::with(&urls.clone().map(|url| with(issue(7, 7), json!({ "url": url, "title": url }))));
    for url in &urls {
        let shown = sandbox.json(&["show", url]);
        assert_eq!((&shown["title"], &sandbox.json(&["show", shown["id"].as_str().unwrap()])), (&json!(url), &shown));
    }
    assert_eq!(sandbox.rows(&["search", "repo:llvm/llvm-project"]).len(), 1);
}

#[test]
fn an_older_whole_record_fills_in_a_newer_partial_one() {
    let sandbox = Sandbox::with(&[closed(json!({ "number": 7, "updatedAt": "2024-06-01T00:00:00Z" }), "2024-06-01")]);
    sandbox.import(&[with(issue(7, 7), json!({ "updatedAt": "2024-01-01T00:00:00Z" }))]);
    let shown = sandbox.json(&["show", "7"]);
    assert_eq!((&shown["title"], &shown["state"]), (&json!("Gadget7 breaks"), &json!("closed")));
}

#[test]
fn a_rest_comment_is_added_to_its_issue_and_an_event_is_refused() {
    let sandbox = Sandbox::with(&issues(1));
    let api = "https://api.github.com/repos/llvm/llvm-project/issues";
    let comment = json!({ "html_url": url(1) + "#issuecomment-99", "issue_url": format!("{api}/1"), "body": "me too", "user": { "login": "bo" } });
    sandbox.import(&[comment]);
    let shown = sandbox.json(&["show", "1"]);
    assert_eq!(
        json!([shown["body"], shown["comments"], shown["author"], shown["url"]]),
        json!([issue(1, 1)["body"], ["me too"], null, url(1)])
    );
    sandbox.write("events", json!([{ "url": format!("{api}/events/5"), "event": "closed" }]).to_string());
    sandbox.run(&["import", "files", "events"]).expect(2, &["no issue", "0 new"]);
}

#[test]
fn no_import_erases_what_the_user_set() {
    let sandbox = Sandbox::new();
    sandbox.write("own.log", crash(9, TRUNK)).json(&[
        "add",
        "own.log",
        "--title",
        "First",
        "--url",
        "https://bugs.example.com/9",
    ]);
    sandbox.json(&["export", "old.zst"]);
    let added = sandbox.json(&["add", "own.log", "--title", "Ours"]);
    for again in [&["import", "files", "own.log", "old.zst"][..], &["add", "own.log"]] {
        sandbox.json(again);
        let shown = sandbox.json(&["show", "https://bugs.example.com/9/"]);
        assert_eq!((&shown["id"], &shown["title"]), (&added["id"], &json!("Ours")));
    }
}

#[test]
fn a_url_given_to_add_finds_that_crash_and_a_shared_one_changes_nothing() {
    let sandbox = Sandbox::with(&issues(1));
    let add = |bug, url: &str| {
        sandbox.write("own.log", crash(bug, TRUNK)).json(&["add", "own.log", "--url", url])["id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let elsewhere = "https://github.com/example/dsp/issues/77";
    let own = add(9, elsewhere);
    sandbox.run(&["note", elsewhere, "Fixed on 2.1"]).expect(0, &[&own]);
    sandbox.run(&["forget", elsewhere]).expect(0, &[&own]);

    sandbox.json(&["note", "1", "Use -O1"]);
    let twins = [add(8, &url(1)), add(7, elsewhere), add(6, elsewhere)];
    sandbox.run(&["forget", &url(1)]).expect(2, &["ambiguous", &id(1), &twins[0]]);
    sandbox.run(&["forget", elsewhere]).expect(2, &["ambiguous", &twins[1], &twins[2]]);
    sandbox.run(&["show", &url(1)]).expect(0, &["Use -O1", &twins[0]]);
}
