//! `import mail`, against a loopback archive.

use serde_json::json;

use crate::support::archive::{Archive, attachment, attachment_path, bugzilla_mails, mail, stub};
use crate::support::fixtures::{RELEASE, TRUNK, crash, id};
use crate::support::http::{Reply, Server};
use crate::support::{Sandbox, wait_until};

#[test]
fn the_newest_month_comes_first_and_a_sync_refetches_only_recent_ones() {
    let (archive, sandbox) = (Archive::start(), Sandbox::new());
    for (month, number) in [("January", 1), ("February", 2), ("March", 3)] {
        archive.put_month(month, [number]);
    }
    archive.put("2019-March.txt.gz", [Reply::ok(bugzilla_mails(500, &crash(5, TRUNK), "Hm."))]);
    sandbox.run(&["import", "mail", &archive.url]).expect(0, &["4 new", "4 with a crash"]);
    let paths = archive.take_paths();
    assert_eq!(
        (&paths[..3], paths.len()),
        (&[String::new(), "2024-March.txt.gz".to_owned(), attachment_path(3)][..], 8)
    );
    let found = sandbox.answer(&crash(2, RELEASE))["matches"][0].take();
    assert_eq!((&found["id"], &found["state"]), (&json!(id(2)), &json!("unknown")));

    archive.put_month("March", [3, 4]);
    sandbox.run(&["sync"]).expect(0, &["1 new"]);
    assert_eq!(archive.take_paths(), ["", "2024-March.txt.gz", &attachment_path(4), "2024-February.txt.gz"]);
}

#[test]
fn since_bounds_the_walk_and_a_later_full_one_fetches_the_rest() {
    let (archive, sandbox) = (Archive::start(), Sandbox::new());
    archive.put_month("January", [1]);
    archive.put_month("March", [3]);
    sandbox.run(&["import", "mail", &archive.url, "--since", "2024-02"]).expect(0, &["1 new"]);
    assert!(!archive.take_paths().contains(&"2024-January.txt.gz".to_owned()));
    sandbox.run(&["import", "mail", &archive.url]).expect(0, &["1 new"]);
    assert!(!archive.take_paths().contains(&attachment_path(3)));
}

#[test]
fn a_missing_attachment_is_counted_and_tried_again_and_a_busy_server_is_waited_for() {
    let (archive, sandbox) = (Archive::start(), Sandbox::new());
    for (month, number) in [("January", 1), ("February", 2), ("March", 3)] {
        archive.put_month(month, [number]);
    }
    archive.put(&attachment_path(1), [Reply::new(404, &[], ""), attachment(1)]);
    archive.put(
        &attachment_path(2),
        [Reply::new(429, &[("retry-after", "0")], ""), Reply::new(503, &[], ""), Reply::Hangup, attachment(2)],
    );
    sandbox
        .run(&["import", "mail", &archive.url])
        .expect(0, &["2 new", "missing from the archive: 1", "waiting until"]);
    archive.take_paths();
    assert!(!sandbox.run(&["sync"]).expect(0, &["1 new"]).err.contains("missing"));
    assert!(!archive.take_paths().contains(&"2024-January.txt.gz".to_owned()));
}

#[test]
fn nothing_outside_the_base_is_fetched() {
    let (archive, elsewhere, sandbox) = (Archive::start(), Server::start(|_| Reply::Hangup), Sandbox::new());
    let paths = ["attachments/../../../secret.html", "attachments/..%2f..%2fsecret.html", "attachments/moved.html"];
    archive.put("2024-March.txt.gz", [Reply::ok(paths.map(|path| stub("March", 1, path)).concat())]);
    archive.put(paths[2], [Reply::new(302, &[("location", &elsewhere.url)], "")]);
    sandbox.run(&["import", "mail", &archive.url]).expect(0, &["missing from the archive: 3"]);
    assert_eq!(archive.take_paths(), ["", "2024-March.txt.gz", paths[2]]);
    assert_eq!(elsewhere.count(), 0);
}

#[test]
fn message_pages_stand_in_for_a_missing_mbox() {
    let (archive, sandbox) = (Archive::start(), Sandbox::new());
    let page = |subject: &str, body: &str| {
        Reply::ok(format!(
            "<HTML><H1>[llvm-bugs] {subject}</H1><I>Tue Mar  5 10:11:12 PST 2024</I>\n<!--beginarticle-->\n<PRE>{body}</PRE>\n<!--endarticle-->"
        ))
    };
    let link = format!("{}{}", archive.url, attachment_path(1));
    archive.put(
        "2024-March/date.html",
        [Reply::ok("<LI><A HREF=\"000001.html\">a</A><LI><A HREF=\"000002.html\">b</A><A HREF=\"thread.html\">c</A>")],
    );
    archive.put(
        "2024-March/000001.html",
        [page("[Bug 1] A", &format!("An HTML attachment was scrubbed...\nURL: &lt;<A HREF=\"{link}\">{link}</A>&gt;"))],
    );
    archive.put(
        "2024-March/000002.html",
        [page("[Bug 2] B", &crash(2, TRUNK).replace('&', "&amp;").replace('<', "&lt;"))],
    );
    archive.put(&attachment_path(1), [attachment(1)]);
    sandbox.run(&["import", "mail", &archive.url]).expect(0, &["2 new", "2 with a crash"]);
    assert_eq!(sandbox.json(&["show", "2"])["created_at"], "2024-03-05T10:11:12Z");
}

#[test]
fn a_killed_and_resumed_walk_equals_an_uninterrupted_one() {
    let (archive, whole, sandbox) = (Archive::start(), Sandbox::new(), Sandbox::new());
    archive.put_month("March", 1..=30);
    whole.run(&["import", "mail", &archive.url]).expect(0, &["30 new"]);
    archive.take_paths();
    archive.put(&attachment_path(5), [Reply::Silence, attachment(5)]);
    let mut import = sandbox.spawn(&["import", "mail", &archive.url]);
    wait_until(|| archive.count() == 28);
    import.kill().unwrap();
    import.wait().unwrap();
    archive.take_paths();
    sandbox.run(&["import", "mail", &archive.url]).expect(0, &["10 new"]);
    assert_eq!(archive.take_paths().len(), 12);
    assert_eq!(sandbox.contents(), whole.contents());
}

#[test]
fn a_fuzzers_notices_are_not_fetched() {
    let (archive, sandbox) = (Archive::start(), Sandbox::new());
    let notice = "Issue 4711 in oss-fuzz: llvm:clang-fuzzer: Stack-overflow in clang::Parser";
    let titled = |number, subject: &str| {
        stub("March", number, &attachment_path(number)).replace(&format!("[Bug {number}] As mailed"), subject)
    };
    archive.put("2024-March.txt.gz", [Reply::ok(titled(1, notice) + &titled(2, "[Bug 2] Found by OSS-Fuzz"))]);
    archive.put(&attachment_path(2), [attachment(2)]);
    archive.put("2024-April/date.html", [Reply::ok(format!("<LI><A HREF=\"000001.html\">[llvm-bugs] {notice}</A>"))]);
    assert!(!sandbox.run(&["import", "mail", &archive.url]).expect(0, &["1 new"]).err.contains("missing"));
    assert_eq!(archive.take_paths(), ["", "2024-April/date.html", "2024-March.txt.gz", &attachment_path(2)]);
}

#[test]
fn an_address_that_is_no_archive_is_refused() {
    let server = Server::start(|_| Reply::ok("<html>Welcome</html>"));
    Sandbox::new().run(&["import", "mail", &server.url]).expect(2, &["no pipermail index"]);
    Sandbox::new().run(&["sync"]).expect(2, &["nothing to sync"]);
}

#[test]
fn a_challenge_page_or_a_refusal_never_counts_as_a_finished_month() {
    let challenge = || Reply::ok("<html><h1>Making sure you are not a bot</h1></html>");
    for (reply, text) in [(challenge(), "other than an mbox"), (Reply::new(403, &[], "<html>"), "HTTP 403")] {
        let (archive, sandbox) = (Archive::start(), Sandbox::new());
        for (month, number) in [("January", 1), ("February", 2), ("March", 3)] {
            archive.put_month(month, [number]);
        }
        archive.put("2024-January.txt.gz", [reply.clone(), Reply::ok(stub("January", 1, &attachment_path(1)))]);
        archive.put(&attachment_path(2), [reply, attachment(2)]);
        sandbox
            .run(&["import", "mail", &archive.url])
            .expect(2, &["2024-January", text, "missing from the archive: 1", "1 new"]);
        sandbox.run(&["sync"]).expect(0, &["2 new"]);
    }
}

#[test]
fn bugzillas_updates_give_the_state() {
    let update = |day: u8, bug: u64, text: &str| {
        let body = format!("https://bugs.llvm.org/show_bug.cgi?id={bug}\n\n{text}\n");
        mail(&format!("{day:02} Apr 2019"), &format!("[Bug {bug}] Old gadget"), &body)
    };
    let changed = |from: &str, to: &str, status: &str| {
        format!(
            "Bo changed:\n\n   What    |Removed |Added\n-------\n Resolution|{from}  |{to}\n     Status|X  |{status}\n"
        )
    };
    let fixed = changed("---", "FIXED", "RESOLVED");
    let mails = [
        update(1, 1, &fixed),
        update(2, 1, "Bo changed:\n\n  CC| |bo\n"),
        update(1, 2, &changed("---", "WONTFIX", "RESOLVED")),
        update(1, 3, &fixed),
        update(2, 3, &changed("FIXED", "---", "REOPENED")),
        update(1, 4, &format!("Bug 4 depends on bug 1, which changed state.\n\n{fixed}")),
        update(1, 1, &changed("---", "INVALID", "RESOLVED")).replace("bugs.llvm.org", "gcc.gnu.org/bugzilla"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("old.mbox", mails.concat()).run(&["import", "files", "old.mbox"]).expect(0, &["5 new"]);
    let states = [1, 2, 3, 4].map(|bug| {
        let shown = sandbox.json(&["show", &format!("llvm-bugzilla#{bug}")]);
        json!([shown["state"], shown["resolution"], shown["closed_at"]])
    });
    let day = "2019-04-01T18:11:12Z";
    let expected = json!([
        ["closed", "completed", day],
        ["closed", "not-planned", day],
        ["open", "reopened", null],
        ["unknown", null, null]
    ]);
    assert_eq!(json!(states), expected);
}

#[test]
fn a_forgotten_issue_comes_back_from_a_finished_month() {
    let (archive, sandbox) = (Archive::start(), Sandbox::new());
    for (month, number) in [("January", 1), ("February", 2), ("March", 3)] {
        archive.put_month(month, [number]);
    }
    sandbox.run(&["import", "mail", &archive.url]).expect(0, &["3 new"]);
    let whole = sandbox.contents();
    sandbox.run(&["forget", "--issue", "1"]).expect(0, &[]);
    sandbox.run(&["import", "mail", &archive.url]).expect(0, &["1 new"]);
    assert_eq!(sandbox.contents(), whole);
}
