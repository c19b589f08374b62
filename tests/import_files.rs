//! `import files`

use serde_json::{Value, json};

use crate::support::archive::{attachment_path, bugzilla_mails, stub};
use crate::support::fixtures::{
    RELEASE, TRUNK, attachment, closed, commented, crash, gzip, html_mail, id, issue, issues, json_lines, url, utf16,
    with, zip,
};
use crate::support::{Sandbox, column};

fn counts(new: u64, updated: u64, unchanged: u64, with_crash: u64) -> Value {
    json!({ "new": new, "updated": updated, "unchanged": unchanged, "with_crash": with_crash, "withdrawn": 0, "failed": 0 })
}

#[test]
fn all_three_forms_of_list_mail_give_the_same_issue() {
    let html = html_mail(7, "cast<Ty> fails", &crash(1, TRUNK));
    let unindented: String = html.lines().map(|line| format!("{}\n", line.trim_start())).collect();
    for form in [unindented, html.replace(' ', "\u{a0}"), attachment(&html)] {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.write("mail.txt", form).json(&["import", "files", "mail.txt"]), counts(1, 0, 0, 1));
        let shown = sandbox.json(&["show", &id(7)]);
        assert_eq!(
            (&shown["title"], &shown["labels"], &shown["state"]),
            (&json!("cast<Ty> fails"), &json!(["backend:X86", "new issue"]), &json!("unknown"))
        );
        assert_eq!(shown["crashes"][0]["entries"][0], "<eof> parser at end of file");
        assert!(!shown["body"].as_str().unwrap().contains("<img"));
    }
}

#[test]
fn a_saved_page_has_its_id_and_a_plain_report_does_not_borrow_one() {
    let sandbox = Sandbox::new();
    let page = format!(
        "search\n\nllvm / llvm-project\n\nGadgets break #42\n\nOpen ann opened 4 weeks ago\n\nann commented 4 weeks ago\n\nOn Linux.\nbo commented 3 weeks ago\n\n{}",
        crash(1, TRUNK)
    );
    sandbox
        .write("in/page.txt", page)
        .write("in/deeper/report.md", format!("# Our gadget, see #1613\n\n{}", crash(2, TRUNK)))
        .write("in/.hidden", [0; 9]);
    assert_eq!(sandbox.json(&["import", "files", "in"]), counts(2, 0, 0, 2));
    let page = sandbox.json(&["show", "42"]);
    assert_eq!(
        (&page["title"], &page["state"], &page["body"]),
        (&json!("Gadgets break"), &json!("open"), &json!("On Linux."))
    );
    assert_eq!(sandbox.answer(&crash(1, RELEASE))["matches"][0]["id"], id(42));
    let report = sandbox.answer(&crash(2, RELEASE))["matches"][0].take();
    assert!(
        report["id"].as_str().unwrap().starts_with("local#") && report["title"] == "Our gadget, see #1613",
        "{report}"
    );
}

#[test]
fn json_reads_the_same_in_every_layout_and_twice_changes_nothing() {
    let records = [
        issue(1, 1),
        json!({ "number": 2.0, "title": "Bare {\"}", "body": null, "labels": null, "comments": [null, { "body": null }], "closedAt": "0001-01-01T00:00:00Z" }),
    ];
    let (lines, array) = (json_lines(&records), json!(records));
    let expected = Sandbox::with(&records).contents();
    for layout in [
        array.to_string().into_bytes(),
        format!("{array:#}").into_bytes(),
        utf16(&format!("{array:#}")),
        gzip(&lines),
        format!("\u{feff}{}", lines.replace('\n', "\r\n\r\n")).into_bytes(),
    ] {
        let sandbox = Sandbox::new();
        assert_eq!(
            sandbox.write("a", layout).json(&["import", "files", "a", "--repo", "llvm/llvm-project"]),
            counts(2, 0, 0, 1)
        );
        assert_eq!(sandbox.json(&["import", "files", "a", "--repo", "llvm/llvm-project"]), counts(0, 0, 2, 1));
        assert_eq!(sandbox.contents(), expected);
    }
    assert_eq!(Sandbox::new().write("none", "[]\n").json(&["import", "files", "none"]), counts(0, 0, 0, 0));
}

#[test]
fn a_record_with_fewer_keys_updates_without_erasing() {
    let sandbox = Sandbox::with(&issues(1));
    assert_eq!(sandbox.import(&[closed(json!({ "number": 1 }), "2024-01-01")]), counts(0, 1, 0, 1));
    let shown = sandbox.json(&["show", "1"]);
    assert_eq!((&shown["state"], &shown["title"]), (&json!("closed"), &json!("Gadget1 breaks")));
}

#[test]
fn comments_are_read_and_llvmbots_echo_is_dropped() {
    let echo = format!("\n@llvm/issue-subscribers-clang\n\nAuthor: ann\n\n<details>\n{}</details>\n", crash(1, TRUNK));
    let sandbox =
        Sandbox::with(&[with(issue(1, 1), json!({ "comments": [{ "body": echo }, { "body": crash(2, TRUNK) }] }))]);
    assert_eq!(sandbox.json(&["stats"])["crashes"], 2);
    assert_eq!(sandbox.answer(&crash(2, RELEASE))["verdict"], "known");
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_is_kept() {
    let sandbox = Sandbox::new();
    let array = json!([issue(3, 3), issue(4, 4)]).to_string();
    sandbox
        .write("lines.jsonl", format!("{}\n{{\"number\": oops\n{{}}\n{}\n", issue(1, 1), issue(2, 2)))
        .write("cut.json", &array[..array.len() - 50]);
    sandbox.write("binary", [0; 64]).write("empty", "").write("huge.txt", gzip("x".repeat(33 << 20)));
    let named = [
        "lines.jsonl:2:",
        "lines.jsonl:3:",
        "cut.json: the JSON is cut short",
        "binary: it is a binary file",
        "empty: it is empty",
        "missing:",
        "limit of 32 MiB",
        "3 new",
        "7 failed",
    ];
    sandbox
        .run(&["import", "files", "lines.jsonl", "cut.json", "binary", "empty", "missing", "huge.txt"])
        .expect(2, &named);
    assert_eq!(sandbox.json(&["stats"])["issues"], 3);
}

#[cfg(unix)]
#[test]
fn a_link_loop_in_a_folder_is_walked_once() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.log", crash(1, TRUNK));
    std::os::unix::fs::symlink(sandbox.path("in"), sandbox.path("in/again")).unwrap();
    sandbox.run(&["import", "files", "in"]).expect(0, &["1 new", "loop"]);
    assert_eq!(column(&sandbox.rows(&["extract", "in"]), "log"), ["in/a.log"]);
}

#[test]
fn local_mail_of_both_eras_is_read() {
    let sandbox = Sandbox::new();
    let description = format!("From the start it crashed:\n{}", crash(1, TRUNK));
    sandbox.write(
        "old.mbox",
        bugzilla_mails(500, &description, "Still broken.") + &stub("March", 90_001, &attachment_path(1)),
    );
    let html = html_mail(90_002, "New gadget", &crash(2, TRUNK)).replace('=', "=3D");
    sandbox.write("new.eml", format!("From: ann@example.org\nSubject: [Bug 90002] New gadget\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n{html}"));
    sandbox.run(&["import", "files", "old.mbox", "new.eml"]).expect(0, &["3 new", "2 with a crash", "only a title: 1"]);
    let old = sandbox.json(&["show", "llvm-bugzilla#500"]);
    assert_eq!(
        (&old["title"], &old["comments"], &old["body"]),
        (&json!("Old gadget breaks"), &json!(["Still broken."]), &json!(description.trim()))
    );
    assert_eq!(sandbox.json(&["show", "90002"])["crashes"][0]["entries"][0], "<eof> parser at end of file");
}

#[test]
fn one_issue_from_two_sources_is_one_record_in_either_order() {
    let migrated = with(
        closed(issue(31, 1), "2022-01-01"),
        json!({ "body": "|  |  |\n| --- | --- |\n| Bugzilla Link | [500](https://llvm.org/bz500) |\n\nText" }),
    );
    let duplicate = "*** This bug has been marked as a duplicate of bug 500 ***";
    let files = [
        ("tracker.jsonl", json_lines(&[migrated, commented(issue(32, 2), "Confirmed")])),
        ("old.mbox", bugzilla_mails(500, "As mailed", "Hm.") + &bugzilla_mails(501, &crash(5, TRUNK), duplicate)),
        ("mail.html", html_mail(32, "As mailed", "As mailed")),
    ];
    let [forwards, backwards] = [[0, 1, 2], [2, 1, 0]].map(|order| {
        let sandbox = Sandbox::new();
        for (name, content) in order.map(|index| &files[index]) {
            sandbox.write(name, content).json(&["import", "files", name]);
        }
        assert_eq!(sandbox.json(&["stats"])["issues"], 3);
        assert_eq!(sandbox.json(&["show", "llvm-bugzilla#500"])["id"], id(31));
        assert_eq!(sandbox.json(&["show", "32"])["title"], "Gadget2 breaks");
        let found = sandbox.answer(&crash(5, RELEASE))["matches"][0].take();
        assert_eq!((&found["id"], &found["duplicates"]), (&json!(id(31)), &json!(["llvm-bugzilla#501"])));
        sandbox.contents()
    });
    assert_eq!(forwards, backwards);
}

#[test]
fn gitlabs_json_and_wrapped_lists_are_read() {
    let gitlab = json!({
        "id": 900, "iid": 3, "web_url": "https://gitlab.example.com/cc/tools/dsp/-/issues/3", "title": "Ours", "state": "opened",
        "description": crash(3, TRUNK), "labels": ["crash"], "author": { "username": "ann", "name": "Ann" },
    });
    let sandbox = Sandbox::with(&[
        gitlab,
        json!({ "total_count": 1, "items": [issue(1, 1)] }),
        json!({ "iid": 1, "title": "No URL" }),
    ]);
    let shown = sandbox.json(&["show", "3"]);
    assert_eq!(
        json!([shown["id"], shown["state"], shown["author"], shown["crashes"][0]["kind"]]),
        json!(["gitlab.example.com/cc/tools/dsp#3", "open", "ann", "assertion"])
    );
    assert_eq!(sandbox.json(&["show", "1"])["title"], "Gadget1 breaks");
}

#[test]
fn a_trackers_csv_is_read_row_by_row() {
    let body = format!("\"{}\"", crash(7, TRUNK).replace('"', "\"\""));
    let github = format!(
        "number,url,title,body,state,closed_at,labels\n7,{},A,{body},CLOSED,2024-03-05 10:00:00,\"a,b\"\n\n8,,B,,open,,\n",
        url(7)
    );
    let semicolons = format!(
        "Our issues\r\nNumber;Title;Description;State;Closed At (UTC);Labels\r\n7.0;A;{body};Closed;2024-03-05T10:00:00Z;a,b\r\n8;B;;Open;;\r\n"
    );
    for table in [github.into_bytes(), utf16(&semicolons)] {
        let sandbox = Sandbox::new();
        assert_eq!(
            sandbox.write("table", table).json(&["import", "files", "table", "--repo", "llvm/llvm-project"]),
            counts(2, 0, 0, 1)
        );
        let shown = sandbox.json(&["show", &id(7)]);
        assert_eq!(
            json!([shown["title"], shown["closed_at"], shown["labels"]]),
            json!(["A", "2024-03-05T10:00:00Z", ["a", "b"]])
        );
    }
    let sandbox = Sandbox::with(&issues(1));
    sandbox.write(
        "bugzilla",
        "\"Bug ID\",\"Status\",\"Summary\",\"Changed\"\n1,NEW,Theirs,2024-01-01\n2,NEW,Other,01/02/2024\n",
    );
    sandbox
        .run(&["import", "files", "bugzilla"])
        .expect(2, &["bugzilla:3: \"01/02/2024\" is not a time", "1 new, 0 updated"]);
    sandbox.run(&["import", "files", "bugzilla", "--repo", "bugs.example.com/cc"]).expect(2, &["1 new, 0 updated"]);
    assert_eq!(sandbox.json(&["show", "bugs.example.com/cc#1"])["title"], "Theirs");
}

#[test]
fn a_list_of_issues_never_becomes_one_report() {
    let (array, lines) = (json!(issues(2)), json_lines(&issues(2)));
    let disguises = [
        format!("Showing 2 issues\n\n{array}\n"),
        format!("# Our \"issues\"\n\n```json\n{array:#}\n```\nThat is all.\n"),
        format!("$ gh issue list\n{lines}$ "),
        format!("issues = {array};"),
    ];
    for list in disguises.map(String::into_bytes).into_iter().chain([zip(&[("a.jsonl", lines.into_bytes())])]) {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.write("list", list).json(&["import", "files", "list"]), counts(2, 0, 0, 2));
        assert_eq!(sandbox.json(&["show", "2"])["title"], "Gadget2 breaks");
    }
    let whole = array.to_string();
    for (list, form) in [
        (format!("Showing 2 issues\n{}", &whole[..whole.len() - 9]), "broken JSON"),
        ("issues = [{'number': 1, 'title': 'a'}, {'number': 2, 'title': 'b'}]".to_owned(), "Python"),
        ("- number: 1\n  title: a\n- number: 2\n  title: b\n".to_owned(), "YAML"),
        ("<bugzilla><bug><bug_id>1</bug_id><short_desc>a</short_desc></bug><bug><bug_id>2</bug_id><short_desc>b</short_desc></bug>".to_owned(), "XML"),
        ("1\tOPEN\ta\tcrash\n2\tCLOSED\tb\t\n".to_owned(), "a table"),
    ] {
        Sandbox::new().write("list", list).run(&["import", "files", "list"]).expect(2, &[form, "0 new"]);
    }
    let quoting = format!(
        "It crashes:\n{}\nwhile parsing\n{}\n",
        crash(5, TRUNK),
        json!([{ "number": 1, "title": "a" }, { "number": 2, "title": "b" }])
    );
    assert_eq!(Sandbox::new().write("report", quoting).json(&["import", "files", "report"]), counts(1, 0, 0, 1));
}
