//! `cluster --baseline` and `--write-baseline`.

use serde_json::json;

use crate::support::fixtures::{Build, RELEASE, TRUNK, crash, utf16, zip};
use crate::support::{Sandbox, column};

const STRIPPED: Build = Build { has_symbols: false, ..RELEASE };
const NO_STACK: &str = "clang: error: clang frontend command failed with exit code 139\n";
const WRITE: [&str; 4] = ["cluster", "--write-baseline", "crashes.toml", "logs"];

fn text(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.path("crashes.toml")).unwrap()
}

fn gate(sandbox: &Sandbox, log: &str) -> i32 {
    sandbox.write("today.log", log).run(&["cluster", "--baseline", "crashes.toml", "today.log"]).code
}

#[test]
fn only_a_new_crash_fails_also_after_an_upgrade() {
    let sandbox = Sandbox::new();
    sandbox
        .write("logs/a", crash(1, RELEASE))
        .write("logs/b", crash(2, TRUNK))
        .run(&WRITE)
        .expect(0, &["added 2 crashes"]);
    assert!(!text(&sandbox).contains("/ann") && text(&sandbox).contains("llvm::Gadget1::foldWidget1"));
    let upgraded = crash(1, Build { version: "20.1.2", ..RELEASE });
    assert_eq!([&upgraded, "all is well", &crash(3, RELEASE)].map(|log| gate(&sandbox, log)), [0, 0, 1]);

    sandbox.write("logs/b", crash(3, TRUNK));
    let rows = sandbox.rows(&["cluster", "--baseline", "crashes.toml", "logs"]);
    assert_eq!([column(&rows, "baseline"), column(&rows, "count")], [["new", "present", "gone"], ["1", "1", "0"]]);
    sandbox
        .run(&["cluster", "--baseline", "crashes.toml", "logs"])
        .expect(1, &["Failed: 1 new, 1 still there, 1 gone"]);
    assert!(!sandbox.path("db").exists());
    assert_eq!(gate(sandbox.write("db/kb.sqlite", "damaged"), &upgraded), 0);
}

#[test]
fn rewriting_keeps_what_the_team_wrote_and_the_order() {
    let [sandbox, at_once] = [Sandbox::new(), Sandbox::new()];
    sandbox.write("logs/a", crash(2, RELEASE)).json(&WRITE);
    let additions = "# Ask the DSP team.\n[[crash]]\nreason = 'Waits for 19'\nissue = 'https://bugs.example.com/7'\n";
    let edited = text(&sandbox).replace("[[crash]]\n", additions);
    sandbox.write("crashes.toml", &edited).run(&WRITE).expect(0, &["added 0 crashes"]);
    assert_eq!(text(&sandbox), edited);

    sandbox.write("logs/a", crash(3, RELEASE)).write("logs/b", crash(1, RELEASE)).json(&WRITE);
    (1..=3).for_each(|bug| _ = at_once.write(&format!("logs/{bug}"), crash(bug, RELEASE)));
    at_once.json(&WRITE);
    assert_eq!(text(&sandbox).replace(additions, "[[crash]]\n"), text(&at_once));
    sandbox
        .run(&["cluster", "--baseline", "crashes.toml", "logs"])
        .expect(0, &["reason    Waits for 19", "bugs.example.com/7"]);
}

#[test]
fn a_thin_log_passes_only_in_its_own_build_and_one_with_no_stack_never() {
    let sandbox = Sandbox::new();
    sandbox
        .write("logs/a", crash(1, STRIPPED))
        .write("logs/b", NO_STACK)
        .run(&WRITE)
        .expect(0, &["added 1 crash", "still failing: logs/b"]);
    let logs = [&crash(1, STRIPPED), &crash(1, Build { version: "18.1.8", ..STRIPPED }), &crash(2, STRIPPED), NO_STACK];
    assert_eq!(logs.map(|log| gate(&sandbox, log)), [0, 1, 1, 1]);
    sandbox.write("killed", "clang: error: unable to execute command: Killed\n");
    sandbox.run(&["cluster", "--baseline", "crashes.toml", "killed"]).expect(0, &["was killed"]);
}

#[test]
fn a_crash_with_no_frames_passes_only_for_the_very_same_compilation() {
    let dump = |file: &str, version: &str| {
        format!(
            "Stack dump:\n0.\tProgram arguments: clang -c -O2 /home/ann/{file}\n1.\t{file}:3:1: current parser token '}}'\n\
             {NO_STACK}clang version {version}\n"
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("logs/a", dump("deep.c", "19.1.7")).run(&WRITE).expect(0, &["added 1 crash"]);
    let logs = [dump("deep.c", "19.1.7").replace("/ann", "/bo"), dump("other.c", "19.1.7"), dump("deep.c", "20.1.0")];
    assert_eq!(logs.map(|log| gate(&sandbox, &log)), [0, 1, 1]);
}

#[test]
fn what_cannot_be_read_is_never_a_pass_and_is_never_overwritten() {
    let sandbox = Sandbox::new();
    let check = ["cluster", "--baseline", "crashes.toml", "logs"];
    sandbox.write("logs/a", crash(1, RELEASE)).run(&check).expect(2, &["no such file"]);
    sandbox.json(&WRITE);
    let good = text(&sandbox);
    for (bad, cause) in [
        (good.replace("kb_baseline = 1", "kb_baseline = 2"), "newer kb"),
        (good.replace("[[crash]]", "<<<<<<< HEAD\n[[crash]]"), "line 5"),
        (format!("{good}\n[[crash]]\ntitle = 'Mine'\n[[crash.seen]]\nlog = 'fine'\n"), "\"Mine\" shows no crash"),
        ("[package]\nname = 'x'\n".to_owned(), "not a baseline"),
    ] {
        sandbox.write("crashes.toml", &bad).run(&check).expect(2, &[cause]);
        sandbox.run(&WRITE).expect(2, &[cause]);
        assert_eq!(text(&sandbox), bad);
    }
    sandbox.write("crashes.toml", utf16(&good.replace('\n', "\r\n"))).run(&check).expect(0, &[]);
    sandbox.write("crashes.toml", &good).write("logs/b", [0; 64]).run(&check).expect(2, &["Not every log"]);
    sandbox.run(&WRITE).expect(2, &["left as it is"]);
}

#[test]
fn a_baseline_among_the_logs_is_no_log() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a", crash(1, RELEASE)).json(&["cluster", "--write-baseline", "logs/crashes.toml", "logs"]);
    sandbox.write("logs/a", "fine").run(&["cluster", "--baseline", "logs/crashes.toml", "logs"]).expect(0, &["1 gone"]);
}

/// Never regenerate the fixture; add another for a new format.
#[test]
fn format_1_keeps_its_meaning() {
    let sandbox = Sandbox::new();
    sandbox.write("crashes.toml", include_str!("fixtures/formats/baseline-1.toml"));
    let example = include_str!("../data/examples/crash.log");
    assert_eq!([example, &crash(1, RELEASE)].map(|log| gate(&sandbox, log)), [0, 1]);
    let row = sandbox.write("a.log", example).rows(&["cluster", "--baseline", "crashes.toml", "a.log"]).remove(0);
    assert_eq!(
        json!([row["reason"], row["issue"]]),
        json!(["Only our invalid test input", "https://bugs.example.com/77"])
    );
}

#[test]
fn where_there_are_no_logs_nothing_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a", crash(1, RELEASE)).json(&WRITE);
    sandbox.write("hidden/.build/a.log", crash(2, RELEASE)).write("none.zip", zip(&[]));
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    for logs in [&["empty"][..], &["hidden"], &["none.zip"], &["crashes.toml"], &["logs", "empty"]] {
        for option in ["--baseline", "--write-baseline"] {
            sandbox.run(&[&["cluster", option, "crashes.toml"], logs].concat()).expect(2, &["holds no logs"]);
        }
    }
    sandbox.run(&["cluster", "--baseline", "crashes.toml", "./logs/", "crashes.toml"]).expect(0, &[]);
}

#[test]
fn a_thin_crash_passes_only_for_its_own_input() {
    let dump = |path: &str| format!("Stack dump:\n0.\tProgram arguments: clang -c -O2 {path}/util.c\n{NO_STACK}");
    let overflow = |name: &str| {
        format!(
            "thread 'rustc' has overflowed its stack\nfatal runtime error: stack overflow\n\
             error: could not compile `{name}` (lib)\n"
        )
    };
    let under_make = |folder: &str| {
        format!(
            "make[1]: Entering directory '/w/{folder}'\nclang -c util.c -o util.o\n\
             make[1]: *** [Makefile:3: util.o] Segmentation fault\nmake[1]: Leaving directory '/w/{folder}'\n"
        )
    };
    let under_ninja = |folder: &str| {
        format!(
            "FAILED: {folder}/util.o\nclang -c {folder}/util.c -o {folder}/util.o\nSegmentation fault (core dumped)\n"
        )
    };
    let in_gcc = |folder: &str| format!("{folder}/util.c:3:1: internal compiler error: Segmentation fault\n");
    let forms: [&dyn Fn(&str) -> String; 5] = [&dump, &overflow, &under_make, &under_ninja, &in_gcc];
    for form in forms {
        let (accepted, other, sandbox) = (form("alpha"), form("omega"), Sandbox::new());
        sandbox.write("logs/a", &accepted).run(&WRITE).expect(0, &["added 1 crash"]);
        assert!(!text(&sandbox).contains("alpha"), "{}", text(&sandbox));
        let both = format!("{accepted}{}{other}", "\n".repeat(60));
        assert_eq!([&accepted, &other, &both].map(|log| gate(&sandbox, log)), [0, 1, 1], "{accepted}");
    }
}

#[test]
fn a_thin_crash_passes_in_another_checkout() {
    let log = |sandbox: &Sandbox| {
        let file = sandbox.path("").canonicalize().unwrap().join("src/a.c");
        format!("Stack dump:\n0.\tProgram arguments: clang -c {}\n{NO_STACK}", file.display())
    };
    let [first, second] = [Sandbox::new(), Sandbox::new()];
    first.write("logs/a", log(&first)).json(&WRITE);
    assert_eq!(gate(second.write("crashes.toml", text(&first)), &log(&second)), 0);
}

#[test]
fn a_thin_entry_with_no_digest_gets_one_when_the_file_is_written_again() {
    let dump = |folder: &str| format!("Stack dump:\n0.\tProgram arguments: clang -c -O2 {folder}/util.c\n{NO_STACK}");
    let sandbox = Sandbox::new();
    sandbox.write("crashes.toml", include_str!("fixtures/formats/baseline-1-thin.toml"));
    assert_eq!(gate(&sandbox, &dump("alpha")), 0);
    sandbox.write("logs/a", dump("alpha")).run(&WRITE).expect(0, &["added 0 crashes"]);
    assert_eq!(["alpha", "omega"].map(|folder| gate(&sandbox, &dump(folder))), [0, 1]);
}

#[test]
fn a_message_with_private_words_is_recognised_and_not_written() {
    let log = |name: &str, version| {
        format!("LLVM ERROR: {name} scheduler gave up\n{}", crash(1, Build { version, ..RELEASE }))
    };
    let sandbox = Sandbox::new();
    sandbox.write("logs/a", log("Zorblatt", "17.0.6")).run(&WRITE).expect(0, &["added 1 crash"]);
    assert!(!text(&sandbox).contains("Zorblatt"));
    assert_eq!(gate(&sandbox, &log("Zorblatt", "19.1.0")), 0);
}
