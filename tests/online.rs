//! `--online`, against a loopback search, and what is said when only the starter set was searched.

use serde_json::{Value, json};

use crate::support::fixtures::{Build, RELEASE, TRUNK, closed, commented, crash, id, issue, issues, with};
use crate::support::http::{Message, Reply, Server};
use crate::support::{Run, Sandbox, TOKEN};

/// Finds the issues that have every quoted term, anywhere.
fn github(issues: Vec<Value>) -> Server {
    Server::start(move |request| {
        if let Some((path, _)) = request.subject.split_once("/comments") {
            let issue = issues.iter().find(|issue| path.ends_with(&format!("/issues/{}", issue["number"]))).unwrap();
            return Reply::ok(issue["comments"].to_string());
        }
        let query = parameter(request, "q");
        let has_terms =
            |issue: &&Value| query.split('"').skip(1).step_by(2).all(|term| issue.to_string().contains(term));
        let as_hit =
            |issue: &Value| with(issue.clone(), json!({ "comments": issue["comments"].as_array().unwrap().len() }));
        let hits: Vec<Value> = issues.iter().filter(has_terms).map(as_hit).collect();
        Reply::ok(json!({ "total_count": hits.len(), "items": hits[..hits.len().min(100)] }).to_string())
    })
}

fn parameter(request: &Message, name: &str) -> String {
    let query = request.subject.split_once('?').unwrap().1;
    url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).unwrap_or_default().1.into()
}

fn online(sandbox: &Sandbox, server: &Server, arguments: &[&str]) -> Run {
    Run::of(
        sandbox
            .command(&[arguments, &["--online", "--api-url", &server.url]].concat())
            .env_remove("GH_ENTERPRISE_TOKEN"),
    )
}

#[test]
fn a_first_user_gets_an_answer_with_no_store_and_no_token() {
    let backported = with(closed(issue(1, 1), "2024-03-10"), json!({ "labels": [{ "name": "release:backport" }] }));
    let (server, sandbox) = (github(vec![backported, issue(2, 2)]), Sandbox::new());
    sandbox.write("a.log", crash(1, RELEASE)).write("new.log", crash(9, TRUNK));
    let shown =
        ["known  very likely llvm/llvm-project#1 ", "try 19", "searched  \"foldWidget1\": 1 issue", "= llvm::Gadget1"];
    assert_eq!(online(&sandbox, &server, &["match", "--explain", "a.log"]).expect(0, &shown).err, "");
    online(&sandbox, &server, &["match", "new.log"]).expect(1, &["unsure  nothing close", "no search had any hit"]);
    online(&sandbox, &server, &["report", "a.log"]).expect(0, &["Already fixed: upgrade", &id(1)]);
    online(&sandbox, &server, &["report", "new.log"]).expect(0, &["Do not file this yet"]);
    let in_passing =
        github(vec![with(issue(3, 3), json!({ "title": "Rename visitWidget9 and combineAll9", "body": "Style." }))]);
    online(&sandbox, &in_passing, &["report", "new.log"]).expect(0, &["File it at"]);
    let answer = online(&sandbox, &server, &["match", "--json", "a.log"]).rows()[0]["crashes"][0].take();
    assert_eq!(
        json!([answer["coverage"], answer["online"]["error"], answer["search_url"]]),
        json!(["tracker", null, null])
    );
    assert!(!sandbox.path("db").exists());
    for request in server.take_requests() {
        assert!(parameter(&request, "q").starts_with("repo:llvm/llvm-project is:issue \""));
        let sent = format!("{request:?}");
        assert!(["ann", "widget.c", "Wall", "authorization"].iter().all(|private| !sent.contains(private)), "{sent}");
    }
}

#[test]
fn comments_are_read_for_at_most_three_hits_and_may_hold_the_log() {
    let twins = (1..=6).map(|number| commented(closed(issue(number, 1), &format!("2025-01-0{number}")), "Me too"));
    let in_comment = commented(with(issue(7, 7), json!({ "title": "Help", "body": "It died." })), &crash(7, TRUNK));
    let (server, sandbox) = (github(twins.chain([in_comment]).collect()), Sandbox::new());
    online(sandbox.write("1.log", crash(1, TRUNK)), &server, &["match", "1.log"]).expect(1, &["related", "6 times"]);
    let (searches, others): (Vec<_>, Vec<_>) =
        server.take_requests().into_iter().partition(|request| request.subject.starts_with("/search/issues?"));
    assert_eq!((searches.len(), others.len()), (3, 3));
    online(sandbox.write("7.log", crash(7, RELEASE)), &server, &["match", "7.log"])
        .expect(0, &[&id(7), "in comment 1"]);
}

#[test]
fn a_search_that_finds_too_much_is_narrowed() {
    let mention = |number| with(issue(number, 0), json!({ "body": "About foldWidget1." }));
    let (server, sandbox) = (github((1..=101).map(mention).chain([issue(102, 1)]).collect()), Sandbox::new());
    online(sandbox.write("a.log", crash(1, RELEASE)), &server, &["match", "a.log"])
        .expect(0, &["\"foldWidget1\": 102 issues", "\"foldWidget1\" \"visitWidget1\" \"combineAll1\"", &id(102)]);
}

#[test]
fn a_folder_costs_one_lookup_for_each_different_crash() {
    let (server, sandbox) = (github(issues(2)), Sandbox::new());
    for (number, version) in ["15.0.7", "16.0.6", "17.0.6", "18.1.8"].into_iter().enumerate() {
        sandbox
            .write(&format!("logs/{number}"), [1, 2, 1].map(|bug| crash(bug, Build { version, ..RELEASE })).concat());
    }
    let rows = online(&sandbox, &server, &["match", "--json", "logs"]).rows();
    assert!(rows.len() == 4 && rows.iter().all(|row| row["crashes"][2]["matches"][0]["id"] == id(1)));
    assert_eq!(server.count(), 6);
}

#[test]
fn any_trouble_gives_the_offline_answer_and_never_says_new() {
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "4000000000")];
    for (reply, note, requests) in [
        (Reply::new(403, &spent, "{}"), "rate limit is reached", 1),
        (Reply::new(429, &[], ""), "rate limit is reached", 1),
        (Reply::new(200, &spent, r#"{"total_count":0,"items":[]}"#), "rate limit is reached", 1),
        (Reply::new(422, &[], "{}"), "HTTP 422", 2),
        (Reply::new(503, &[], ""), "HTTP 503", 1),
        (Reply::ok(r#"{"total_count":0,"incomplete_results":true,"items":[]}"#), "incomplete", 6),
        (Reply::ok("<html>Sign in to the hotel's network"), "not GitHub's", 2),
        (Reply::Hangup, "cannot be reached", 1),
        (Reply::Silence, "timed out", 1),
    ] {
        let (server, sandbox) = (Server::start(move |_| reply.clone()), Sandbox::with(&issues(1)));
        sandbox.write("logs/a", crash(1, RELEASE)).write("logs/b", crash(9, TRUNK));
        let run = online(&sandbox, &server, &["match", "--timeout", "3", "logs"])
            .expect(0, &[note, &id(1), "unsure  ", "/issues?q="]);
        assert!(run.out.starts_with("note: this is the offline answer") && !run.out.contains("new  "), "{}", run.out);
        assert_eq!(server.count(), requests, "{note}");
        let report = online(&sandbox, &server, &["report", "--json", "--timeout", "0.5", "logs/b"]).rows().remove(0);
        assert!(report["coverage"] == "store" && report["online"]["error"].is_string(), "{report}");
    }
}

#[test]
fn a_token_is_used_and_a_refused_one_is_done_without() {
    for status in [401, 403] {
        let refusing = Server::start(move |request| match request.header("authorization") {
            "" => Reply::ok(r#"{"total_count":0,"items":[]}"#),
            token => Reply::new(status, &[], json!({ "message": token }).to_string()),
        });
        let sandbox = Sandbox::new();
        let run = sandbox.write("a.log", crash(1, RELEASE)).run(&[
            "-v",
            "match",
            "--online",
            "--api-url",
            &refusing.url,
            "a.log",
        ]);
        let run = run.expect(1, &["refused the token", "0 issues"]);
        assert_eq!(refusing.take_requests()[0].header("authorization"), format!("Bearer {TOKEN}"));
        assert!(!(run.out + &run.err).contains(TOKEN));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_ca_certificates_the_answer_is_the_offline_one() {
    let (server, sandbox) = (github(Vec::new()), Sandbox::with(&issues(1)));
    sandbox.write("a.log", crash(1, RELEASE)).write("certificates/none.pem", "");
    let mut command = sandbox.command(&["match", "--online", "--api-url", &server.url, "a.log"]);
    command
        .env("SSL_CERT_FILE", sandbox.path("certificates/none.pem"))
        .env("SSL_CERT_DIR", sandbox.path("certificates"));
    Run::of(&mut command).expect(0, &["this is the offline answer", "certificates", &id(1)]);
}

#[test]
fn it_fills_the_gap_of_an_old_store_and_leaves_that_as_it_is() {
    let sandbox = Sandbox::with(&issues(1));
    sandbox.json(&["note", "1", "Use -O1"]);
    let source =
        json!({ "name": "github llvm/llvm-project --crashes", "synced_at": "2024-01-01T00:00:00Z", "cursor": null });
    let export = format!("{{\"kb_export\":2}}\n{}\n{{\"end\":{{\"reports\":0}}}}\n", json!({ "source": source }));
    sandbox.write("old", export).json(&["import", "files", "old"]);
    let before = sandbox.contents();
    sandbox.write("1.log", crash(1, RELEASE)).write("2.log", crash(2, RELEASE));
    sandbox.run(&["match", "2.log"]).expect(1, &["weeks old", "--online"]);

    let fixed = with(closed(issue(1, 1), "2024-03-10"), json!({ "updatedAt": "2024-03-10T12:00:00Z" }));
    let server = github(vec![fixed, issue(2, 2)]);
    assert_eq!(online(&sandbox, &server, &["match", "2.log"]).expect(0, &[&id(2)]).err, "");
    online(&sandbox, &server, &["match", "1.log"]).expect(0, &["closed 2024-03", "Use -O1"]);
    assert_eq!(parameter(&server.take_requests()[0], "sort"), "updated");
    assert_eq!(sandbox.contents(), before);
}

#[test]
fn an_answer_from_the_starter_set_alone_says_so_first_and_does_not_advise_filing() {
    let with_own_crash = Sandbox::new();
    with_own_crash.write("own.log", crash(5, TRUNK)).json(&["add", "own.log"]);
    for sandbox in [Sandbox::new(), with_own_crash] {
        sandbox.write("my crash.log", crash(9, RELEASE));
        for (command, code) in [("match", 1), ("report", 0)] {
            let link = "https://github.com/llvm/llvm-project/issues?q=is%3Aissue+%22foldWidget9%22";
            let run = sandbox
                .run(&[command, "my crash.log"])
                .expect(code, &[&format!("kb {command} --online 'my crash.log'"), link]);
            assert!(run.out.starts_with("note: kb has only its built-in starter set"), "{}", run.out);
            assert!(!run.out.contains("File it") && !run.out.contains("new  "), "{}", run.out);
        }
        assert_eq!(sandbox.answer(&crash(9, RELEASE))["coverage"], "starter");
    }
}

#[test]
fn a_compiler_that_is_not_stock_sends_only_upstreams_words() {
    let (server, sandbox) = (github(vec![issue(1, 1)]), Sandbox::with(&[issue(2, 2)]));
    let frames = ["llvm::Falcon::fuseKernels".to_owned(), "clang::Sema::BuildUsingShadowDecl".to_owned()];
    let stock = crate::support::fixtures::log("Lanes && \"falcon has no lanes\"", "Fuse.cpp", &frames, TRUNK);
    for log in [
        stock.replace("-Wall", "-fpass-plugin=/opt/x.so"),
        stock.replace("bin/clang", "bin/acmecc"),
        stock.replace("https://github.com/llvm/llvm-project/issues/", "https://jira.example.com/"),
        stock.replace("clang version", "Acme clang version"),
        stock.replace("llvm::Falcon", "mlir::falcon::Tiler"),
    ] {
        sandbox.write("a.log", &log);
        online(&sandbox, &server, &["match", "a.log"]).expect(1, &["known to be upstream's"]);
        let sent = format!("{:?}", server.take_requests()).to_lowercase();
        assert!(
            sent.contains("buildusingshadowdecl") && !sent.contains("falcon") && !sent.contains("fusekernels"),
            "{sent}"
        );
    }
}

#[test]
fn an_odd_hit_does_not_lose_its_page_and_an_enterprise_base_keeps_its_path() {
    let deleted_user = with(issue(1, 1), json!({ "user": null, "state_reason": "something_new", "comments": 0 }));
    let page = json!({ "total_count": 2, "items": [{ "number": [], "title": 7 }, deleted_user] }).to_string();
    let (server, sandbox) = (Server::start(move |_| Reply::ok(page.clone())), Sandbox::new());
    sandbox.write("a.log", crash(1, RELEASE));
    for path in ["/api/v3", "/api", "/api/graphql"] {
        sandbox
            .run(&["match", "--online", "--api-url", &format!("{}{path}", server.url), "a.log"])
            .expect(0, &[&id(1)]);
        assert!(server.take_requests().iter().all(|request| request.subject.starts_with("/api/v3/search/issues?")));
    }
    let host = server.url.trim_start_matches("http://");
    let by_host = Run::of(sandbox.command(&["match", "--online", "--timeout", "1", "a.log"]).env("GH_HOST", host));
    by_host.expect(1, &[&format!("https://{host} cannot be reached")]);
}

#[test]
fn a_hit_is_weighed_as_it_would_be_in_the_store() {
    let echo = format!("\n@llvm/issue-subscribers-clang\n\nAuthor: ann\n\n<details>\n{}</details>\n", crash(5, TRUNK));
    let issues = vec![commented(issue(1, 1), &echo)];
    let (stored, sandbox) = (Sandbox::with(&issues), Sandbox::new());
    sandbox.write("a.log", crash(1, RELEASE));
    let fetched = online(&sandbox, &github(issues), &["match", "--json", "a.log"]).rows()[0]["crashes"][0].take();
    let shares = |answer: &Value| answer["matches"][0]["evidence"]["shares"].clone();
    assert_eq!(shares(&fetched), shares(&stored.answer(&crash(1, RELEASE))));
}
