//! What is published, kept and forgotten of a user's own data.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::Sandbox;
use crate::support::fixtures::{RELEASE, TRUNK, commented, crash, id, issue, issues, with};
use crate::support::tracker::Tracker;

const SECRET: &str = "hunter2falcon";

fn in_a_build(bug: u64) -> String {
    format!("+ export TOKEN={SECRET}\n[1/9] Building a.o\n{}[3/9] Uploading with {SECRET}\n", crash(bug, TRUNK))
}

fn at(url: &str, bug: u64) -> serde_json::Value {
    with(issue(bug, bug), json!({ "url": url, "title": format!("About {SECRET}") }))
}

/// Whether any file of the store or its index has the secret. The index keeps its records in Base64.
fn is_on_disk(sandbox: &Sandbox) -> bool {
    kb_unpack::files_below(&sandbox.path("db")).into_iter().any(|found| match found {
        kb_unpack::Listed::File(file) => {
            let text = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
            text.contains(SECRET)
                || (0..3).any(|start| text.contains(&BASE64_STANDARD.encode(&SECRET[start..start + 9])))
        }
        kb_unpack::Listed::LinkLoop(_) => false,
    })
}

#[test]
fn a_public_export_holds_the_compilers_trackers_and_says_what_it_left_out() {
    let sandbox = Sandbox::with(&[
        issue(1, 1),
        at("https://github.com/acme/dsp/issues/2", 2),
        at("https://git.example.com/llvm/llvm-project/issues/3", 3),
    ]);
    sandbox.write(&format!("{SECRET}/build.log"), in_a_build(4)).json(&["import", "files", SECRET]);
    sandbox.write("own.log", crash(5, TRUNK).replace("widget.c", &format!("{SECRET}.c")));
    sandbox.json(&["add", "own.log", "--to", "1"]);
    sandbox.json(&["add", "own.log", "--title", SECRET]);
    sandbox.json(&["note", "1", SECRET]);

    let public = sandbox.exported(&["--crashes"]);
    assert!(public.contains(&id(1)) && !public.contains(SECRET) && !public.contains("acme"), "{public}");
    sandbox.run(&["export", "--crashes", "public.zst"]).expect(0, &["left out", "acme/dsp", "1 note"]);
    let wider = sandbox.exported(&["--crashes", "--repo", "acme/dsp"]);
    assert!(wider.contains("acme/dsp#2") && wider.contains(&id(1)) && !wider.contains("git.example.com"), "{wider}");
    assert!(sandbox.exported(&[]).contains("Uploading with"));
}

#[test]
fn an_added_log_is_kept_as_its_crash_alone() {
    let sandbox = Sandbox::with(&issues(1));
    sandbox.write("a.log", in_a_build(8)).json(&["add", "a.log"]);
    sandbox.write("b.log", in_a_build(9)).json(&["add", "b.log", "--to", "1"]);
    assert!(!sandbox.exported(&[]).contains(SECRET) && !is_on_disk(&sandbox));
    assert_eq!(sandbox.answer(&crash(8, RELEASE))["verdict"], "known");
    assert_eq!(sandbox.answer(&crash(9, RELEASE))["matches"][0]["id"], id(1));
}

#[test]
fn what_is_forgotten_leaves_the_disk() {
    let forgettings: [&[&str]; 2] = [&["forget", "--issue", "2"], &["forget", "1"]];
    for forget in forgettings {
        let sandbox = Sandbox::with(&issues(30));
        match forget[1] {
            "1" => sandbox.json(&["note", "1", &format!("Use {SECRET} here")]),
            _ => sandbox.import(&[commented(with(issue(2, 2), json!({ "title": SECRET })), SECRET)]),
        };
        assert!(is_on_disk(&sandbox));
        sandbox.run(forget).expect(0, &[]);
        assert!(!is_on_disk(&sandbox), "{forget:?}");
    }
}

#[test]
fn an_export_replaces_only_an_export() {
    let sandbox = Sandbox::with(&issues(1));
    let packed = zstd::encode_all(&b"{\"mine\":1}\n"[..], 1).unwrap();
    for (name, content) in [("backup.tar.zst", &packed[..]), ("kb-export.jsonl.zst", b"notes"), ("a.jsonl", b"{}\n")] {
        sandbox.write(name, content).run(&["export", name]).expect(2, &["not an export"]);
        assert_eq!(fs::read(sandbox.path(name)).unwrap(), content);
    }
    (0..2).for_each(|_| _ = sandbox.run(&["export", "any name"]).expect(0, &[]));
}

#[test]
fn the_token_for_github_goes_to_no_other_host() {
    let (tracker, sandbox) = (Tracker::start(issues(1)), Sandbox::new());
    let run = |arguments: &[&str]| {
        let mut command = sandbox.command(arguments);
        command.env_remove("GH_ENTERPRISE_TOKEN").env("GH_TOKEN", SECRET).env("GITHUB_TOKEN", SECRET);
        crate::support::Run::of(&mut command)
    };
    run(&tracker.import(&[])).expect(2, &["GH_ENTERPRISE_TOKEN"]);
    sandbox.write("a.log", crash(1, RELEASE));
    run(&["match", "--online", "--api-url", &tracker.server.url, "a.log"]);
    let requests = tracker.server.take_requests();
    assert!(!requests.is_empty() && !format!("{requests:?}").contains(SECRET));
}
