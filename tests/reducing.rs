//! `kb reduce`, with real compilers and reducers.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::compilers::{Project, line};
use crate::support::wait_until;

const CRASH: &str = "#pragma clang __debug crash";
/// Code of the user's that has nothing to do with any crash.
const UNRELATED: &str = "#include <stdlib.h>\n#include <string.h>\n// Falcon ships in May.\n\
    int falcon_length(void) { return (int)strlen(getenv(\"FALCON\")); }\n";
/// x86's back end cannot select this, and the front end lets it through.
const IN_BACK_END: &str =
    "long falcon_scale(void) __asm__(\"llvm.vscale.i64\");\nlong falcon_lanes(long n) { return n * falcon_scale(); }\n";

/// Reduces into `case`, and asserts what holds for any result: the files outside are as they were, and its command, its
/// script and its test show the crash.
#[track_caller]
fn reduce(project: &Project, arguments: &str, code: i32) -> Value {
    let outside =
        || Vec::from_iter(project.files().into_iter().filter(|(path, _)| !path.starts_with(project.path("case"))));
    let before = outside();
    let answer = project.run(&format!("kb --json reduce -o case {arguments}")).expect(code, &[]).rows().pop().unwrap();
    assert_eq!(outside(), before);
    let kb_folder = std::path::Path::new(env!("CARGO_BIN_EXE_kb")).parent().unwrap().display();
    let in_case =
        |command: &str| project.run(&line(&json!(["sh", "-c", format!("cd case; PATH={kb_folder}:$PATH; {command}")])));
    in_case("./interesting.sh").expect(0, &[]);
    for command in ["./crash.sh", &format!("RUSTC_ICE=0 {}", line(&answer["command"]))] {
        in_case(&format!("{command} 2>&1 | kb extract -")).expect(0, &[]);
    }
    answer
}

/// Asserts that the case is small and in its report, and that no file of the folder has a word of the user's.
#[track_caller]
fn assert_public(project: &Project, answer: &Value) -> (String, String) {
    let [source, report] =
        ["source", "report"].map(|key| project.read(&format!("case/{}", answer[key].as_str().unwrap())));
    assert!(source.len() < 1000 && report.contains(source.trim()), "{report}");
    for file in project.path("case").read_dir().unwrap() {
        let text = String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).to_lowercase();
        assert!(
            !text.contains("falcon") && !text.contains(&project.0.path("").to_string_lossy().to_lowercase()),
            "{text}"
        );
    }
    (source, report)
}

#[test]
fn a_crash_in_the_back_end_becomes_ir_for_llc() {
    let Some(project) = Project::needing(&["clang-14", "clang-19", "llvm-reduce-19"]) else { return };
    project.write("falcon.c", format!("{UNRELATED}{IN_BACK_END}"));
    let answer = reduce(&project, "-- clang-19 -O2 -g -Wall -DFALCON=1 -c falcon.c -o falcon.o", 0);
    let (source, report) = assert_public(&project, &answer);
    assert!(
        line(&answer["command"]).contains("llc") && source.contains("@llvm.vscale") && !source.contains("!DI"),
        "{answer}"
    );
    for part in ["| Release | This case |", "https://godbolt.org/clientstate/", "LLVM ERROR: Cannot select"] {
        assert!(report.contains(part), "{part} in {report}");
    }
}

#[test]
fn gccs_crash_goes_through_cvise_stays_valid_and_keeps_only_the_options_that_matter() {
    let Some(project) = Project::needing(&["gcc", "cvise"]) else { return };
    project.write("falcon.c", format!("{UNRELATED}void falcon_clear(int *p) {{ while (*p) *p++ = 0; }}\n"));
    // The loop passes over RTL crash without the one that sets them up.
    let answer = reduce(&project, "-- gcc -O2 -g -Wall -fdisable-rtl-loop2_init -c falcon.c", 0);
    assert_public(&project, &answer);
    assert_eq!(
        json!([line(&answer["command"]), answer["stopped"]]),
        json!(["gcc -O2 -fdisable-rtl-loop2_init -c case.c", null])
    );
    project.run("gcc -Werror=implicit -fsyntax-only case/case.c").expect(0, &[]);
}

#[test]
fn a_crash_that_a_newer_release_has_not_is_told_first_and_a_run_resumes() {
    let Some(project) = Project::needing(&["clang++-14", "clang++-19", "cvise"]) else { return };
    project.write("a.cpp", format!("#include <cstddef>\n{UNRELATED}#if __clang_major__ == 14\n{CRASH}\n#endif\n"));
    let command = "-- clang++-14 -c a.cpp";
    project.run(&format!("kb reduce -o case --only-new {command}")).expect(1, &["no longer crashes on it"]);
    assert!(!project.path("case").exists());

    let stopped = reduce(&project, &format!("--budget 0.001 {command}"), 0);
    assert!(stopped["stopped"].as_str().unwrap().contains("--budget"), "{stopped}");
    let finished = reduce(&project, command, 0);
    assert_eq!(
        json!([finished["worth"], finished["stopped"], finished["lines_before"]]),
        json!(["nothing", null, stopped["lines"]])
    );
    let (source, _) = assert_public(&project, &finished);
    assert!(source.contains(CRASH) && !source.contains("#include"), "{source}");
    project.run("kb reduce -o case -- clang++-14 -O2 -c a.cpp").expect(2, &["another command"]);
}

#[test]
fn a_folder_of_the_users_is_refused_and_no_crash_makes_none() {
    let Some(project) = Project::needing(&["clang-19"]) else { return };
    project.write("a.c", CRASH).write("good.c", "int a;").write("mine/case.c", "mine");
    project.harmless("reduce -o mine -- clang-19 -c a.c", 2);
    project.harmless("reduce -o a.c -- clang-19 -c a.c", 2);
    assert_eq!(project.harmless("reduce -o case -- clang-19 -c good.c", 1)["source"], Value::Null);
}

#[test]
fn with_no_reducer_the_file_and_its_test_are_left_and_not_quoted() {
    let Some(project) = Project::needing(&["clang-19", "rustc"]) else { return };
    project.write(
        "a.rs",
        "#![feature(rustc_attrs)]\n#[rustc_delayed_bug_from_inside_query]\nfn main() { let falcon = 1; }\n",
    );

    let rust =
        project.run("kb --json reduce -o rust -- env RUSTC_BOOTSTRAP=1 rustc a.rs").expect(2, &["no reducer for Rust"]);
    assert!(project.path("rust/interesting.sh").exists() && rust.rows()[0]["kept"].is_null());

    project.install("bare/clang", "PATH=/usr/bin:/bin exec clang-19 \"$@\"");
    project.run("ln -s /usr/bin/dirname ../bare/").expect(0, &[]);
    project.write("a.c", format!("{UNRELATED}{IN_BACK_END}"));
    let bare = project.0.path("bare").display().to_string();
    let kb = env!("CARGO_BIN_EXE_kb");
    project
        .run(&format!("env PATH={bare} {kb} reduce --source -o case -- clang -c a.c"))
        .expect(2, &["install the package cvise", "still holds your code"]);
    assert!(
        project.read("case/case.c").contains("extern size_t strlen")
            && !project.read("case/report.md").contains("getenv")
    );
}

#[test]
fn an_interrupt_keeps_the_case_so_far_and_writes_its_report() {
    let Some(project) = Project::needing(&["clang-19"]) else { return };
    let started = project.0.path("started");
    project.install("slow/cvise", &format!("touch {started:?}\nsleep 600"));
    project.write("a.c", format!("{UNRELATED}{CRASH}\n"));
    let path = format!("{}:{}", project.0.path("slow").display(), std::env::var("PATH").unwrap());
    let mut command = project.command("kb --json reduce -o case -- clang-19 -c a.c");
    let kb = command.env("PATH", path).stdout(std::process::Stdio::piped()).spawn().unwrap();
    wait_until(|| started.exists());
    project.run(&format!("sh -c 'kill -INT {}'", kb.id())).expect(0, &[]);
    let answer: Value = serde_json::from_slice(&kb.wait_with_output().unwrap().stdout).unwrap();
    assert!(answer["stopped"].as_str().unwrap().contains("Ctrl-C"), "{answer}");
    assert_public(&project, &answer);
    assert_eq!(project.0.path("tmp").read_dir().unwrap().count(), 0);
}
