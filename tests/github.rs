//! `import github` and `sync`, against a loopback tracker.

use serde_json::{Value, json};

use crate::support::fixtures::{RELEASE, closed, commented, crash, id, issue, issues, json_lines, url, with};
use crate::support::http::{Reply, Server};
use crate::support::tracker::{Poison, Tracker, page};
use crate::support::{Run, Sandbox, TOKEN, wait_until};

fn imported(tracker: &Tracker) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&tracker.import(&[])).expect(0, &[]);
    sandbox
}

fn page_sizes(tracker: &Tracker) -> Vec<u64> {
    tracker.server.take_requests().iter().map(|request| request.json()["variables"]["n"].as_u64().unwrap()).collect()
}

fn graphql(data: Value, errors: Value) -> Reply {
    Reply::ok(json!({ "data": data, "errors": errors }).to_string())
}

#[test]
fn a_request_carries_100_bodies_or_25_threads_and_a_sync_only_what_changed() {
    let tracker = Tracker::start(issues(60));
    let sandbox = imported(&tracker);
    assert_eq!(page_sizes(&tracker), [100, 25, 25, 25]);
    sandbox.run(&["sync"]).expect(0, &["0 new, 0 updated, 0 unchanged"]);
    assert_eq!(page_sizes(&tracker).len(), 1);

    tracker.put(with(closed(issue(3, 3), "2024-06-01"), json!({ "updatedAt": "2024-06-01T12:00:00Z" })));
    tracker.put(with(issue(61, 61), json!({ "updatedAt": "2024-06-02T12:00:00Z" })));
    sandbox.run(&["sync"]).expect(0, &["1 new, 1 updated, 0 unchanged"]);
    assert_eq!(sandbox.answer(&crash(3, RELEASE))["matches"][0]["state"], "closed");
    sandbox.run(&["stats"]).expect(0, &["github llvm/llvm-project", "updated today"]);
    let stored = std::fs::read(sandbox.path("db/kb.sqlite")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(TOKEN));
}

#[test]
fn reports_come_newest_first_then_comments_on_crashes_and_then_the_rest() {
    let question =
        |number| with(issue(number, number), json!({ "title": "How?", "body": "A question.", "labels": [] }));
    let tracker = Tracker::start(vec![
        issue(1, 1),
        commented(question(2), &crash(2, RELEASE)),
        with(question(3), json!({ "title": "It segfaults" })),
        with(issue(4, 4), json!({ "labels": [] })),
        question(5),
    ]);
    let sandbox = Sandbox::new();
    tracker.script([None, None].into_iter().chain(vec![Some(Reply::new(503, &[], "")); 50]));
    sandbox.run(&tracker.import(&[])).expect(2, &["pass 1 of 3", "pass 2 of 3", "pass 3 of 3", "5 new"]);
    let requests = tracker.server.take_requests();
    assert!(requests[0].text().contains("DESC") && !requests[0].text().contains("comments"));
    let nodes =
        |numbers: &[u64]| json!(numbers.iter().map(|&number| format!("node \"{}\"", url(number))).collect::<Vec<_>>());
    assert_eq!([1, 2].map(|at| requests[at].json()["variables"]["ids"].take()), [nodes(&[4, 3, 1]), nodes(&[5, 2])]);
    sandbox.write("2.log", crash(2, RELEASE)).run(&["match", "2.log"]).expect(1, &["has not finished"]);

    // The third pass goes on from an export, and does without an issue that has gone.
    sandbox.json(&["export", "so-far.zst"]);
    let elsewhere = Sandbox::new();
    elsewhere.json(&["import", "files", sandbox.path("so-far.zst").to_str().unwrap()]);
    tracker.script([]);
    tracker.delete(5);
    assert!(!elsewhere.run(&["sync"]).expect(0, &["pass 3 of 3", "1 updated"]).err.contains("pass 2"));
    assert_eq!(elsewhere.answer(&crash(2, RELEASE))["verdict"], "known");
    tracker.server.take_requests();
    elsewhere.run(&["sync"]).expect(0, &[]);
    assert_eq!(tracker.server.count(), 1);
}

#[test]
fn a_first_pass_does_not_erase_a_fix_that_the_store_has() {
    let fix = json!({ "closedByPullRequestsReferences": { "nodes": [{ "url": "https://github.com/llvm/llvm-project/pull/7" }] } });
    let (tracker, sandbox) = (Tracker::start(vec![with(closed(issue(1, 1), "2024-01-01"), fix)]), Sandbox::new());
    sandbox.run(&tracker.import(&["--label", "crash"])).expect(0, &[]);
    tracker.script([None].into_iter().chain(vec![Some(Reply::new(503, &[], "")); 50]));
    sandbox.run(&tracker.import(&[])).expect(2, &[]);
    assert_eq!(sandbox.json(&["show", "1"])["fix"], "https://github.com/llvm/llvm-project/pull/7");
}

#[test]
fn an_unfinished_cursor_of_format_1_resumes_in_its_own_order() {
    let (tracker, sandbox) = (Tracker::start(issues(30)), Sandbox::with(&issues(25)));
    let api = format!("{}/", tracker.server.url);
    let cursor = json!({ "github": {
        "tracker": { "repository": "llvm/llvm-project", "api_url": api, "labels": [], "since": null },
        "complete_until": null,
        "run": { "started_at": "2024-06-01T00:00:00Z", "after": "25", "done": 25, "latest_update": "2024-01-01T00:00:00Z" },
    } });
    let source = json!({ "name": format!("github llvm/llvm-project at {api}"), "synced_at": null, "cursor": cursor });
    let lines = [json!({ "kb_export": 1 }), json!({ "source": source }), json!({ "end": { "reports": 0 } })];
    sandbox.write("old.jsonl", json_lines(&lines)).json(&["import", "files", "old.jsonl"]);
    sandbox.run(&tracker.import(&[])).expect(0, &["5 new, 0 updated, 0 unchanged"]);
    assert_eq!(page_sizes(&tracker), [25]);
}

#[test]
fn comments_fixes_links_and_odd_values_all_arrive() {
    let comments: Vec<Value> = (0..250).map(|number| json!({ "body": format!("comment {number}") })).collect();
    let timeline = |items: Value| json!({ "timelineItems": { "nodes": items } });
    let marked = json!({ "__typename": "MarkedAsDuplicateEvent", "canonical": { "url": url(4) }, "duplicate": { "url": url(1) } });
    let tracker = Tracker::start(vec![
        with(issue(1, 1), json!({ "comments": comments, "author": null, "labels": [null, { "name": "crash" }] })),
        with(
            closed(issue(2, 2), "2024-01-01"),
            timeline(json!([null, { "__typename": "ClosedEvent", "closer": { "oid": "abc123" } }])),
        ),
        with(
            closed(issue(3, 3), "2024-01-01"),
            json!({ "stateReason": "DUPLICATE", "duplicateOf": { "url": url(1) } }),
        ),
        with(closed(issue(4, 4), "2024-01-01"), timeline(json!([marked]))),
        with(
            with(issue(5, 5), json!({ "comments": [{ "body": "Duplicate of #1" }] })),
            timeline(json!([marked, { "__typename": "UnmarkedAsDuplicateEvent" }])),
        ),
        with(issue(6, 6), json!({ "state": "ARCHIVED", "stateReason": "SOMETHING_NEW" })),
    ]);
    let sandbox = imported(&tracker);
    let first = sandbox.json(&["show", "1"]);
    assert_eq!((first["comments"].as_array().unwrap().len(), &first["comments"][249]), (250, &json!("comment 249")));
    // The event stands on originals too, so it links nothing.
    assert_eq!((&first["duplicates"], &sandbox.json(&["show", "4"])["duplicate_of"]), (&json!([id(3)]), &Value::Null));
    assert_eq!(sandbox.json(&["show", "2"])["fix"], "https://github.com/llvm/llvm-project/commit/abc123");
    assert_eq!(sandbox.json(&["show", "6"])["state"], "unknown");
}

#[test]
fn every_passing_fault_is_survived_and_loses_nothing() {
    let tracker = Tracker::start(issues(30));
    let expected = imported(&tracker).contents();
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1")];
    let partial = json!({ "repository": { "issues": page(&[Value::Null], &Value::Null, 25) } });
    let faults = [
        ("primary limit", Reply::new(403, &spent, "{}"), 25),
        ("retry-after", Reply::new(429, &[("retry-after", "0")], "slow down"), 25),
        ("secondary limit", Reply::new(403, &[], r#"{"message":"You have exceeded a secondary rate limit"}"#), 25),
        ("limit as 200", graphql(Value::Null, json!([{ "type": "RATE_LIMITED", "message": "spent" }])), 25),
        ("bad gateway", Reply::new(502, &[], "<html>"), 12),
        ("null data", graphql(Value::Null, json!([{ "message": "Something went wrong" }])), 12),
        ("partial data", graphql(partial, json!([{ "type": "RESOURCE_LIMITS_EXCEEDED" }])), 12),
        ("cut JSON", Reply::ok(r#"{"data":{"repo"#), 12),
        ("hang-up", Reply::Hangup, 12),
        ("timeout", Reply::Silence, 12),
    ];
    for (name, fault, next_size) in faults {
        tracker.server.take_requests();
        tracker.script([None, Some(fault)]);
        let sandbox = Sandbox::new();
        sandbox.run(&tracker.import(&["--timeout", "3"])).expect(0, &["waiting until", "30 new"]);
        assert_eq!(page_sizes(&tracker)[2], next_size, "{name}");
        assert_eq!(sandbox.contents(), expected, "{name}");
    }
}

#[test]
fn a_spent_quota_is_waited_out_and_hidden_nodes_are_skipped() {
    let tracker = Tracker::start(issues(3));
    let data = json!({ "rateLimit": { "remaining": 0, "resetAt": "2020-01-01T00:00:00Z" }, "repository": { "issues": page(&[Value::Null, issue(2, 2), issue(3, 3)], &Value::Null, 2) } });
    tracker.script([Some(graphql(data, json!([{ "type": "FORBIDDEN", "message": "hidden" }])))]);
    Sandbox::new().run(&tracker.import(&[])).expect(0, &["quota is spent", "left out part of a page: hidden", "2 new"]);
}

#[test]
fn retries_are_bounded_and_the_next_run_resumes() {
    let tracker = Tracker::start(issues(30));
    tracker.script([None].into_iter().chain(vec![Some(Reply::new(503, &[], "")); 50]));
    let sandbox = Sandbox::new();
    sandbox.run(&tracker.import(&[])).expect(2, &["gave up", "run the same command again", "30 new"]);
    assert_eq!(page_sizes(&tracker), [100, 25, 12, 6, 3, 1, 1, 1, 1, 1]);
    tracker.script([]);
    sandbox.run(&tracker.import(&[])).expect(0, &["0 new, 0 updated, 30 unchanged"]);
}

#[test]
fn a_killed_and_resumed_import_equals_an_uninterrupted_one() {
    let tracker = Tracker::start(issues(230));
    let whole = imported(&tracker);
    tracker.server.take_requests();
    tracker.script([None, None, Some(Reply::Silence)]);
    let sandbox = Sandbox::new();
    let mut import = sandbox.spawn(&tracker.import(&[]));
    // The second page is published while the server says nothing.
    wait_until(|| tracker.server.count() == 3 && sandbox.json(&["stats"])["issues"] == 200);
    sandbox.write("a.log", crash(50, RELEASE)).run(&["match", "a.log"]).expect(0, &[&id(50), "has not finished"]);
    import.kill().unwrap();
    import.wait().unwrap();

    sandbox.run(&tracker.import(&[])).expect(0, &["30 new, 0 updated"]);
    assert_eq!(sandbox.contents(), whole.contents());
    assert_eq!(sandbox.answer(&crash(50, RELEASE)), whole.answer(&crash(50, RELEASE)));
}

#[test]
fn a_filtered_import_never_makes_a_full_one_skip() {
    let tracker = Tracker::start(issues(3));
    tracker.put(with(issue(4, 4), json!({ "labels": [{ "name": "rare" }], "updatedAt": "2024-05-01T00:00:00Z" })));
    tracker.put(with(issue(1, 9), json!({ "url": "https://github.com/iree-org/iree/issues/1" })));
    let sandbox = Sandbox::new();
    sandbox.run(&tracker.import(&["--label", "rare"])).expect(0, &["1 new"]);
    sandbox.run(&tracker.import(&["--since", "2024-03"])).expect(0, &["0 new, 0 updated, 1 unchanged"]);
    sandbox.run(&tracker.import(&[])).expect(0, &["3 new"]);
    sandbox.run(&["import", "github", "iree-org/iree", "--api-url", &tracker.server.url]).expect(0, &["1 new"]);
    let stats = sandbox.json(&["stats"]);
    assert_eq!((&stats["issues"], stats["sources"].as_array().unwrap().len()), (&json!(5), 2));
}

#[test]
fn a_missing_or_bad_token_and_an_unknown_repository_fail_at_once() {
    let (tracker, sandbox) = (Tracker::start(issues(1)), Sandbox::new());
    Run::of(sandbox.command(&tracker.import(&[])).env_remove("GH_ENTERPRISE_TOKEN"))
        .expect(2, &["needs a token", "gh auth login"]);
    assert!(tracker.server.count() == 0 && !sandbox.path("db").exists());
    let refused = Run::of(sandbox.command(&tracker.import(&[])).env("GH_ENTERPRISE_TOKEN", "wrong-token"))
        .expect(2, &["refused the token from GH_ENTERPRISE_TOKEN"]);
    assert!(!refused.err.contains("wrong-token"));
    sandbox
        .run(&["import", "github", "llvm/nothing", "--api-url", &tracker.server.url])
        .expect(2, &["llvm/nothing was not found"]);
    assert_eq!(tracker.server.count(), 2);
}

#[cfg(unix)]
#[test]
fn the_token_also_comes_from_the_other_variable_or_gh() {
    use std::os::unix::fs::PermissionsExt;
    let (tracker, sandbox) = (Tracker::start(issues(1)), Sandbox::new());
    Run::of(
        sandbox.command(&tracker.import(&[])).env_remove("GH_ENTERPRISE_TOKEN").env("GITHUB_ENTERPRISE_TOKEN", TOKEN),
    )
    .expect(0, &["1 new"]);
    sandbox.write("bin/gh", format!("#!/bin/sh\n[ \"$*\" = 'auth token --hostname 127.0.0.1' ] && echo {TOKEN}\n"));
    std::fs::set_permissions(sandbox.path("bin/gh"), std::fs::Permissions::from_mode(0o755)).unwrap();
    Run::of(sandbox.command(&["sync"]).env_remove("GH_ENTERPRISE_TOKEN")).expect(0, &["0 new"]);
}

#[test]
fn enterprise_paths_old_schemas_and_proxies_work_and_redirects_are_not_followed() {
    let (tracker, elsewhere) = (Tracker::start(issues(1)), Server::start(|_| Reply::Hangup));
    let api = format!("{}/api/v3", elsewhere.url);
    tracker.script([Some(graphql(
        Value::Null,
        json!([{ "message": "Field 'duplicateOf' doesn't exist on type 'Issue'" }]),
    ))]);
    let sandbox = Sandbox::new();
    let mut through_proxy = sandbox.command(&["import", "github", "llvm/llvm-project", "--api-url", &api]);
    Run::of(
        through_proxy
            .env("HTTP_PROXY", &tracker.server.url)
            .env("GH_TOKEN", "for-github-com")
            .env("GH_ENTERPRISE_TOKEN", TOKEN),
    )
    .expect(0, &["1 new"]);
    let requests = tracker.server.take_requests();
    assert_ne!(requests[1].header("content-length"), "");
    assert_eq!(requests[1].subject, format!("{}/api/graphql", elsewhere.url));
    assert!(!requests[1].text().contains("duplicateOf"));

    tracker.script([Some(Reply::new(307, &[("location", &elsewhere.url)], ""))]);
    sandbox.run(&tracker.import(&[])).expect(2, &["307"]);
    assert_eq!(elsewhere.count(), 0);
}

#[test]
fn an_issue_that_cannot_be_served_is_named_skipped_and_tried_again() {
    let nameless = format!("the issue listed after {}", id(21));
    for (poison, name) in [(Poison::Timeout, id(20)), (Poison::Null, id(20)), (Poison::Nameless, nameless)] {
        let (tracker, sandbox) = (Tracker::start(issues(40)), Sandbox::new());
        tracker.poison(Some((20, poison)));
        let warning = format!("cannot serve {name} (");
        sandbox.run(&tracker.import(&[])).expect(0, &[&warning, "39 new"]);
        sandbox.run(&["sync"]).expect(0, &["cannot serve", "0 new"]);
        tracker.poison(None);
        assert!(!sandbox.run(&["sync"]).expect(0, &["1 new"]).err.contains("cannot serve"), "{poison:?}");
        assert_eq!(sandbox.json(&["show", "20"])["title"], "Gadget20 breaks");
        tracker.server.take_requests();
        sandbox.run(&["sync"]).expect(0, &["0 new"]);
        assert_eq!(tracker.server.count(), 1, "{poison:?}");
    }
}

#[test]
fn a_thread_that_cannot_be_served_holds_up_no_other() {
    let tracker = Tracker::start(issues(30).into_iter().map(|issue| commented(issue, "Me too")).collect());
    tracker.poison(Some((20, Poison::Thread)));
    let sandbox = Sandbox::new();
    sandbox.run(&tracker.import(&[])).expect(0, &[&format!("cannot serve {} (", id(20)), "30 new"]);
    let comments = |number: &str| sandbox.json(&["show", number])["comments"].as_array().unwrap().len();
    assert_eq!(["19", "20", "21"].map(comments), [1, 0, 1]);
    tracker.poison(None);
    sandbox.run(&["sync"]).expect(0, &["1 updated"]);
    assert_eq!(comments("20"), 1);
}

#[test]
fn a_forgotten_issue_comes_back_with_its_import_and_not_with_a_sync() {
    let tracker = Tracker::start(issues(3));
    let sandbox = imported(&tracker);
    sandbox.run(&["forget", "--issue", "2"]).expect(0, &[]);
    sandbox.run(&["sync"]).expect(0, &["0 new"]);
    sandbox.run(&tracker.import(&[])).expect(0, &["1 new"]);
    assert_eq!(sandbox.contents(), imported(&tracker).contents());
}

#[test]
fn a_misspelt_label_is_an_error_and_leaves_no_source() {
    let (tracker, sandbox) = (Tracker::start(issues(2)), Sandbox::new());
    sandbox.run(&tracker.import(&["--label", "crash", "--label", "carsh"])).expect(2, &["has no label \"carsh\""]);
    assert_eq!(sandbox.json(&["stats"])["sources"], json!([]));
}

#[test]
fn a_proxys_refusal_is_not_blamed_on_the_token() {
    let tracker = Tracker::start(issues(1));
    for status in [401, 403, 407] {
        tracker.script([Some(Reply::new(status, &[], "<html>Blocked by policy</html>"))]);
        assert!(!Sandbox::new().run(&tracker.import(&[])).expect(2, &["a proxy or a firewall"]).err.contains("token"));
    }
}

#[test]
fn a_schema_without_newer_fields_still_imports() {
    let (tracker, sandbox) = (Tracker::start(issues(30)), Sandbox::new());
    tracker.lack(&["stateReason", "closedByPullRequestsReferences", "closer"]);
    sandbox.run(&tracker.import(&[])).expect(0, &["older one", "why and by what an issue was closed", "30 new"]);
    let requests = tracker.server.take_requests();
    assert!(requests.len() == 5 && format!("{:?}", requests[0]).contains("kb/"));
    tracker.lack(&["body"]);
    sandbox.run(&tracker.import(&[])).expect(2, &["'body' doesn't exist"]);
}

#[test]
fn no_token_goes_over_plain_http_except_to_loopback() {
    // Were the request made, it would end at this proxy.
    let proxy = Tracker::start(issues(1));
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(&["import", "github", "llvm/llvm-project", "--api-url", "http://git.example.invalid/api"]);
    Run::of(command.env("HTTP_PROXY", &proxy.server.url)).expect(2, &["plain HTTP", "https://"]);
    assert_eq!(proxy.server.count(), 0);
}
