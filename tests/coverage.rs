//! When kb may say `new`.

use std::fs;

use serde_json::json;

use crate::support::Sandbox;
use crate::support::fixtures::{RELEASE, crash, issue, issues, with};
use crate::support::http::Reply;
use crate::support::tracker::Tracker;

/// The verdict on an unknown crash, which people and programs must be told alike.
fn verdict(sandbox: &Sandbox) -> String {
    let verdict = sandbox.answer(&crash(99, RELEASE))["verdict"].as_str().unwrap().to_owned();
    sandbox.run(&["match", "query.log"]).expect(1, &[&format!("{verdict}  nothing close")]);
    assert_eq!(sandbox.json(&["cluster", "query.log"])["verdict"], verdict);
    assert_eq!(sandbox.run(&["report", "query.log"]).out.contains("File it"), verdict == "new");
    verdict
}

fn from_snapshot_of(maker: &Sandbox, options: &[&str]) -> Sandbox {
    maker.json(&[&["export", "kb.zst"], options].concat());
    let sandbox = Sandbox::new();
    sandbox.write("kb.zst", fs::read(maker.path("kb.zst")).unwrap()).json(&["import", "files", "kb.zst"]);
    sandbox
}

#[test]
fn only_a_finished_import_with_no_filter_covers_a_tracker_and_a_snapshot_covers_what_its_maker_did() {
    let tracker = Tracker::start(issues(3));
    let [labelled, unfinished] = [Sandbox::new(), Sandbox::new()];
    labelled.json(&tracker.import(&["--label", "crash"]));
    tracker.script([None, Some(Reply::new(401, &[], "{}"))]);
    unfinished.run(&tracker.import(&[])).expect(2, &[]);
    let other = with(issue(1, 1), json!({ "url": "https://github.com/acme/dsp/issues/1", "body": "Typo" }));
    for (sandbox, expected) in [
        (Sandbox::with(&issues(3)), "unsure"),
        (Sandbox::with(&[other]), "unsure"),
        (labelled, "unsure"),
        (unfinished, "unsure"),
        (Sandbox::with_tracker(issues(3)), "new"),
    ] {
        assert_eq!(verdict(&sandbox), expected);
        assert_eq!(verdict(&from_snapshot_of(&sandbox, &[])), expected);
        assert_eq!(verdict(&from_snapshot_of(&sandbox, &["--crashes"])), expected);
    }
}

#[test]
fn a_search_of_part_of_a_whole_tracker_is_unsure() {
    let sandbox = Sandbox::with_tracker(issues(3));
    sandbox.write("a.log", crash(1, RELEASE));
    assert_eq!(sandbox.json(&["match", "--state", "closed", "a.log"])["crashes"][0]["verdict"], "unsure");
}
