//! Every limit says when it bites.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::fixtures::{RELEASE, TRUNK, commented, crash, id, issue, with};

fn crashes(count: u64) -> String {
    (1..=count).map(|bug| crash(bug, TRUNK)).collect()
}

#[test]
fn the_33rd_crash_of_an_issue_is_named() {
    let sandbox = Sandbox::new();
    let issues = [32, 33].map(|count| with(issue(count, 1), json!({ "body": crashes(count) })));
    let told =
        sandbox.write("a.json", json!(issues).to_string()).run(&["import", "files", "a.json"]).expect(0, &[]).err;
    assert!(told.contains(&format!("{} is over the limit of 32", id(33))) && !told.contains(&id(32)), "{told}");
    sandbox.run(&["show", "33"]).expect(0, &["over the limit of 32"]);
    assert_eq!(sandbox.json(&["show", "32"])["limits"], json!([]));
}

#[test]
fn the_101st_crash_in_same_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("many", crashes(101)).write("last", crash(101, TRUNK));
    sandbox.run(&["same", "--quiet", "many", "last"]).expect(1, &["many is over the limit of 100"]);
}

#[test]
fn the_10001st_hit_is_named() {
    let sandbox =
        Sandbox::with(&(1..=10_002).map(|number| json!({ "number": number, "title": "word" })).collect::<Vec<_>>());
    let last_page = sandbox.run(&["search", "word", "--offset", "9990"]).expect(0, &["10 of 10,002"]);
    assert!(!last_page.err.contains("limit"));
    sandbox.run(&["search", "word", "--offset", "10000"]).expect(0, &["limit of 10,000 hits"]);
}

#[test]
fn a_chain_of_duplicates_has_no_limit() {
    let link =
        |number: u64| commented(json!({ "number": number, "title": "link" }), &format!("Duplicate of #{}", number - 1));
    let chain =
        [issue(1, 1)].into_iter().chain((2..1200).map(link)).chain([commented(issue(1200, 2), "Duplicate of #1199")]);
    let found = Sandbox::with(&chain.collect::<Vec<_>>()).answer(&crash(2, RELEASE))["matches"][0].take();
    assert_eq!((&found["id"], found["duplicates"].as_array().unwrap().len()), (&json!(id(1)), 1199));
}
