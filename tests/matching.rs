//! `match`, `extract` and `search`.

use serde_json::json;

use crate::support::fixtures::{
    Build, RELEASE, TRUNK, closed, commented, crash, frames, gzip, id, issue, issues, log, tar, url, utf16, with, zip,
};
use crate::support::{Run, Sandbox, column};

const OTHER_TRUNK: Build = Build { version: "20.0.0git", ..TRUNK };

#[test]
fn the_example_is_known_from_the_starter_set_and_no_store_appears() {
    let sandbox = Sandbox::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/data/examples/crash.log");
    sandbox.run(&["match", example]).expect(
        0,
        &[
            "known",
            "https://github.com/llvm/llvm-project/issues/",
            "only its built-in starter set of 5",
            "kb import github",
        ],
    );
    assert_eq!(sandbox.json(&["stats"])["issues"], 0);
    assert!(!sandbox.path("db").exists());
}

#[test]
fn a_bug_is_known_from_another_build_in_a_small_store_and_in_a_larger_one() {
    for count in [1, 5, 400] {
        let sandbox = Sandbox::with_tracker(issues(count));
        for build in [RELEASE, OTHER_TRUNK] {
            let answer = sandbox.answer(&crash(1, build));
            assert_eq!(
                (&answer["verdict"], &answer["matches"][0]["id"]),
                (&json!("known"), &json!(id(1))),
                "{count} issues: {answer}"
            );
        }
        assert_eq!(sandbox.answer(&crash(999, OTHER_TRUNK))["verdict"], "new");
    }
}

#[test]
fn generic_evidence_never_earns_known() {
    let cast = |bug, build| {
        log("isa<To>(Val) && \"cast<Ty>() argument of incompatible type!\"", "Casting.h", &frames(bug), build)
    };
    let verifier = "Instruction does not dominate all uses!\n  %a = add i8 %b, 1\nLLVM ERROR: Broken module found, compilation aborted!\n";
    let sandbox = Sandbox::with(&[
        with(issue(1, 1), json!({ "body": cast(1, TRUNK) })),
        with(issue(2, 2), json!({ "body": verifier })),
        issue(3, 3),
    ]);
    assert_ne!(sandbox.answer(&cast(9, OTHER_TRUNK))["verdict"], "known");
    assert_eq!(sandbox.answer(&cast(1, OTHER_TRUNK))["verdict"], "known");
    assert_eq!(sandbox.answer(verifier)["verdict"], "related");

    let pass_only = crash(3, Build { has_symbols: false, ..RELEASE });
    assert_eq!(sandbox.answer(&pass_only)["verdict"], "thin");
    let symbolized = sandbox.run(&["match", "query.log"]).expect(1, &["debug symbols", "assertions build"]);
    assert!(!symbolized.out.contains("llvm-symbolizer"));
    let raw =
        "Stack dump:\n0.\tProgram arguments: clang -c a.c\n0  clang 0x000055d0c1201230\n1  clang 0x000055d0c1204560\n";
    sandbox.write("raw.log", raw).run(&["match", "raw.log"]).expect(1, &["llvm-symbolizer"]);
}

#[test]
fn separately_fixed_bugs_with_one_signature_are_listed_and_not_known() {
    let sandbox = Sandbox::with(&[closed(issue(1, 7), "2024-10-01"), closed(issue(2, 7), "2025-03-01"), issue(3, 3)]);
    let answer = sandbox.answer(&crash(7, RELEASE));
    assert_eq!((&answer["verdict"], &answer["shared_by"]), (&json!("related"), &json!([id(1), id(2)])));
    sandbox.run(&["match", "query.log"]).expect(1, &["2 times, none still open", "fixed on different days"]);
}

#[test]
fn the_fix_is_set_against_the_compiler() {
    let fix = json!({ "closedByPullRequestsReferences": [{ "url": "https://github.com/llvm/llvm-project/pull/77" }] });
    let sandbox = Sandbox::with(&[
        with(closed(issue(1, 1), "2024-03-10"), fix),
        with(closed(issue(2, 2), "2024-03-10"), json!({ "stateReason": "NOT_PLANNED" })),
    ]);
    let run = |bug, version| {
        sandbox.write("a.log", crash(bug, Build { version, ..RELEASE })).run(&["match", "--limit", "1", "a.log"])
    };
    run(1, "17.0.6").expect(0, &["by pull request 77", "your clang 17.0.6 is older than the fix: try 19", "/pull/77"]);
    run(1, "20.1.0").expect(1, &["related", "newer than the fix, so this is a regression or another bug"]);
    assert!(!run(1, "19.0.0git").expect(0, &[]).out.contains("your clang"));
    assert!(!run(2, "20.1.0").expect(0, &["without a fix"]).out.contains("your clang"));
}

#[test]
fn duplicates_fold_under_the_survivor_through_chains_cycles_and_gaps() {
    let of = |number, bug, original: u64| commented(issue(number, bug), &format!("Duplicate of #{original}"));
    let sandbox = Sandbox::with(&[
        issue(1, 1),
        of(2, 2, 1),
        of(3, 3, 2),
        of(4, 4, 5),
        of(5, 5, 4),
        of(6, 6, 999),
        commented(issue(7, 7), "Possibly a duplicate of #1"),
    ]);
    for (bug, head, duplicates) in
        [(3, 1, vec![2, 3]), (1, 1, vec![2, 3]), (5, 4, vec![5]), (4, 4, vec![5]), (6, 6, vec![]), (7, 7, vec![])]
    {
        let answer = sandbox.answer(&crash(bug, RELEASE));
        assert_eq!(answer["matches"][0]["id"], id(head));
        assert_eq!(answer["matches"][0]["duplicates"], json!(duplicates.into_iter().map(id).collect::<Vec<_>>()));
        assert!(
            column(answer["matches"].as_array().unwrap(), "id")
                .iter()
                .all(|found| ![id(2), id(3), id(5)].contains(found))
        );
    }
}

#[test]
fn state_and_repo_narrow_the_matches() {
    let elsewhere = with(issue(1, 1), json!({ "url": "https://github.com/iree-org/iree/issues/1" }));
    let sandbox = Sandbox::with(&[closed(issue(1, 1), "2025-01-01"), elsewhere]);
    sandbox.write("a.log", crash(1, RELEASE));
    let ids = |filter: [&str; 2]| {
        column(
            sandbox.json(&["match", "a.log", filter[0], filter[1]])["crashes"][0]["matches"].as_array().unwrap(),
            "id",
        )
    };
    let closed = ids(["--state", "closed"]);
    assert!(closed[0] == id(1) && !closed.contains(&"iree-org/iree#1".to_owned()), "{closed:?}");
    assert_eq!(ids(["--repo", "IREE-org/iree"]), ["iree-org/iree#1"]);
    sandbox.run(&["show", "1"]).expect(2, &["several repositories"]);
    assert_eq!(sandbox.json(&["show", &url(1)])["state"], "closed");
    sandbox.run(&["show", "2"]).expect(1, &["not in the store"]);
}

#[test]
fn explain_lays_out_the_stacks_and_the_shares() {
    let sandbox = Sandbox::with(&issues(2));
    let run = sandbox
        .write("a.log", crash(1, RELEASE))
        .pipe("a.log", &["match", "--explain"])
        .expect(0, &["= llvm::Gadget1::foldWidget1", "%  whole stack agrees"]);
    assert!(!run.out.contains('\u{1b}'));
    let coloured = |variables: &[(&str, &str)]| {
        Run::of(sandbox.command(&["match", "a.log"]).envs(variables.iter().copied())).out.contains('\u{1b}')
    };
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]) && !coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn each_kind_of_bad_input_gets_one_line() {
    let sandbox = Sandbox::new();
    sandbox
        .write("empty", "")
        .write("binary", b"\x7fELF\x02\x01\x01\0\0\0\0")
        .write("plain", "a.c:1:1: error: expected ';'\n")
        .write("good", crash(1, TRUNK));
    sandbox.write(
        "killed",
        "clang: error: unable to execute command: Killed\nclang: error: clang frontend command failed due to signal\n",
    );
    for (name, code, text) in [
        ("missing", 2, "no such file"),
        ("empty", 1, "is empty"),
        ("binary", 2, "binary file"),
        ("plain", 1, "no compiler crash"),
        ("killed", 1, "killed from outside"),
    ] {
        let run = sandbox.run(&["match", name]).expect(code, &[name, text]);
        assert_eq!(format!("{}{}", run.out, run.err).lines().count(), 1, "{run:?}");
    }
    let rows = sandbox.run(&["extract", "--json", "plain", "missing", "good"]).expect(2, &[]).rows();
    assert_eq!(column(&rows, "log"), ["plain", "missing", "good"]);
    assert_eq!(rows[2]["crashes"][0]["kind"], "assertion");
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let (sandbox, clean) = (Sandbox::new(), crash(1, TRUNK));
    let crashes = |bytes: &[u8]| sandbox.write("a.log", bytes).json(&["extract", "a.log"])["crashes"].take();
    let expected = crashes(clean.as_bytes());
    assert_eq!(expected[0]["frames"][0]["function"], "llvm::Gadget1::foldWidget1");
    let coloured: String = clean.lines().map(|line| format!("\u{1b}[1;31m{line}\u{1b}[0m\n")).collect();
    let texts = [clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), clean.replace(' ', "\u{a0}"), coloured]
        .map(String::into_bytes);
    let bytes = [
        utf16(&clean.replace('\n', "\r\n")),
        gzip(&clean),
        gzip(utf16(&clean)),
        zstd::encode_all(clean.as_bytes(), 1).unwrap(),
        [clean.as_bytes(), b"caf\xe9\xff\n"].concat(),
    ];
    for (index, variant) in texts.iter().chain(&bytes).enumerate() {
        assert_eq!(crashes(variant), expected, "variant {index}");
    }
}

#[test]
fn every_stream_and_every_member_of_an_archive_is_read() {
    let (sandbox, logs) = (Sandbox::new(), [crash(1, TRUNK), crash(2, TRUNK)]);
    let xz = |text: &String| liblzma::encode_all(text.as_bytes(), 1).unwrap();
    for joined in [logs.iter().flat_map(xz).collect::<Vec<u8>>(), logs.iter().flat_map(gzip).collect()] {
        assert_eq!(
            sandbox.write("joined", joined).json(&["extract", "joined"])["crashes"].as_array().unwrap().len(),
            2
        );
    }
    let members = [
        ("build/1.txt", logs[0].clone().into_bytes()),
        ("__MACOSX/._1.txt", vec![0; 64]),
        ("2.txt.gz", gzip(&logs[1])),
    ];
    for archive in [zip(&members), gzip(tar(&members)), [tar(&members[..1]), tar(&members[1..])].concat()] {
        let rows = sandbox.write("logs", archive).run(&["extract", "--json", "logs"]).expect(0, &[]).rows();
        assert_eq!(column(&rows, "log"), ["logs/build/1.txt", "logs/2.txt.gz"]);
        assert!(rows.iter().all(|row| row["crashes"][0]["kind"] == "assertion"));
        assert_eq!(sandbox.pipe("logs", &["report", "--json", "-"]).rows().len(), 2);
    }
    sandbox.write("cut", &zip(&members)[..200]).run(&["match", "cut"]).expect(2, &["zip archive is damaged"]);
    let nested = (0..4).fold(logs[0].clone().into_bytes(), |inner, _| zip(&[("in", inner)]));
    sandbox.write("nested", nested).run(&["match", "nested"]).expect(2, &["limit of 3 archives"]);
}

#[test]
fn escape_sequences_never_reach_the_terminal() {
    let hostile = "\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m\u{202e}";
    let sandbox = Sandbox::with(&[
        with(issue(1, 1), json!({ "title": format!("Gadget {hostile}"), "comments": [hostile], "labels": [hostile] })),
        issue(2, 1),
    ]);
    let name = format!("a{hostile}.log");
    sandbox.write(&name, crash(1, TRUNK).replace("no width", hostile)).run(&["note", "1", hostile]).expect(0, &[]);
    let commands: [&[&str]; 9] = [
        &["match", "--explain", &name],
        &["match", "--markdown", &name],
        &["match", "--json", &name],
        &["extract", &name],
        &["cluster", &name],
        &["report", &name],
        &["show", "1"],
        &["search", "gadget"],
        &["dupes"],
    ];
    for arguments in commands {
        let run = Run::of(sandbox.command(arguments).env("CLICOLOR_FORCE", "1"));
        let text = run.out + &run.err;
        assert!(
            text.len() > 100
                && ["\u{1b}]", "\u{1b}[2J", "\u{7}", "\u{9b}", "\u{202e}"].iter().all(|hazard| !text.contains(hazard)),
            "{arguments:?}: {text:?}"
        );
    }
}

#[test]
fn a_ci_runner_finds_no_command_in_any_output() {
    let hostile = "::error::a ##[error]b ##vso[task.x]c";
    let texts = json!({ "title": hostile, "comments": [format!("{hostile}\n \u{a0}\t{hostile}\n#\u{1b}[0m#[group]")] });
    let sandbox = Sandbox::with(&[with(issue(1, 1), texts)]);
    sandbox.write(hostile, crash(1, TRUNK).replace("no width", hostile)).run(&["note", "1", hostile]).expect(0, &[]);
    let commands: [&[&str]; 8] = [
        &["match", hostile],
        &["match", "--markdown", hostile],
        &["extract", hostile],
        &["report", "--new", hostile],
        &["show", "1"],
        &["show", "--json", "1"],
        &["search", "error"],
        &["show", &format!("x\n{hostile}")],
    ];
    for arguments in commands {
        let run = Run::of(sandbox.command(arguments).env("CLICOLOR_FORCE", "1"));
        let text = anstream::adapter::strip_str(&(run.out + &run.err)).to_string();
        let is_obeyed =
            |line: &str| line.trim_start().starts_with("::") || line.contains("##[") || line.contains("##vso[");
        assert!(text.contains("error") && !text.lines().any(is_obeyed), "{arguments:?}: {text}");
    }
    assert_eq!(sandbox.json(&["show", "1"])["title"], hostile);
}

#[test]
fn search_takes_pasted_text_phrases_and_filters() {
    let symbol = "_ZN4llvm12SelectionDAG27ReplaceAllUsesOfValuesWithEPKNS_7SDValueES3_j";
    let prose = with(
        closed(issue(3, 3), "2024-01-01"),
        json!({ "body": format!("llvm::Value::getType and cast<Ty>() in File.cpp:12 at -O3, from {symbol}"), "labels": ["new issue"] }),
    );
    let sandbox =
        Sandbox::with(&[issue(1, 1), with(issue(2, 2), json!({ "body": "getType of a Value in llvm" })), prose]);
    let found = |query: &[&str]| column(&sandbox.rows(&[&["search"], query].concat()), "id");
    for query in [
        "llvm::Value::getType",
        "cast<Ty>()",
        "File.cpp:12",
        "-O3",
        symbol,
        "\"getType and\"",
        "is:closed",
        "label:new issue",
    ] {
        assert_eq!(found(&[query]), [id(3)], "{query}");
    }
    for query in [
        "pass:instcombine",
        "frame:Gadget1::foldWidget1",
        "frame:visitWidget1",
        "llvm::Gadget1::visitWidget1(int, char) const",
        "assert:width1",
        "target:x86_64",
        "crashes is:open repo:llvm/llvm-project",
    ] {
        assert_eq!(found(&[query]), [id(1)], "{query}");
    }
    assert_eq!(found(&["getType", "-O3", "--limit", "5"]), [id(3)]);
    sandbox.run(&["search", "\"type get\""]).expect(1, &["nothing found"]);
    sandbox.run(&["search", "is:odd"]).expect(2, &["is:open"]);
    assert!(
        Run::of(sandbox.command(&["search", "gettype"]).env("CLICOLOR_FORCE", "1")).out.contains("\u{1b}[33mgetType")
    );
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    let sandbox = Sandbox::with(&issues(1));
    let mut child = sandbox.write("a.log", crash(2, TRUNK)).spawn(&["match", "a.log"]);
    drop(child.stdout.take());
    assert_eq!(Run::from(child.wait_with_output().unwrap()).expect(1, &[]).err, "");
}

#[test]
fn a_log_that_is_searched_on_all_cores_keeps_its_order_and_what_came_before_damage() {
    const LINES_APART: usize = 150_000;
    let filler = "[1/9] Building CXX object lib/Analysis/Loads.cpp.o\n".repeat(LINES_APART);
    let logs = [1, 2, 3].map(|bug| crash(bug, TRUNK));
    let text = logs.iter().map(|log| format!("{filler}{log}")).collect::<String>() + &filler;
    let sandbox = Sandbox::new();
    let (mut expected, mut lines_before) = (Vec::new(), 0);
    for log in &logs {
        let mut alone = sandbox.write("alone.log", log).json(&["extract", "alone.log"])["crashes"][0].clone();
        alone["line"] = json!(lines_before + LINES_APART + alone["line"].as_u64().unwrap() as usize);
        lines_before += LINES_APART + log.lines().count();
        expected.push(alone);
    }
    assert_eq!(sandbox.write("build.log", &text).json(&["extract", "build.log"])["crashes"], json!(expected));

    let compressed = zstd::encode_all(text.as_bytes(), 1).unwrap();
    sandbox.write("cut.log.zst", &compressed[..compressed.len() - 20]);
    let cut = sandbox.run(&["extract", "--json", "cut.log.zst"]).expect(2, &["cut short"]);
    assert_eq!(cut.rows()[0]["crashes"], json!(expected));
}
