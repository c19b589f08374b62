//! `export`, and the promise that every released format keeps opening.

use std::fs;

use serde_json::json;

use crate::support::fixtures::{RELEASE, TRUNK, crash, id, issue, issues, with};
use crate::support::http::{Reply, Server};
use crate::support::tracker::Tracker;
use crate::support::{Sandbox, column};

fn export_text(sandbox: &Sandbox) -> String {
    sandbox.run(&["export"]).expect(0, &["kb-export.jsonl.zst"]);
    String::from_utf8(zstd::decode_all(&fs::read(sandbox.path("kb-export.jsonl.zst")).unwrap()[..]).unwrap()).unwrap()
}

#[test]
fn a_team_loads_an_export_from_a_url_and_syncs_from_there() {
    let (tracker, first, second) = (Tracker::start(issues(30)), Sandbox::new(), Sandbox::new());
    first.json(&tracker.import(&[]));
    first.json(&["note", "1", "Use -O1"]);
    first.write("own.log", crash(99, TRUNK)).json(&["add", "own.log", "--note", "Ours"]);
    let exported = export_text(&first);
    let file = fs::read(first.path("kb-export.jsonl.zst")).unwrap();
    let share = Server::start(move |_| Reply::ok(file.clone()));

    second.run(&["import", "files", &format!("{}/kb.zst", share.url)]).expect(0, &["31 new"]);
    assert_eq!(share.take_requests()[0].header("authorization"), "");
    assert_eq!(export_text(&second), exported);
    assert_eq!(second.answer(&crash(1, RELEASE)), first.answer(&crash(1, RELEASE)));
    tracker.server.take_requests();
    tracker.put(with(issue(31, 31), json!({ "updatedAt": "2024-06-01T00:00:00Z" })));
    second.run(&["sync"]).expect(0, &["1 new, 0 updated, 0 unchanged"]);
    assert_eq!(tracker.server.count(), 1);
}

#[test]
fn a_cut_export_gives_no_cursor_and_a_newer_one_is_refused() {
    let (tracker, first) = (Tracker::start(issues(3)), Sandbox::new());
    first.json(&tracker.import(&[]));
    let exported = export_text(&first);

    let cut = Sandbox::new();
    let without_one: String =
        exported.lines().filter(|line| !line.contains(&id(2))).map(|line| format!("{line}\n")).collect();
    cut.write("cut", without_one).run(&["import", "files", "cut"]).expect(2, &["incomplete", "2 new"]);
    assert_eq!(cut.json(&["stats"])["sources"], json!([]));
    Sandbox::new()
        .write("newer", exported.replace("\"kb_export\":1", "\"kb_export\":99"))
        .run(&["import", "files", "newer"])
        .expect(2, &["newer kb", "0 new"]);
    Sandbox::new().run(&["export"]).expect(2, &["nothing to export"]);
}

#[test]
fn old_data_is_mentioned() {
    let sandbox = Sandbox::with(&issues(1));
    rusqlite::Connection::open(sandbox.path("db/kb.sqlite"))
        .unwrap()
        .execute("UPDATE sources SET synced_at = '2020-01-01T00:00:00Z'", [])
        .unwrap();
    sandbox.write("a.log", crash(1, RELEASE)).run(&["match", "a.log"]).expect(0, &["weeks old"]);
    sandbox.run(&["stats"]).expect(0, &["days ago"]);
}

/// Never regenerate these files; add new ones for a new format.
#[test]
fn every_released_format_opens_whole() {
    let (store, export) = (Sandbox::new(), Sandbox::new());
    store.write("db/kb.sqlite", zstd::decode_all(&include_bytes!("fixtures/formats/store-1.sqlite.zst")[..]).unwrap());
    export.write("export", include_bytes!("fixtures/formats/export-1.jsonl.zst")).json(&["import", "files", "export"]);
    for sandbox in [store, export] {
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
        crate::support::Run::of(sandbox.command(&["sync"]).env("HTTP_PROXY", &proxy.url)).expect(2, &["2 failed"]);
        assert_eq!(proxy.take_requests()[0].json()["variables"]["since"], "2024-01-01T00:00:01Z");
    }
}
