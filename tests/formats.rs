//! Every released format keeps opening, whole. Never regenerate the fixtures; add new ones.

use serde_json::{Value, json};

use crate::support::fixtures::{RELEASE, TRUNK, closed, crash, id, issue, with};
use crate::support::http::{Reply, Server};
use crate::support::tracker::Tracker;
use crate::support::{Run, Sandbox, column};

/// A sandbox for the store of this name, and one that has loaded its export.
fn opened(name: &str) -> [Sandbox; 2] {
    let fixture =
        |file: String| std::fs::read(format!("{}/tests/fixtures/formats/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (store, export) = (Sandbox::new(), Sandbox::new());
    store.write("db/kb.sqlite", zstd::decode_all(&fixture(format!("store-{name}.sqlite.zst"))[..]).unwrap());
    export.write("export", fixture(format!("export-{name}.jsonl.zst"))).json(&["import", "files", "export", "--mine"]);
    [store, export]
}

#[test]
fn every_released_format_opens_whole() {
    for sandbox in ["1", "2", "3"].into_iter().flat_map(opened) {
        let stats = sandbox.json(&["stats"]);
        assert_eq!((&stats["issues"], &stats["crashes"], &stats["notes"]), (&json!(5), &json!(5), &json!(2)));
        let sources = column(stats["sources"].as_array().unwrap(), "name");
        assert!(
            sources.len() == 3 && sources[1].starts_with("github llvm/llvm-project") && sources[2].starts_with("mail "),
            "{sources:?}"
        );
        let found = sandbox.answer(&crash(2, RELEASE))["matches"][0].take();
        assert_eq!(
            (&found["id"], &found["duplicates"], &found["notes"]),
            (&json!(id(1)), &json!([id(2)]), &json!(["Use -O1"]))
        );
        assert_eq!(
            (&found["closed_at"], &found["fix"]),
            (&json!("2024-03-10T12:00:00Z"), &json!("https://github.com/llvm/llvm-project/pull/77"))
        );
        assert_eq!(sandbox.json(&["show", "llvm-bugzilla#500"])["id"], id(3));
        assert_eq!(sandbox.answer(&crash(99, RELEASE))["matches"][0]["title"], "Our own gadget");

        // The cursors still parse: both servers are asked, through a proxy that knows nothing.
        let proxy = Server::start(|_| Reply::new(404, &[], ""));
        Run::of(sandbox.command(&["sync"]).env("HTTP_PROXY", &proxy.url)).expect(2, &["2 failed"]);
        assert_eq!(proxy.take_requests()[0].json()["variables"]["since"], "2024-01-01T00:00:01Z");
    }
}

/// The fixture has an Enterprise issue with a note and a duplicate, a GitLab issue, a crash added under
/// a title, and on github.com an original (#1) that the event made a duplicate of its duplicate (#2).
#[test]
fn format_1_keeps_its_issues_and_titles_and_loses_its_wrong_links() {
    for sandbox in opened("1-hosts") {
        let fork = sandbox.json(&["show", "git.example.com/cc/llvm#7"]);
        assert_eq!(
            json!([fork["id"], fork["notes"], fork["duplicates"], fork["state"]]),
            json!(["git.example.com/cc/llvm#7", ["Ours"], ["git.example.com/cc/llvm#8"], "closed"])
        );
        assert_eq!(
            sandbox.json(&["show", "gitlab.example.com/cc/tools/dsp#3"])["id"],
            "gitlab.example.com/cc/tools/dsp#3"
        );
        assert_eq!(sandbox.rows(&["search", "repo:git.example.com/cc/llvm"]).len(), 2);

        sandbox.write("own.log", crash(99, TRUNK)).json(&["import", "files", "own.log"]);
        assert_eq!(sandbox.answer(&crash(99, RELEASE))["matches"][0]["title"], "Our own gadget");

        assert_eq!(sandbox.json(&["show", &id(1)])["duplicate_of"], Value::Null);
        assert_eq!(sandbox.json(&["show", &id(2)])["duplicate_of"], id(1));
        // #3 was closed as a duplicate, so only the tracker can tell whether its link came from the event.
        assert_eq!(sandbox.json(&["show", &id(3)])["duplicate_of"], id(4));
        let as_duplicate =
            |number| with(closed(issue(number, number), "2024-01-01"), json!({ "stateReason": "DUPLICATE" }));
        let tracker = Tracker::start(vec![
            issue(1, 1),
            with(as_duplicate(2), json!({ "duplicateOf": { "url": crate::support::fixtures::url(1) } })),
            as_duplicate(3),
        ]);
        let sync = || Run::of(sandbox.command(&["sync"]).env("HTTP_PROXY", &tracker.server.url));
        sync().expect(0, &["0 new", "0 failed"]);
        assert_eq!(sandbox.json(&["show", &id(3)])["duplicate_of"], Value::Null);
        assert_eq!(sandbox.json(&["show", &id(2)])["duplicate_of"], id(1));
        tracker.server.take_requests();
        sync().expect(0, &["0 updated"]);
        assert_eq!(tracker.server.count(), 1);
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_store_of_format_1_answers_and_stays_as_it_is() {
    let [store, _] = opened("1");
    let before = std::fs::read(store.path("db/kb.sqlite")).unwrap();
    store.as_colleague(&["show", "llvm-bugzilla#500"]).expect(0, &[&id(3)]);
    assert_eq!(std::fs::read(store.path("db/kb.sqlite")).unwrap(), before);
}

#[test]
fn a_whole_tracker_of_format_2_stays_whole_also_in_a_snapshot() {
    let snapshot = Sandbox::new();
    snapshot
        .write("export", include_bytes!("fixtures/formats/export-2-crashes.jsonl.zst"))
        .json(&["import", "files", "export"]);
    for sandbox in opened("2").into_iter().chain([snapshot]) {
        assert_eq!(sandbox.answer(&crash(1, RELEASE))["whole_tracker"], true);
    }
}
