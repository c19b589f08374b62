//! `export --crashes`, and a snapshot at a URL.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::fixtures::{RELEASE, TRUNK, commented, crash, id, issue, issues, with};
use crate::support::http::{Reply, Server};
use crate::support::tracker::Tracker;
use crate::support::{Run, Sandbox, column};

fn export_of(sandbox: &Sandbox, options: &[&str]) -> Vec<u8> {
    sandbox.json(&[&["export", "out.zst"], options].concat());
    std::fs::read(sandbox.path("out.zst")).unwrap()
}

/// Serves whatever is put in the slot, with an ETag if `has_tags`.
fn host(has_tags: bool) -> (Server, Arc<Mutex<Vec<u8>>>) {
    let file: Arc<Mutex<Vec<u8>>> = Arc::default();
    let served = file.clone();
    let server = Server::start(move |request| {
        let file = served.lock().unwrap().clone();
        let tag = format!("\"{}\"", file.len());
        match has_tags {
            true if request.header("if-none-match") == tag => Reply::new(304, &[], ""),
            true => Reply::new(200, &[("etag", &tag)], file),
            false => Reply::ok(file),
        }
    });
    (server, file)
}

#[test]
fn an_export_of_crashes_answers_alike_and_holds_nothing_else() {
    let plain = |number, title: &str| {
        with(issue(number, number), json!({ "title": title, "body": "See above.", "labels": [] }))
    };
    let tracker = Tracker::start(vec![
        issue(1, 1),
        plain(2, "A question"),
        plain(3, "Gadget segfaults"),
        commented(plain(4, "Help"), &crash(4, TRUNK)),
        plain(5, "Rework gadgets"),
        commented(issue(6, 6), "Duplicate of #5"),
    ]);
    let (whole, loaded) = (Sandbox::new(), Sandbox::new());
    whole.json(&tracker.import(&[]));
    whole.json(&["note", "1", "A private remark"]);
    loaded
        .write("snapshot", export_of(&whole, &["--crashes"]))
        .run(&["import", "files", "snapshot"])
        .expect(0, &["5 new"]);
    loaded.run(&["show", "2"]).expect(1, &[]);
    assert_eq!(loaded.json(&["stats"])["notes"], 0);
    for (bug, found) in [(1, 1), (4, 4), (6, 5)] {
        let answer = loaded.answer(&crash(bug, RELEASE));
        assert_eq!(json!([answer["verdict"], answer["matches"][0]["id"]]), json!(["known", id(found)]));
    }
    // It has no cursor, so a full import still fetches what was left out.
    loaded.run(&["sync"]).expect(2, &["nothing to sync"]);
    loaded.run(&tracker.import(&[])).expect(0, &["1 new"]);
    assert_eq!(loaded.json(&["stats"])["sources"].as_array().unwrap().len(), 1);
}

#[test]
fn a_snapshot_is_remembered_and_loaded_again_only_when_it_has_changed() {
    for has_tags in [true, false] {
        let ((server, file), publisher, sandbox) = (host(has_tags), Sandbox::with(&issues(2)), Sandbox::new());
        let url = format!("{}/crashes.jsonl.zst", server.url);
        *file.lock().unwrap() = export_of(&publisher, &["--crashes"]);
        sandbox.run(&["import", "files", &url]).expect(0, &["2 new"]);
        sandbox.run(&["sync"]).expect(0, &["0 new, 0 updated, 0 unchanged"]);
        assert_eq!(server.take_requests()[1].header("if-none-match").is_empty(), !has_tags);

        publisher.import(&issues(3));
        let later = export_of(&publisher, &["--crashes"]);
        for damaged in [later[..later.len() / 2].to_vec(), Vec::new(), b"<html>Sign in".to_vec()] {
            *file.lock().unwrap() = damaged;
            sandbox.run(&["sync"]).expect(2, &["nothing was loaded", "0 new"]);
        }
        *file.lock().unwrap() = later;
        sandbox.run(&["sync"]).expect(0, &["1 new"]);
        sandbox.run(&["forget", "--source", &format!("snapshot {url}")]).expect(0, &[]);
        sandbox.run(&["sync"]).expect(2, &["nothing to sync"]);
    }
}

#[test]
fn a_url_that_may_hold_a_secret_is_not_remembered() {
    let ((server, file), sandbox) = (host(true), Sandbox::new());
    *file.lock().unwrap() = export_of(&Sandbox::with(&issues(1)), &[]);
    let run =
        sandbox.run(&["import", "files", &format!("{}/a.zst?key=hunter2", server.url)]).expect(0, &["not remembered"]);
    let sources: Value = sandbox.json(&["stats"])["sources"].take();
    assert_eq!(
        (column(sources.as_array().unwrap(), "name"), run.err.contains("hunter2")),
        (vec!["files".to_owned()], false)
    );
}

#[test]
fn a_colleagues_export_syncs_without_a_token() {
    let ((server, file), tracker, publisher) = (host(true), Tracker::start(issues(1)), Sandbox::new());
    publisher.json(&tracker.import(&[]));
    *file.lock().unwrap() = export_of(&publisher, &[]);
    let sandbox = Sandbox::new();
    sandbox.json(&["import", "files", &format!("{}/team.zst", server.url)]);
    Run::of(sandbox.command(&["sync"]).env_remove("GH_ENTERPRISE_TOKEN")).expect(0, &["only as new as the snapshot"]);
}
