//! What people type into a search: GitHub's operators, and whatever kb has printed.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::fixtures::{TRUNK, closed, crash, id, issue, url, with};

fn sandbox() -> Sandbox {
    let plain = |number, text: &str, day: &str, more| {
        let said = json!({ "title": text, "body": "See 3.", "createdAt": format!("{day}T12:00:00Z"), "labels": [] });
        with(with(issue(number, number), said), more)
    };
    Sandbox::with(&[
        plain(1, "vector crash", "2024-01-01", json!({ "author": { "login": "Dev-A" }, "labels": ["backend:X86"] })),
        closed(
            plain(2, "vector hang", "2025-06-01", json!({ "body": "With -O2 and -fopenmp, in clang:codegen" })),
            "2025-07-01",
        ),
        plain(3, "scalar crash", "2026-01-01", json!({ "labels": ["new issue"], "body": "No vector here" })),
        with(
            issue(4, 4),
            json!({ "body": crash(4, TRUNK).replace("Gadget4::visit", "Gadget4<int, llvm::Use>::visit") }),
        ),
    ])
}

fn found(sandbox: &Sandbox, query: &str) -> Vec<u64> {
    let hits = sandbox.rows(&["search", "--", query]);
    hits.iter().map(|hit| hit["id"].as_str().unwrap().rsplit('#').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn githubs_operators_mean_the_same() {
    let sandbox = sandbox();
    for (query, expected) in [
        ("vector -hang", &[1, 3][..]),
        ("-vector", &[4]),
        ("vector -\"crash vector\" -\"scalar crash\"", &[1, 2]),
        ("vector NOT hang -label:\"new issue\"", &[1]),
        ("vector in:title", &[1, 2]),
        ("hang OR scalar", &[2, 3]),
        ("vector hang OR scalar", &[2, 3]),
        ("(hang OR scalar) state:open", &[3]),
        ("is:issue scal*", &[3]),
        ("is:issue", &[1, 2, 3, 4]),
        ("label:backend:X86,crash", &[1, 4]),
        ("author:dev-a", &[1]),
        ("created:>2025-06-01", &[3]),
        ("created:>=2025-06-01", &[2, 3]),
        ("created:<2025", &[1]),
        ("created:2024-01..2025-06", &[1, 2]),
        ("closed:2025-07", &[2]),
        ("#3", &[3]),
        ("-O2 -fopenmp", &[2]),
        ("clang:codegen", &[2]),
    ] {
        let mut numbers = found(&sandbox, query);
        numbers.sort_unstable();
        assert_eq!(numbers, expected, "{query}");
    }
    assert_eq!(
        ["desc", "asc"].map(|way| found(&sandbox, &format!("sort:created-{way}"))),
        [[3, 2, 1, 4], [1, 2, 3, 4]]
    );
    assert_eq!(found(&sandbox, "3")[0], 3);
    sandbox.run(&["search", "vector", "-loop-vectorize"]).expect(0, &["write `NOT loop-vectorize`"]);
}

#[test]
fn a_filter_that_kb_does_not_know_is_named_with_those_that_it_does() {
    let sandbox = sandbox();
    for (query, name) in
        [("vector assignee:ann", "`assignee:`"), ("vector stat:open", "`stat:`"), ("-milestone:19", "`milestone:`")]
    {
        sandbox.run(&["search", query]).expect(2, &[name, "pass: frame:", "state:"]);
    }
    for query in ["created:yesterday", "sort:stars", "is:pr"] {
        sandbox.run(&["search", query]).expect(2, &[query, "use "]);
    }
}

#[test]
fn whatever_kb_prints_finds_its_issue() {
    let sandbox = sandbox();
    sandbox.json(&["note", "4", "Ask zanzibar"]);
    let extracted = sandbox.write("a.log", crash(4, TRUNK)).run(&["extract", "a.log"]).out;
    let line_with = |text: &str, part: &str| text.lines().rfind(|line| line.contains(part)).unwrap().to_owned();
    for query in [
        line_with(&crash(4, TRUNK), "visitWidget4"),
        line_with(&extracted, "visitWidget4"),
        sandbox.json(&["extract", "a.log"])["crashes"][0]["signature"].as_str().unwrap().to_owned(),
        "llvm::Gadget4::foldWidget4 < llvm::Gadget4::visitWidget4 < ...".to_owned(),
        "frame:llvm::Gadget4::visitWidget4".to_owned(),
        "Gadget4::fold*".to_owned(),
        id(4),
        url(4),
        "zanzibar".to_owned(),
    ] {
        assert_eq!(found(&sandbox, &query), [4], "{query}");
    }
    sandbox.run(&["search", "zanzibar"]).expect(0, &["Ask zanzibar"]);
    sandbox.json(&["forget", "4"]);
    assert!(found(&sandbox, "zanzibar").is_empty());
}

#[test]
fn an_operator_a_title_and_an_address_find_their_issue_however_they_are_written() {
    let sandbox = sandbox();
    let title = "Crash NOT seen with -fwidgets: is:odd OR stat:x at -O2/O3";
    let log = crash(5, TRUNK)
        .replace("Gadget5::visitWidget5", "Cursor<int>::operator*")
        .replace("Gadget5::foldWidget5", "Heap<int>::operator<<");
    sandbox.import(&[with(issue(5, 5), json!({ "title": title, "body": log }))]);
    let address = url(5).replace("https://", "");
    for query in [
        title,
        "at -O2/O3 -fwidgets:",
        "llvm::Cursor::operator*",
        "frame:llvm::Heap::operator<<",
        "llvm::Heap::operator<<(int) const",
        &address,
        &format!("<{address}/>"),
        "llvm/llvm-project/issues/5#issuecomment-1",
        "http://localhost:7878/issues/llvm/llvm-project/5",
    ] {
        assert_eq!(found(&sandbox, query), [5], "{query}");
    }
    assert_eq!(sandbox.json(&["show", &format!("{address}/")])["id"], id(5));
}

#[test]
fn a_search_says_what_it_left_out_or_took_loosely() {
    let sandbox = sandbox();
    for query in ["vector is: closed", "vector Status:closed", "vector state: CLOSED"] {
        assert_eq!(found(&sandbox, query), [2], "{query}");
    }
    for (query, words) in [
        ("vector -hang", "issues with `hang` were left out"),
        ("vector label: x", "leave out the space"),
        ("Clang:codegen", "`Clang:` is not a filter"),
        ("created:>2020", "no such date: 1 issue"),
        ("mlir::Gadget4::foldWidget4", "perhaps in another namespace: 1 issue"),
    ] {
        sandbox.run(&["search", query]).expect(0, &[words]);
    }
    assert!(!sandbox.run(&["search", "llvm::Gadget4::foldWidget4"]).err.contains("namespace"));
}
