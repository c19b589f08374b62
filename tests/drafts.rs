//! `report`

use serde_json::json;

use crate::support::fixtures::{Build, RELEASE, TRUNK, closed, crash, fixed, issue, issues, log, url, with};
use crate::support::{Sandbox, column};

const BANNER: &str = "https://github.com/llvm/llvm-project/issues/ and";

#[test]
fn a_new_crash_gets_a_masked_issue_that_kb_itself_would_find() {
    let sandbox = Sandbox::with(&issues(2));
    let draft = sandbox.write("a.log", crash(9, TRUNK)).json(&["report", "a.log"]);
    assert_eq!(
        draft["title"],
        "[Combine redundant instructions] Assertion `Width > 0 && \"gadget9 has no width9\"' failed in Gadget9::foldWidget9"
    );
    let printed = sandbox.run(&["report", "a.log"]).expect(
        0,
        &[
            "clang version 19.0.0git",
            "x86_64-pc-linux-gnu",
            "arguments: clang -O2 -c widget.c\n",
            "`widget-1a2b.c`",
            "/issues/new?title=",
        ],
    );
    assert!(!printed.out.contains("ann"), "{}", printed.out);

    sandbox.import(&[json!({ "number": 9, "title": draft["title"], "body": draft["body"] })]);
    assert_eq!(sandbox.answer(&crash(9, RELEASE))["verdict"], "known");
}

#[test]
fn a_known_crash_gets_a_comment_with_what_is_new() {
    let sandbox = Sandbox::with(&issues(2));
    sandbox
        .write("a.log", crash(1, RELEASE))
        .run(&["report", "a.log"])
        .expect(0, &["I see this crash too with `clang version 17.0.6`", "above: version.", &url(1)]);
    assert_eq!(sandbox.json(&["report", "--new", "a.log"])["kind"], "issue");
    sandbox.write("none.log", "all is well").run(&["report", "none.log"]).expect(1, &["no compiler crash"]);
}

#[test]
fn a_draft_keeps_markup_as_text_and_its_url_within_the_limit() {
    let deep: Vec<String> = (0..200).map(|depth| format!("llvm::{}::visit{depth}", "Long".repeat(60))).collect();
    let draft = Sandbox::new()
        .write("a.log", log("ok && \"``` ping @someone about #12\"", "Gadget.cpp", &deep, TRUNK))
        .json(&["report", "a.log"]);
    assert!(draft["url"].as_str().unwrap().len() <= 8000 && draft["url"].as_str().unwrap().contains("visit1"));
    let outside_fences: String =
        draft["body"].as_str().unwrap().replace("````\n", "```\n").split("```\n").step_by(2).collect();
    assert!(
        draft["body"].as_str().unwrap().contains("@someone")
            && !outside_fences.contains("@someone")
            && !outside_fences.contains("#12")
    );
}

#[test]
fn a_draft_goes_where_the_log_says_and_keeps_the_whole_version_line() {
    let sandbox = Sandbox::new();
    let draft =
        |log: String, more: &[&str]| sandbox.write("a.log", log).json(&[&["report", "--new", "a.log"], more].concat());
    let naming = |address: &str| crash(9, TRUNK).replace(BANNER, &format!("{address} and"));
    for (address, start) in [
        ("https://github.com/android-ndk/ndk/issues", "https://github.com/android-ndk/ndk/issues/new?title="),
        ("https://bugs.freebsd.org/submit/", "https://bugs.freebsd.org/submit/"),
        ("https://bugs.llvm.org/", "https://github.com/llvm/llvm-project/issues/new?title="),
    ] {
        assert!(draft(naming(address), &[])["url"].as_str().unwrap().starts_with(start), "{address}");
    }
    assert!(
        draft(naming("https://crbug.com"), &["--repo", "a/b"])["url"]
            .as_str()
            .unwrap()
            .starts_with("https://github.com/a/b/")
    );

    for words in ["javascript:alert(1)", "support@example.com"] {
        let elsewhere = draft(naming(words), &[]);
        assert!(elsewhere["url"].is_null() && elsewhere["advice"].to_string().contains(words), "{elsewhere}");
    }

    let line = "Apple clang version 16.0.0 (clang-1600.0.26.4)";
    let apple = draft(naming("us").replace("clang version 19.0.0git", line), &[]);
    assert!(
        apple["body"].as_str().unwrap().contains(line) && apple["url"].as_str().unwrap().contains("apple.com"),
        "{apple}"
    );
}

#[test]
fn each_different_crash_gets_a_draft_with_a_title_of_real_words() {
    let sandbox = Sandbox::new();
    let fatal = "LLVM ERROR: Symbol 'table_1' does not fit in /home/ann/a.o\n";
    sandbox.write("a.log", [&crash(8, TRUNK), fatal, &crash(8, TRUNK)].concat());
    assert_eq!(column(&sandbox.rows(&["report", "a.log"]), "title")[1..], ["Symbol 'table_1' does not fit in .../a.o"]);
    sandbox.run(&["report", "a.log"]).expect(0, &["Crash 1 of 2", "Crash 2 of 2"]);
}

#[test]
fn a_draft_lists_related_issues_but_none_of_a_private_tracker() {
    let private = with(issue(3, 7), json!({ "url": "https://git.example.com/secret/chip/issues/3" }));
    let sandbox = Sandbox::with(&[closed(issue(1, 7), "2024-10-01"), closed(issue(2, 7), "2025-03-01"), private]);
    let body = sandbox.write("a.log", crash(7, RELEASE)).json(&["report", "a.log"])["body"].to_string();
    assert!(body.contains(&url(1)) && body.contains(&url(2)) && !body.contains("secret"), "{body}");
}

#[test]
fn a_fixed_bug_a_lack_of_memory_and_a_thin_log_get_advice_unless_new_is_asked_for() {
    let sandbox = Sandbox::with(&[fixed(issue(1, 1), "2024-03-10")]);
    for (log, advice) in [
        (crash(1, RELEASE), "Already fixed: upgrade".to_owned()),
        (format!("LLVM ERROR: out of memory\n{}", crash(5, RELEASE)), "fewer parallel jobs".to_owned()),
        (crash(5, Build { has_symbols: false, ..RELEASE }), "debug symbols".to_owned()),
    ] {
        let printed = sandbox.write("a.log", log).run(&["report", "a.log"]).expect(0, &[&advice, "--new"]);
        assert!(!printed.out.contains("```"));
        assert_eq!(
            column(&[sandbox.json(&["report", "a.log"]), sandbox.json(&["report", "--new", "a.log"])], "kind"),
            ["advice", "issue"]
        );
    }
}

/// The lines of a draft's code blocks.
fn quoted(sandbox: &Sandbox, log: &str) -> Vec<String> {
    let draft = sandbox.write("a.log", log).json(&["report", "--new", "a.log"]);
    let blocks = draft["body"].as_str().unwrap().split("```\n").skip(1).step_by(2);
    blocks.flat_map(str::lines).map(str::to_owned).collect()
}

#[test]
fn a_draft_quotes_the_logs_own_lines_with_their_nodes_and_the_whole_trace() {
    let log = "\
fatal error: error in backend: Cannot select: t9: v4f32 = X86ISD::FMAXC t2, t5
  t2: v4f32,ch = CopyFromReg t0, Register:v4f32 %0
  t5: i64 = GlobalAddress<ptr @falcon_key> 0
In function: mix
Stack dump:
0.\tProgram arguments: clang -O2 -c a.c
 #0 0x00007f0000001100 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/home/ann/lib/libLLVM.so.19.1+0x1100)
 #1 0x00007f0000002200 (/home/ann/lib/libLLVM.so.19.1+0x2200)
 #2 0x00007f0000003300 llvm::SelectionDAGISel::CannotYetSelect(llvm::SDNode*) /home/ann/src/SelectionDAGISel.cpp:4200:3
 #3 0x00007f0000004400 main (/home/ann/bin/clang+0x4400)
 #4 0x00007f0000005500 _start (/home/ann/bin/clang+0x5500)
";
    let masked = ["/home/ann/lib", "/home/ann/src", "/home/ann/bin"]
        .iter()
        .fold(log.replace("falcon_key", "_"), |log, folder| log.replace(folder, "..."));
    let expected: Vec<String> = masked.lines().map(|line| line.replace('\t', " ")).collect();
    assert_eq!(quoted(&Sandbox::new(), log), expected);
    assert_eq!(
        quoted(&Sandbox::new(), "LLVM ERROR: Invalid size request on a scalable vector.\n"),
        ["LLVM ERROR: Invalid size request on a scalable vector."]
    );
}

#[test]
fn a_draft_for_gcc_has_its_own_words_for_a_signal_and_its_frames_as_printed() {
    let log = "during GIMPLE pass: vect\na.c:3:6: internal compiler error: Segmentation fault\n0xd4a1f3 crash_signal\n\t../../gcc/toplev.cc:314\n0xf8b2c1 vect_transform_loop(_loop_vec_info*)\n\t../../gcc/tree-vect-loop.cc:9700\nPlease submit a full bug report.\n";
    let sandbox = Sandbox::new();
    let draft = sandbox.write("a.log", log).json(&["report", "a.log"]);
    let expected = log.replace("../../gcc", "...").replace("Please submit a full bug report.\n", "");
    assert!(draft["body"].as_str().unwrap().contains(&expected), "{}", draft["body"].as_str().unwrap());

    assert!(draft["url"].as_str().unwrap().starts_with("https://gcc.gnu.org/bugzilla/enter_bug.cgi?"));

    let warning = "*** WARNING *** there are active plugins, do not report this as a bug unless you can reproduce it without enabling any plugins.\n";
    let unrepeatable = "The bug is not reproducible, so it is likely a hardware or OS problem.\n";
    for (log, advice) in
        [(format!("{warning}{log}"), "plugin's authors"), (format!("{log}{unrepeatable}"), "test its memory")]
    {
        sandbox.write("a.log", log).run(&["report", "a.log"]).expect(0, &["asks you not to report", advice]);
    }
}

#[test]
fn a_draft_for_rustc_has_a_whole_title_and_names_the_file_to_attach() {
    let log = "error: internal compiler error: broken MIR in DefId(0:3 ~ a[1]::main) (_1 = f()): bad arg\n\nnote: please attach the file at `/home/ann/rustc-ice-2026-01-02T03_04_05-6.txt` to your bug report\n";
    let draft = Sandbox::new().write("a.log", log).json(&["report", "--new", "a.log"]);
    assert_eq!(draft["title"], "ICE: broken MIR");
    assert!(draft["body"].as_str().unwrap().contains("attach `rustc-ice-2026-01-02T03_04_05-6.txt`"), "{draft}");
}

#[test]
fn a_comment_claims_a_difference_only_where_the_report_and_the_log_both_say() {
    let without_version = crash(1, TRUNK).replace("clang version 19.0.0git\n", "");
    let in_comment = json!({ "body": "It crashes.", "comments": [{ "body": crash(2, TRUNK) }] });
    let sandbox =
        Sandbox::with(&[with(issue(1, 1), json!({ "body": without_version })), with(issue(2, 2), in_comment)]);
    for bug in [1, 2] {
        let draft = sandbox.write("a.log", crash(bug, RELEASE)).json(&["report", "a.log"]);
        assert!(draft["kind"] == "comment" && !draft["body"].to_string().contains("Different"), "{draft}");
    }
}
