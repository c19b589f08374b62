//! A crash that many issues show is one pattern, and every command tells one story about it.

use serde_json::{Value, json};

use crate::support::fixtures::{
    Build, RELEASE, TRUNK, closed, commented, crash, fixed, frames, id, issue, log, url, with,
};
use crate::support::served::Served;
use crate::support::{Sandbox, column};

const ASSERTION: &str = "Width > 0 && \"gadget1 has no width1\"";

/// Another report of bug 1, in its own words, from its own build and through its own outer frames.
fn repeat(number: u64) -> Value {
    let stack = [frames(1), vec![format!("llvm::Outer{number}::walk"), format!("llvm::Outer{number}::enter")]].concat();
    let build = Build { version: ["18.0.0git", "19.0.0git", "20.0.0git"][number as usize % 3], ..TRUNK };
    let body = format!("Package {number} fails:\n```\n{}```", log(ASSERTION, "Gadget.cpp", &stack, build));
    let created = format!("{}-02-03T00:00:00Z", 1940 + number);
    with(
        issue(number, 1),
        json!({ "title": format!("Cannot build package {number}"), "body": body, "createdAt": created }),
    )
}

fn duplicate(issue: Value) -> Value {
    with(closed(issue, "2026-01-02"), json!({ "stateReason": "DUPLICATE" }))
}

fn lead(answer: &Value) -> Value {
    json!([answer["verdict"], answer["matches"][0]["id"], answer["pattern"]["is_one_bug"]])
}

fn pairs(sandbox: &Sandbox, arguments: &[&str]) -> Vec<[String; 2]> {
    let rows = sandbox.rows(arguments);
    let end = |key: &str| column(rows.iter().map(|pair| &pair[key]), "id");
    let mut pairs: Vec<[String; 2]> = end("issue").into_iter().zip(end("twin")).map(Into::into).collect();
    pairs.sort();
    pairs
}

#[test]
fn more_reports_leave_a_crash_known_and_are_counted() {
    let sandbox = Sandbox::with(&[repeat(1)]);
    let alone = sandbox.answer(&crash(1, TRUNK));
    sandbox.import(&Vec::from_iter((2..=80).map(repeat)));
    sandbox.import(&Vec::from_iter((81..=85).map(|number| commented(duplicate(repeat(number)), "Duplicate of #1"))));
    let crowded = sandbox.answer(&crash(1, TRUNK));
    assert_eq!([lead(&alone), lead(&crowded)], [json!(["known", id(1), true]), json!(["known", id(1), true])]);
    assert!(crowded["matches"][0]["score"].as_f64() >= alone["matches"][0]["score"].as_f64());
    let (first_seen, last_seen) = ("1941-02-03T00:00:00Z", "2025-02-03T00:00:00Z");
    assert_eq!(
        crowded["pattern"],
        json!({ "issues": 85, "open": 80, "first_seen": first_seen, "last_seen": last_seen, "is_one_bug": true })
    );
    sandbox.run(&["match", "query.log"]).expect(0, &["85 times since 1941-02, 80 still open", "look like one bug"]);
    assert_eq!(sandbox.answer(&crash(2, TRUNK))["pattern"], Value::Null);
}

#[test]
fn a_much_reported_crash_does_not_hide_a_rarer_one_that_it_resembles() {
    let rarer = log("Depth < Limit && \"gadget1 is nested too deeply\"", "Gadget.cpp", &frames(1), TRUNK);
    let many = (1..=120).map(|number| with(issue(number, 1), json!({ "title": "foldWidget1 in visitWidget1" })));
    let sandbox = Sandbox::with(&Vec::from_iter(many.chain([with(issue(200, 1), json!({ "body": rarer }))])));
    let answer = sandbox.answer(&crash(1, RELEASE));
    assert!(column(answer["matches"].as_array().unwrap(), "id").contains(&id(200)), "{answer}");
}

#[test]
fn the_home_is_the_oldest_open_issue_or_else_the_one_whose_fix_is_lacking() {
    let newer = Build { version: "20.1.0", ..TRUNK };
    let old_fix = closed(issue(2, 1), "2024-03-10");
    let given_up = with(closed(issue(1, 1), "2023-01-01"), json!({ "stateReason": "NOT_PLANNED" }));
    for (issues, build, expected) in [
        (vec![duplicate(issue(1, 1)), old_fix.clone(), issue(3, 1), issue(4, 1)], newer, json!(["known", id(3), true])),
        (vec![given_up, old_fix.clone()], RELEASE, json!(["known", id(2), true])),
        (vec![duplicate(issue(1, 1)), old_fix], newer, json!(["related", id(2), true])),
    ] {
        assert_eq!(lead(&Sandbox::with(&issues).answer(&crash(1, build))), expected);
    }
}

#[test]
fn issues_that_disagree_make_a_hole() {
    let by_caller = |bug| log(ASSERTION, "Gadget.cpp", &[&frames(1)[..1], &frames(bug)[1..]].concat(), TRUNK);
    let in_pass = |pass: &str| crash(1, TRUNK).replace("Combine redundant instructions", pass);
    let showing = |logs: [String; 2]| {
        (1..).zip(logs).map(|(number, log)| with(issue(number, 1), json!({ "body": log }))).collect()
    };
    let message_alone = crash(1, TRUNK).lines().next().unwrap().to_owned();
    let cases: [(Vec<Value>, String, &str); 3] = [
        (
            vec![closed(issue(1, 1), "2025-01-01"), closed(issue(2, 1), "2025-06-01")],
            crash(1, RELEASE),
            "on different days",
        ),
        (showing([by_caller(2), by_caller(3)]), by_caller(4), "from different callers"),
        (showing([in_pass("sroa"), in_pass("gvn")]), message_alone, "in different passes"),
    ];
    for (issues, log, cause) in cases {
        let sandbox = Sandbox::with(&issues);
        let answer = sandbox.answer(&log);
        assert_eq!(json!([answer["verdict"], answer["pattern"]["is_one_bug"]]), json!(["related", false]), "{cause}");
        sandbox.run(&["match", "query.log"]).expect(1, &["separate bugs end in this crash", cause]);
    }
}

#[test]
fn a_dismissed_pair_is_two_bugs_when_matching_too() {
    let sandbox = Sandbox::with(&[issue(1, 1), issue(2, 1)]);
    assert_eq!(lead(&sandbox.answer(&crash(1, TRUNK))), json!(["known", id(1), true]));
    sandbox.json(&["dupes", "2", "--dismiss", "1"]);
    assert_eq!(lead(&sandbox.answer(&crash(1, TRUNK))), json!(["related", id(1), false]));
}

#[test]
fn no_comment_is_drafted_for_a_closed_duplicate() {
    let of_absent = commented(duplicate(issue(5, 5)), "Duplicate of #4");
    let sandbox = Sandbox::with(&[duplicate(issue(1, 1)), issue(2, 1), duplicate(issue(3, 3)), of_absent]);
    let plan = |bug| {
        let report = sandbox.write("a.log", crash(bug, TRUNK)).json(&["report", "a.log"]);
        json!([report["kind"], report["id"], report["url"]])
    };
    assert_eq!(
        [1, 3, 5].map(plan),
        [json!(["comment", id(2), url(2)]), json!(["advice", id(3), url(3)]), json!(["comment", id(4), url(4)])]
    );
}

#[test]
fn dupes_points_each_report_at_the_home() {
    let sandbox =
        Sandbox::with(&[duplicate(repeat(1)), repeat(2), repeat(3), closed(repeat(4), "2025-01-01"), repeat(5)]);
    assert_eq!(pairs(&sandbox, &["dupes"]), [[2, 4], [3, 2], [5, 2]].map(|pair| pair.map(id)));
    assert_eq!(pairs(&sandbox, &["dupes", "--since", "1945-01-01"]), [[id(5), id(2)]]);
    assert_eq!(pairs(&sandbox, &["dupes", "3"]), [[id(3), id(2)]]);
    assert_eq!(pairs(&sandbox, &["dupes", "--fixed"]), [[2, 4], [3, 4], [5, 4]].map(|pair| pair.map(id)));
}

#[test]
fn logs_that_are_known_as_one_issue_are_one_known_group_and_pass_the_gate_for_each_other() {
    let sandbox = Sandbox::with(&[commented(issue(1, 1), &crash(2, TRUNK))]);
    let upgraded = crash(2, Build { version: "20.1.0", ..RELEASE });
    sandbox.write("logs/a", crash(1, RELEASE)).write("logs/b", crash(1, TRUNK)).write("logs/c", upgraded);
    let group = sandbox.json(&["cluster", "logs"]);
    assert_eq!(json!([group["count"], group["verdict"], group["known"]["id"]]), json!([3, "known", id(1)]));

    sandbox.run(&["cluster", "--write-baseline", "crashes.toml", "logs/a"]).expect(0, &[]);
    sandbox.run(&["cluster", "--baseline", "crashes.toml", "logs/c"]).expect(0, &["0 new, 1 still there, 0 gone"]);
}

#[test]
fn a_group_is_not_known_if_its_newest_compiler_has_the_fix() {
    let sandbox = Sandbox::with(&[fixed(issue(1, 1), "2024-03-10")]);
    sandbox.write("logs/old", crash(1, RELEASE)).write("logs/new", crash(1, Build { version: "20.1.0", ..RELEASE }));
    let group = sandbox.json(&["cluster", "logs"]);
    assert_eq!(json!([group["verdict"], group["related"]["outlook"]["kind"]]), json!(["related", "fixed-earlier"]));
}

#[test]
fn the_overview_leads_from_a_much_reported_crash_to_its_issues() {
    let sandbox = Sandbox::with(&[repeat(1), closed(repeat(2), "2025-01-01"), repeat(3), issue(4, 4)]);
    let served = Served::start(&sandbox);
    let overview = served.get("/overview").text();
    let [_, rest] = overview.split("href=\"/search?q=pattern").collect::<Vec<_>>()[..] else { panic!("{overview}") };
    let found = served.get(&format!("/search?q=pattern{}", rest.split('"').next().unwrap())).text();
    assert_eq!([1, 2, 3, 4].map(|number| found.contains(&id(number))), [true, true, true, false]);
}
