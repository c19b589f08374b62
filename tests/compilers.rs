//! GCC's and rustc's crashes, beside LLVM's.

use serde_json::{Value, json};

use crate::support::fixtures::{RELEASE, crash};
use crate::support::{Sandbox, column};

const GCC: &str = include_str!("../crash/tests/forms/gcc-gimple-assert.log");
const RUSTC: &str = include_str!("../crash/tests/forms/rustc-bug-macro.log");

fn report(url: &str, body: &str) -> Value {
    json!({ "url": url, "title": "It crashes", "state": "CLOSED", "closedAt": "2026-01-01T00:00:00Z", "body": body })
}

fn first_crash(sandbox: &Sandbox, log: &str) -> Value {
    sandbox.write("a.log", log).rows(&["match", "a.log"]).remove(0)["crashes"][0].take()
}

#[test]
fn a_crash_is_matched_only_within_its_compiler() {
    let alike = "opt: tree-vect-slp.cc:7254: void vect_schedule_slp_node(): Assertion `in vect_schedule_slp_node' failed.\n\
                 Stack dump:\n0. Program arguments: opt\n#0 0x00001715 vect_schedule_slp()\n#1 0x00001440 vect_slp_function()\n";
    let sandbox = Sandbox::with(&[
        report("https://github.com/llvm/llvm-project/issues/1", alike),
        report("https://github.com/llvm/llvm-project/issues/2", "About vect_schedule_slp_node, in words."),
    ]);
    let alone = first_crash(&sandbox, GCC);
    assert_eq!(json!([alone["matches"], alone["coverage"]]), json!([[], "none"]));
    sandbox.run(&["match", "--online", "a.log"]).expect(1, &["unsure", "none of GCC's issues", "buglist.cgi"]);
    sandbox.write("b.log", alike).run(&["same", "a.log", "b.log"]).expect(1, &[]);

    sandbox.import(&[
        report("https://gcc.gnu.org/bugzilla/show_bug.cgi?id=1", GCC),
        report("https://github.com/rust-lang/rust/issues/1", RUSTC),
        report("https://github.com/rust-lang/rust/issues/2", &crash(2, RELEASE)),
    ]);
    // On GCC's and rustc's trackers, even the same log is another bug too often.
    for (log, verdict, id) in [
        (GCC, "related", "gcc.gnu.org/bugzilla#1"),
        (RUSTC, "related", "rust-lang/rust#1"),
        (&crash(2, RELEASE), "known", "rust-lang/rust#2"),
    ] {
        let found = first_crash(&sandbox, log);
        let first = &found["matches"][0];
        assert_eq!(json!([found["verdict"], first["id"], first["outlook"]]), json!([verdict, id, null]));
    }
}

#[test]
fn a_mixed_log_is_grouped_gated_and_drafted_for_each_tracker() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", [GCC, RUSTC, &crash(1, RELEASE), GCC].concat());
    assert_eq!(sandbox.rows(&["cluster", "a.log"]).len(), 3);
    sandbox.run(&["cluster", "--write-baseline", "crashes.toml", "a.log"]).expect(0, &["added 3 crashes"]);
    sandbox.run(&["cluster", "--baseline", "crashes.toml", "a.log"]).expect(0, &["3 still there"]);
    let drafts = sandbox.rows(&["report", "a.log"]);
    let (urls, bodies) = (column(&drafts, "url"), column(&drafts, "body"));
    assert!(
        urls[0] == "null" && drafts[0]["advice"].to_string().contains("README.Bugs") && !bodies[0].contains('`'),
        "{drafts:?}"
    );
    assert!(
        urls[1].contains("rust-lang/rust/issues/new?") && urls[1].contains("I-ICE") && bodies[1].contains("### Meta")
    );
    assert!(bodies.iter().all(|body| !body.contains("/home/")));
}

#[test]
fn gccs_bugzilla_mail_gives_ids_comments_states_and_duplicates() {
    let mail = |day: u8, subject: &str, number: u32, body: &str| {
        format!(
            "From gcc-bugzilla at gcc.gnu.org  Mon Jan  {day} 10:00:00 2025\nFrom: gcc-bugzilla at gcc.gnu.org (ann)\n\
             Date: Mon, 0{day} Jan 2025 10:00:00 +0000\nSubject: [Bug {subject}\n\n\
             https://gcc.gnu.org/bugzilla/show_bug.cgi?id={number}\n\n{body}\n\n"
        )
    };
    let new = |text: &str| {
        format!("            Bug ID: 1\n           Summary: ICE in slp\n         Component: c++\n\n{text}")
    };
    let change = |resolution: &str, comment: &str| {
        format!(
            "           What    |Removed |Added\n---------------------\n             Status|NEW     |RESOLVED\n\
             \x20        Resolution|---     |{resolution}\n\n--- Comment #1 from Ann <ann at example dot com> ---\n{comment}"
        )
    };
    let mails = [
        mail(1, "c++/70] New: ICE in slp", 70, &new(GCC)),
        mail(2, "c++/71] New: Another", 71, &new("The same.")),
        mail(2, "c++/72] New: A third", 72, &new("Still there.")),
        mail(
            3,
            "tree-optimization/71] Another",
            71,
            &change("DUPLICATE", "Dup.\n\n*** This bug has been marked as a duplicate of bug 70 ***"),
        ),
        mail(4, "tree-optimization/70] [15 Regression] ICE in slp", 70, &change("FIXED", "Fixed on trunk.")),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("2025-January.txt", mails.concat()).json(&["import", "files", "2025-January.txt"]);
    let issue = sandbox.json(&["show", "gcc.gnu.org/bugzilla#70"]);
    assert_eq!(json!([issue["state"], issue["comments"]]), json!(["closed", ["Fixed on trunk."]]));
    assert_eq!(sandbox.json(&["show", "gcc.gnu.org/bugzilla#72"])["state"], "open");
    let found = first_crash(&sandbox, GCC);
    assert_eq!(found["matches"][0]["duplicates"], json!(["gcc.gnu.org/bugzilla#71"]));
}

#[test]
fn rustcs_fingerprint_check_is_no_one_bug() {
    let panic = |query: &str| {
        format!(
            "thread 'rustc' panicked at compiler/rustc_query_system/src/query/plumbing.rs:700:9:\n\
             Found unstable fingerprints for {query}(1a-2b): Ok\nstack backtrace:\n\
             \x20  0: rustc_query_system::query::plumbing::incremental_verify_ich_failed\n\
             \x20  1: rustc_query_system::query::plumbing::try_execute_query\n\
             error: the compiler unexpectedly panicked. this is a bug.\n"
        )
    };
    let sandbox = Sandbox::with(&[report("https://github.com/rust-lang/rust/issues/7", &panic("evaluate_obligation"))]);
    let answer = first_crash(&sandbox, &panic("optimized_mir"));
    assert!(answer["verdict"] != "known" && answer["matches"][0]["id"] == "rust-lang/rust#7", "{answer}");
}

#[test]
fn gcc_16s_command_line_fills_in_its_report_and_a_linkers_bus_error_sends_you_to_the_disk() {
    let sandbox = Sandbox::new();
    sandbox.write("gcc.log", include_str!("../crash/tests/forms/gcc-16-command-line.log"));
    sandbox
        .run(&["report", "gcc.log"])
        .expect(0, &["Version: gcc 16", "Target: aarch64-linux-gnu", "Command: cc1plus loom.cc -O3"]);
    sandbox.write("lld.log", include_str!("../crash/tests/forms/lld-bus-error-under-clang.log"));
    assert!(sandbox.json(&["report", "lld.log"])["advice"][0].as_str().unwrap().starts_with("check the disk"));
}
