//! `export`, and loading what it wrote.

use std::fs;

use serde_json::json;

use crate::support::Sandbox;
use crate::support::fixtures::{RELEASE, TRUNK, closed, crash, id, issue, issues, with};
use crate::support::http::{Reply, Server};
use crate::support::tracker::Tracker;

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
    export_text(&first);
    let file = fs::read(first.path("kb-export.jsonl.zst")).unwrap();
    let share = Server::start(move |_| Reply::ok(file.clone()));

    second.run(&["import", "files", &format!("{}/kb.zst", share.url)]).expect(0, &["31 new"]);
    assert_eq!(share.take_requests()[0].header("authorization"), "");
    let as_loaded: Vec<String> =
        second.contents().iter().map(|line| line.replace(r#","loaded_from":"another export""#, "")).collect();
    assert_eq!(as_loaded, first.contents());
    let found = |sandbox: &Sandbox| {
        with(sandbox.answer(&crash(1, RELEASE))["matches"][0].take(), json!({ "note_sources": null }))
    };
    assert_eq!(found(&second), found(&first));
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
        .write("newer", exported.replace("\"kb_export\":3", "\"kb_export\":99"))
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

#[test]
fn an_old_export_undoes_no_news_whether_or_not_it_has_dates() {
    let dated = |issue, day: &str| with(issue, json!({ "updatedAt": format!("{day}T00:00:00Z") }));
    let (old, news) = (issue(7, 7), with(closed(issue(7, 7), "2024-05-01"), json!({ "title": "News" })));
    for old in [old.clone(), dated(old, "2024-01-01")] {
        for news in [news.clone(), dated(news.clone(), "2024-06-01")] {
            let sandbox = Sandbox::with(std::slice::from_ref(&old));
            sandbox.json(&["export", "old.zst"]);
            sandbox.import(&[news]);
            sandbox.run(&["import", "files", "old.zst"]).expect(0, &["1 unchanged"]);
            let shown = sandbox.json(&["show", "7"]);
            assert_eq!((&shown["state"], &shown["title"]), (&json!("closed"), &json!("News")));
        }
    }
}

#[test]
fn a_damaged_export_changes_no_good_record() {
    let good = Sandbox::with(&issues(3));
    let before = good.contents();
    let newer: Vec<_> = issues(4).into_iter().map(|issue| with(issue, json!({ "title": "Newer title" }))).collect();
    let text = export_text(&Sandbox::with(&newer));

    // The flipped bit leaves valid JSON, so only the checksum at the end tells.
    let mut encoder = zstd::Encoder::new(Vec::new(), -100).unwrap();
    encoder.include_checksum(true).unwrap();
    std::io::Write::write_all(&mut encoder, text.as_bytes()).unwrap();
    let mut flipped = encoder.finish().unwrap();
    let letter = flipped.windows(5).position(|word| word == b"Newer").unwrap();
    flipped[letter] ^= 1;
    good.write("flipped", flipped).run(&["import", "files", "flipped"]).expect(2, &["damaged", "0 new, 0 updated"]);
    assert_eq!(good.contents(), before);

    good.write("cut", &text[..text.len() - 9])
        .run(&["import", "files", "cut"])
        .expect(2, &["incomplete", "1 new, 0 updated"]);
    assert_eq!(good.json(&["show", "1"])["title"], "Gadget1 breaks");
}

#[test]
fn concatenated_exports_both_load_and_an_unknown_kind_of_fact_is_kept() {
    let fact = r#"{"fact":{"issue":"llvm/llvm-project#1","kind":"of-a-later-kb","key":"k","learned_at":"2026-01-01T00:00:00Z","data":[1]}}"#;
    let first = export_text(&Sandbox::with(&issues(1))).replace("{\"end\"", &format!("{fact}\n{{\"end\""));
    let both =
        [first, export_text(&Sandbox::with(&[issue(2, 2)]))].map(|text| zstd::encode_all(text.as_bytes(), 1).unwrap());
    let sandbox = Sandbox::new();
    sandbox.write("both", both.concat()).run(&["import", "files", "both", "--mine"]).expect(0, &["2 new"]);
    assert!(export_text(&sandbox).contains(fact));
}
