//! `kb replay`, with a real clang in a real bubblewrap.

#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::fixtures::{Build, RELEASE, TRUNK, commented, crash, id, issue, with};
use crate::support::http::{Reply, Server};
use crate::support::{Run, Sandbox, column, wait_until};

const CRASHES: &str = "#pragma clang __debug crash";
const COMPILES: &str = "int answer(void) { return 42; }";

/// A sandbox with these issues, and with clang and bubblewrap on its `PATH`. `None` if either is missing.
fn with_tools(issues: &[Value]) -> Option<Sandbox> {
    let find = |name: &str| -> Option<PathBuf> {
        std::env::split_paths(&std::env::var_os("PATH")?).find_map(|folder| folder.join(name).canonicalize().ok())
    };
    let works = |bwrap: &PathBuf| {
        let trial =
            Command::new(bwrap).args(["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]).output();
        trial.is_ok_and(|trial| trial.status.success())
    };
    let clang = find("clang").or_else(|| (14..40).find_map(|major| find(&format!("clang-{major}"))));
    let Some((clang, bwrap)) = clang.zip(find("bwrap").filter(works)) else {
        assert!(std::env::var_os("KB_TEST_EVERYTHING").is_none(), "clang or a working bubblewrap is missing");
        // Not `eprintln!`, which the harness hides.
        let test = std::thread::current();
        _ = writeln!(std::io::stderr(), "skipped {}: it needs clang and bubblewrap", test.name().unwrap_or_default());
        return None;
    };
    let sandbox = Sandbox::with(issues);
    fs::create_dir(sandbox.path("bin")).unwrap();
    std::os::unix::fs::symlink(clang, sandbox.path("bin/clang")).unwrap();
    std::os::unix::fs::symlink(bwrap, sandbox.path("bin/bwrap")).unwrap();
    Some(sandbox)
}

fn reproducing(number: u64, code: &str, rest: &str) -> Value {
    let body = format!("```c\n{code}\n```\n`clang -O1 a.c` crashes.\n```\n{rest}\n```\n");
    with(issue(number, number), json!({ "body": body }))
}

/// What the sandbox's clang prints for `code`, as in a user's own build.
fn users_log(sandbox: &Sandbox, code: &str) -> String {
    sandbox.write("mine.c", code);
    let clang = sandbox.path("bin/clang").canonicalize().unwrap();
    Run::of(sandbox.program(clang, &["-c", "-g", "mine.c"]).env("TMPDIR", sandbox.path(""))).err
}

/// Builds `fixtures/taken_over.c` as the clang in the folder `rogue`.
fn build_rogue(sandbox: &Sandbox) {
    sandbox.write("rogue/clang.c", include_str!("fixtures/taken_over.c"));
    let mut cc = Command::new("cc");
    assert!(cc.current_dir(sandbox.path("rogue")).args(["clang.c", "-o", "clang"]).status().unwrap().success());
}

#[test]
fn each_outcome_is_told_stored_and_not_run_twice() {
    let issues = [
        reproducing(1, CRASHES, ""),
        reproducing(2, COMPILES, &crash(2, TRUNK)),
        reproducing(3, "int broken(;", ""),
        issue(4, 4),
        with(issue(5, 5), json!({ "body": "```mlir\nmodule {\n}\n```\n`mlir-translate --mlir-to-llvmir a.mlir`" })),
    ];
    let Some(sandbox) = with_tools(&issues) else { return };
    let replay = ["replay", "--llvm", "bin", "--search", "is:open"];
    let rows = sandbox.rows(&replay);
    assert_eq!(column(&rows, "outcome"), ["crash", "clean", "error", "no-reproducer", "no-tool"]);
    assert_eq!(column(&rows, "id"), [1, 2, 3, 4, 5].map(id));
    assert!(rows[0]["compiler"].as_str().unwrap().starts_with("clang "));
    assert!(rows[0]["command"].as_str().unwrap().ends_with("-c -O1"));
    assert_eq!(column(&sandbox.rows(&replay), "skipped"), ["true", "true", "true", "false", "false"]);

    sandbox.import(&[reproducing(3, CRASHES, "")]);
    let rows = sandbox.rows(&["replay", "1", "3"]);
    assert_eq!([column(&rows, "skipped"), column(&rows, "outcome")], [["true", "false"], ["crash", "crash"]]);

    sandbox.json(&["rebuild"]);
    sandbox.json(&["export", "all.zst"]);
    let copy = Sandbox::new();
    copy.json(&["import", "files", sandbox.path("all.zst").to_str().unwrap()]);
    assert_eq!(column(copy.json(&["show", "3"])["runs"].as_array().unwrap(), "outcome"), ["crash"]);
    assert_eq!(copy.answer(&users_log(&sandbox, CRASHES))["matches"][0]["sighting"]["origin"], "replay");
    copy.run(&["show", "1"]).expect(0, &["replay    clang ", "still crashes"]);
}

#[test]
fn the_summary_calls_nothing_fixed_that_a_release_build_cannot_show() {
    let old = Build { version: "9.0.1", ..RELEASE };
    let future = Build { version: "99.1.0", ..RELEASE };
    let Some(sandbox) = with_tools(&[issue(9, 9)]) else { return };
    sandbox.import(&[
        reproducing(1, CRASHES, &users_log(&sandbox, CRASHES)),
        reproducing(2, CRASHES, &crash(2, old)),
        reproducing(3, COMPILES, &crash(3, old)),
        reproducing(4, COMPILES, &crash(4, Build { has_assertions: true, ..old })),
        reproducing(5, COMPILES, &crash(5, future)),
    ]);
    let replay = ["replay", "1", "2", "3", "4", "5"];
    let rows = sandbox.rows(&replay);
    assert_eq!(column(&rows, "same_crash"), ["true", "false", "null", "null", "null"]);
    let conclusions =
        ["still-crashes", "crashes-differently", "no-longer-crashes", "needs-assertions", "older-compiler"];
    assert_eq!(column(&rows, "conclusion"), conclusions);
    sandbox
        .run(&replay)
        .expect(0, &["no longer crashes\n  llvm/llvm-project#3", "1  still crashes\n", "proves nothing"]);
}

#[test]
fn a_match_offers_the_replay_and_then_tells_its_result() {
    let code = "#pragma clang __debug llvm_fatal_error";
    let title = json!({ "title": "#pragma clang __debug llvm_fatal_error is a fatal error" });
    let Some(sandbox) = with_tools(&[with(reproducing(1, code, ""), title)]) else { return };
    sandbox.write("mine.log", users_log(&sandbox, code));
    let before = sandbox.run(&["match", "--limit", "5", "mine.log"]).expect(1, &[]).out;
    let offered = before.lines().find_map(|line| line.trim().strip_prefix("kb replay ")).expect(&before);
    assert!(sandbox.json(&["show", "1"])["runs"].as_array().unwrap().is_empty());
    sandbox.after(":", &format!("replay {offered}")).expect(0, &["still crashes"]);
    let after = sandbox.run(&["match", "mine.log"]).out;
    assert!(
        after.contains("its reproducer crashed the same way in a stored run with clang ")
            && !after.contains("kb replay"),
        "{after}"
    );

    sandbox.import(&[with(reproducing(2, code, ""), json!({ "title": "Another bug" }))]);
    sandbox.json(&["replay", "2"]);
    assert_eq!(sandbox.json(&["match", "mine.log"])["crashes"][0]["shared_by"], json!([id(1), id(2)]));
}

#[test]
fn a_reproducer_cannot_see_a_file_outside() {
    let Some(sandbox) = with_tools(&[issue(9, 9)]) else { return };
    sandbox.write("secret.h", CRASHES);
    let code = format!("#if __has_include({0:?})\n#include {0:?}\n#endif\n{COMPILES}", sandbox.path("secret.h"));
    sandbox.import(&[reproducing(1, &code, ""), reproducing(2, &code, "")]);
    assert_eq!(sandbox.json(&["replay", "1"])["outcome"], "clean");
    let unguarded = sandbox.run(&["--json", "replay", "2", "--no-sandbox"]).expect(0, &["can read every file"]);
    assert_eq!(unguarded.rows()[0]["outcome"], "crash");
}

#[test]
fn even_a_compiler_that_was_taken_over_reaches_nothing() {
    let Some(sandbox) = with_tools(&[issue(99, 99)]) else { return };
    build_rogue(&sandbox);
    let server = Server::start(|_| Reply::ok(""));
    let outside = [
        format!("write {}", sandbox.path("escaped").display()),
        format!("write {}", sandbox.path("rogue/escaped").display()),
        format!("connect {}", server.url.rsplit(':').next().unwrap()),
    ];
    let mut number = 0;
    let mut succeeds = |order: &str, flags: &[&str]| {
        number += 1;
        sandbox.import(&[reproducing(number, order, "")]);
        sandbox.json(&[&["replay", "--llvm", "rogue", &number.to_string()], flags].concat())["outcome"] == "clean"
    };
    assert!(
        succeeds("write scratch", &[])
            && !succeeds("variable GH_ENTERPRISE_TOKEN", &[])
            && !succeeds("variable PATH", &[])
    );
    assert!(outside.iter().all(|order| !succeeds(order, &[])));
    assert!(!sandbox.path("escaped").exists() && !sandbox.path("rogue/escaped").exists());
    assert!(outside.iter().all(|order| succeeds(order, &["--no-sandbox"])));
}

#[test]
fn nothing_outlives_a_limit_and_no_limit_is_stored_as_a_crash() {
    let doubling: String = (1..60).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1)).collect();
    let orders =
        [format!("#define M0\n{doubling}M59"), "linger on".into(), "shout aloud".into(), "hoard memory".into()];
    let issues: Vec<Value> = (1..).zip(&orders).map(|(number, order)| reproducing(number, order, "")).collect();
    let Some(sandbox) = with_tools(&issues) else { return };
    build_rogue(&sandbox);
    assert_eq!(sandbox.json(&["replay", "1", "--time-limit", "0.3"])["outcome"], "timeout");
    assert_eq!(sandbox.json(&["replay", "1", "--time-limit", "0.4"])["skipped"], false);

    let rogues = || {
        let programs =
            fs::read_dir("/proc").unwrap().filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok());
        programs.filter(|command| command.starts_with(sandbox.path("rogue").to_str().unwrap().as_bytes())).count()
    };
    assert_eq!(sandbox.json(&["replay", "2", "--llvm", "rogue", "--time-limit", "0.5"])["outcome"], "timeout");
    wait_until(|| rogues() == 0);
    let mut killed = sandbox.spawn(&["replay", "2", "--llvm", "rogue", "--time-limit", "600"]);
    wait_until(|| rogues() == 2);
    killed.kill().unwrap();
    killed.wait().unwrap();
    wait_until(|| rogues() == 0);

    let details = column(&sandbox.rows(&["replay", "3", "4", "--llvm", "rogue"]), "detail");
    assert_eq!(details, ["over kb's limit of 8 MiB of output", "over kb's limit of 2 GiB of memory"]);
    assert_eq!(sandbox.json(&["stats"])["crashes"], 0);
}

#[test]
fn without_a_working_sandbox_nothing_is_run() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with(&[reproducing(1, CRASHES, "")]);
    sandbox.run(&["replay", "1"]).expect(2, &["bwrap is not on PATH", "install bubblewrap", "--no-sandbox"]);
    sandbox.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n");
    fs::set_permissions(sandbox.path("bin/bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    sandbox.run(&["replay", "1"]).expect(2, &["bubblewrap does not work here"]);
    sandbox.run(&["replay", "1", "--llvm", "nowhere", "--no-sandbox"]).expect(2, &["nowhere is no folder"]);
    sandbox.run(&["replay", "2"]).expect(2, &["2 is not in the store"]);
    assert_eq!(sandbox.json(&["show", "1"])["runs"], json!([]));
    let empty = Sandbox::new();
    empty.run(&["replay", "--search", "is:crash"]).expect(2, &["import issues first"]);
    assert!(!empty.path("db").exists());
}

#[test]
fn write_saves_the_sources_and_a_script_and_replaces_nothing() {
    let reduced = "Reduced:\n```cpp\nstruct S {};\n```\n`clang++ -std=c++20 '-fplugin=x;rm y' -mllvm -debug-counter=1 $(id) b.cpp`";
    let sandbox = Sandbox::with(&[commented(reproducing(1, COMPILES, ""), reduced), issue(2, 2)]);
    sandbox.run(&["replay", "1", "--write", "out"]).expect(0, &["out/repro.cpp", "out/run.sh"]);
    assert_eq!(fs::read_to_string(sandbox.path("out/repro.cpp")).unwrap(), "struct S {};\n");
    let script = fs::read_to_string(sandbox.path("out/run.sh")).unwrap();
    let expected = "clang repro.cpp -o repro.out -fno-crash-diagnostics -fno-caret-diagnostics -c '-std=c++20' -mllvm '-debug-counter=1' || exit";
    assert_eq!(script.lines().find(|line| line.starts_with("clang")), Some(expected));

    sandbox.run(&["replay", "1", "--write", "out"]).expect(0, &[]);
    sandbox.write("out/repro.cpp", "my edit").run(&["replay", "1", "--write", "out"]).expect(2, &["another repro.cpp"]);
    assert_eq!(fs::read_to_string(sandbox.path("out/repro.cpp")).unwrap(), "my edit");
    sandbox.run(&["replay", "2", "--write", "none"]).expect(1, &["no reproducer found"]);
}

#[test]
fn short_links_are_followed_only_when_asked_and_only_once() {
    let explorer = Server::start(|request| match request.subject.as_str() {
        "/api/shortlinkinfo/abcd12" => {
            let executor = json!({
                "compiler": { "id": "rv64-clang", "options": "-O3 -fplugin=x.so", "libs": [] },
                "compilerVisible": false, "compilerOutputVisible": false, "arguments": "", "stdin": "", "wrap": false,
            });
            let numbered = json!({ "id": 7, "options": "", "filters": { "binary": false }, "libs": [], "specialoutputs": [], "tools": [] });
            let session = |id, compilers, executors| {
                json!({
                    "id": id, "language": "c++", "source": "int f();", "conformanceview": false, "compilers": compilers, "executors": executors,
                })
            };
            let sessions = [session(1, json!([]), json!([executor])), session(2, json!([numbered]), json!([]))];
            Reply::ok(json!({ "sessions": sessions, "trees": [] }).to_string())
        }
        "/api/shortlinkinfo/broken" => Reply::ok("<html>"),
        _ => Reply::new(404, &[], ""),
    });
    let body = "https://gcc.godbolt.org/z/abcd12, https://godbolt.org/z/gone99, https://godbolt.org/z/broken and http://127.0.0.1:9/z/other1";
    let sandbox = Sandbox::with(&[with(issue(1, 1), json!({ "body": body }))]);
    let write = |flags: &[&str]| {
        sandbox.run(&[&["replay", "1", "--write", "out", "--explorer-url", &explorer.url], flags].concat())
    };
    write(&[]).expect(1, &["--fetch follows its Compiler Explorer link"]);
    assert_eq!(explorer.count(), 0);
    write(&["--fetch"]).expect(0, &["out/repro.cpp", "skipped"]);
    assert!(explorer.take_requests().iter().map(|request| request.header("authorization")).eq(["", "", ""]));
    assert!(fs::read_to_string(sandbox.path("out/run.sh")).unwrap().contains("-c -O3 '--target=riscv64-linux-gnu' ||"));

    fs::remove_dir_all(sandbox.path("out")).unwrap();
    write(&[]).expect(0, &["out/repro.cpp"]);
    write(&["--fetch"]).expect(0, &[]);
    assert!(explorer.take_requests().iter().map(|request| &request.subject).eq(["/api/shortlinkinfo/broken"]));
}

#[test]
fn an_interrupted_replay_leaves_no_folder() {
    let Some(sandbox) = with_tools(&[reproducing(1, "linger on", "")]) else { return };
    build_rogue(&sandbox);
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let folders = || fs::read_dir(sandbox.path("tmp")).unwrap().flatten().collect::<Vec<_>>();
    let has_source = |folder: &fs::DirEntry| fs::read_dir(folder.path()).is_ok_and(|files| files.count() > 0);
    for signal in ["-INT", "-TERM"] {
        let mut replay = sandbox.command(&["replay", "1", "--llvm", "rogue", "--time-limit", "600"]);
        let mut replay = replay.env("TMPDIR", sandbox.path("tmp")).spawn().unwrap();
        wait_until(|| folders().iter().any(has_source));
        Command::new("sh").args(["-c", "kill $0 $1", signal, &replay.id().to_string()]).status().unwrap();
        assert_eq!(replay.wait().unwrap().code(), None);
        assert!(folders().is_empty());
    }
    assert_eq!(sandbox.json(&["show", "1"])["runs"], json!([]));
}

#[test]
fn a_public_export_has_no_text_from_a_toolchains_own_headers_and_no_run_of_the_users_crash() {
    let Some(sandbox) =
        with_tools(&[reproducing(1, CRASHES, ""), reproducing(2, "int f(void) { return clash; }", &crash(2, TRUNK))])
    else {
        return;
    };
    let own =
        format!("```c\n{CRASHES}\nint hunter2falcon;\n```\n`clang -O1 a.c` crashes.\n```\n{}```\n", crash(3, TRUNK));
    sandbox.write("own.md", own).json(&["import", "files", "own.md"]);
    sandbox.write("private/hunter2falcon.h", "extern int clash __attribute__((unavailable(\"hunter2falcon\")));\n");
    let (clang, header) = (sandbox.path("bin/clang").canonicalize().unwrap(), sandbox.path("private/hunter2falcon.h"));
    sandbox
        .write("private/clang", format!("#!/bin/sh\nexec {} -include {} \"$@\"\n", clang.display(), header.display()));
    fs::set_permissions(sandbox.path("private/clang"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let own = sandbox.answer(&crash(3, TRUNK))["matches"][0]["id"].take();
    let rows = sandbox.rows(&["replay", "--llvm", "private", "--no-sandbox", "1", "2", own.as_str().unwrap()]);
    assert_eq!(column(&rows, "outcome"), ["crash", "error", "crash"]);
    let runs =
        |text: String| text.lines().filter(|line| line.starts_with("{\"fact\"")).map(str::to_owned).collect::<Vec<_>>();
    let (all, public) = (runs(sandbox.exported(&[])), runs(sandbox.exported(&["--crashes"])));
    assert!(all.len() == 3 && all[1].contains("hunter2falcon"), "{all:#?}");
    assert!(public.len() == 2 && !public.concat().contains("hunter2falcon"), "{public:#?}");
}

#[test]
fn a_run_that_left_out_an_option_or_used_the_reports_target_says_so() {
    let old = crash(1, Build { version: "9.0.1", ..RELEASE });
    let needs_option = reproducing(1, &format!("#ifdef BOOM\n{CRASHES}\n#endif\n{COMPILES}"), &old);
    let body = needs_option["body"].as_str().unwrap().replace("-O1", "-Wp,-DBOOM").replace("-O2", "-Wp,-DBOOM");
    let for_arm = old.replace("x86_64-pc-linux-gnu", "aarch64-unknown-linux-gnu");
    let issues = [
        with(needs_option, json!({ "body": body })),
        reproducing(2, &format!("#ifdef __aarch64__\n{CRASHES}\n#endif\n{COMPILES}"), &for_arm),
    ];
    let Some(sandbox) = with_tools(&issues) else { return };
    let rows = sandbox.rows(&["replay", "1", "2"]);
    assert_eq!(
        json!([rows[0]["conclusion"], rows[0]["left_out"], rows[1]["outcome"]]),
        json!(["left-out", ["-Wp,-DBOOM"], "crash"])
    );
}

#[test]
fn valid_code_compiles_with_options_that_write_more_files() {
    let with_option = |(number, option): (u64, &str)| {
        let issue = reproducing(number, COMPILES, "");
        with(issue.clone(), json!({ "body": issue["body"].as_str().unwrap().replace("-O1", option) }))
    };
    let issues = Vec::from_iter((1..).zip(["-g -gsplit-dwarf", "--coverage", "-fmodules"]).map(with_option));
    let Some(sandbox) = with_tools(&issues) else { return };
    assert_eq!(column(&sandbox.rows(&["replay", "1", "2", "3"]), "outcome"), ["clean"; 3]);
}

#[test]
fn several_toolchains_give_a_table_by_release() {
    let Some(sandbox) = with_tools(&[reproducing(1, CRASHES, ""), issue(2, 2)]) else { return };
    let replay = ["replay", "1", "2", "--llvm", "bin", "--llvm", "bin/"];
    let table = sandbox.run(&replay).expect(0, &["no reproducer found in 1 issue"]).out;
    assert_eq!(Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace()), [&id(1), "crashes", "crashes"]);
    assert_eq!(column(&sandbox.rows(&replay), "id"), [1, 1, 2, 2].map(id));
}

#[test]
fn an_older_bubblewrap_is_used_without_its_size_option_and_apparmors_refusal_names_the_remedy() {
    let Some(sandbox) = with_tools(&[reproducing(1, CRASHES, "")]) else { return };
    let real = sandbox.path("bin/bwrap").canonicalize().unwrap();
    let install = |script: String| {
        fs::remove_file(sandbox.path("bin/bwrap")).unwrap();
        sandbox.write("script", format!("#!/bin/sh\n{script}\n"));
        let mut install = Command::new("install");
        assert!(install.args([sandbox.path("script"), sandbox.path("bin/bwrap")]).status().unwrap().success());
    };
    install("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1".to_owned());
    sandbox.run(&["replay", "1"]).expect(2, &["AppArmor"]);
    let refusal = "case \" $* \" in *' --size '*) echo 'bwrap: Unknown option --size' >&2; exit 1;; *'/bwrap --version '*) echo bubblewrap 0.6.1; exit 0;; esac";
    install(format!("{refusal}\nexec {real:?} \"$@\""));
    assert_eq!(sandbox.json(&["replay", "1"])["outcome"], "crash");
}
