//! `kb try`, with real compilers.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::compilers::{IF_OPTIMISED, Project, SERIES, line};
use crate::support::fixtures::{commented, issue, utf16, with};
use crate::support::{column, wait_until};

const CRASH: &str = "#pragma clang __debug crash";

fn changes(tried: &Value) -> Vec<String> {
    column(tried["workarounds"].as_array().unwrap(), "change")
}

fn release<'a>(tried: &'a Value, major: &str) -> &'a Value {
    let is_it = |other: &&Value| other["version"].as_str().unwrap().starts_with(major);
    tried["compilers"].as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("no {major} in {tried}"))
}

#[test]
fn a_cmake_project_builds_with_the_line_that_kb_prints() {
    let Some(project) = Project::needing(&["clang-19", "clang-14", "cmake", "make"]) else { return };
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(demo C)\nadd_library(demo \"my src/series.c\" other.c)\ntarget_precompile_headers(demo PRIVATE <stddef.h>)\n";
    project.write("CMakeLists.txt", lists).write("my src/series.c", SERIES).write("other.c", "int other;");
    let configure =
        "cmake -B build -DCMAKE_C_COMPILER=clang-19 -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON";
    project.run(configure).expect(0, &[]);
    project.run("cmake --build build").expect(2, &["Stack dump"]);

    let tried = project.harmless("try -p build 'my src/series.c'", 0);
    assert_eq!(changes(&tried), ["with -fno-slp-vectorize", "with -O2"]);
    let crash = &tried["crashes"][0];
    assert_eq!(
        json!([tried["stage"], crash["pass"], crash["location"]["function"]]),
        json!(["back-end", "Register Coalescer", "pade"])
    );
    assert_eq!(release(&tried, "14.")["outcome"], "clean");
    project
        .write("CMakeLists.txt", format!("{lists}{}\n", tried["workarounds"][0]["lines"]["cmake"].as_str().unwrap()));
    project.run("cmake --build build").expect(0, &["Built target demo"]);
    project.run("kb try -p build series.c").expect(1, &["no crash  the command compiles"]);
    project.run("kb try -p build missing.c").expect(2, &["no command for missing.c"]);
}

#[test]
fn the_lines_for_make_and_meson_build_too() {
    let Some(project) = Project::needing(&["clang-19", "make", "meson", "ninja"]) else { return };
    let tried = project.write("series.c", SERIES).harmless("try -- clang-19 -O3 -c series.c -o series.o", 0);
    let [make, meson] = ["make", "meson"].map(|system| tried["workarounds"][0]["lines"][system].as_str().unwrap());
    project.write("Makefile", format!("{make}\n")).run("make CC=clang-19 CFLAGS=-O3 series.o").expect(0, &[]);
    project.write("meson.build", format!("project('demo', 'c')\nshared_library('demo', {meson})\n"));
    project.run("env CC=clang-19 meson setup --buildtype=release build").expect(0, &[]);
    project.run("ninja -C build").expect(0, &[]);
}

#[test]
fn nothing_is_written_whichever_way_a_command_asks_for_it() {
    let Some(project) = Project::needing(&["clang-14", "clang-19", "clang-cl-19", "ccache"]) else { return };
    project
        .write("a.c", format!("#include <stddef.h>\nint main(void) {{ return 0; }}\n{IF_OPTIMISED}"))
        .write("a.o", "old")
        .write("obj/a.d", "old");
    project
        .write("inner.rsp", utf16("-MD -MF obj/a.d\r\n-oa.o\r\n"))
        .write("outer.rsp", "-O2 \"-DNAME=a b\" @inner.rsp");
    for command in [
        "clang-19 -O2 -c a.c",
        "clang-19 -O2 -g -c a.c -o obj/a.o -MMD -MFobj/a.d -MJ obj/a.json -gsplit-dwarf --coverage -ftime-trace=obj/t.json -save-temps",
        "clang-19 -O2 -c a.c -Wp,-MD,obj/a.d -fmodules -fmodules-cache-path=obj/cache -fcrash-diagnostics-dir=obj --serialize-diagnostics obj/a.dia",
        "clang-19 -O2 -S a.c -fsave-optimization-record -fstack-usage -save-stats -Xclang -dependency-file -Xclang obj/a.d -Xclang -MT -Xclang a",
        "clang-14 -O2 -g a.c -gsplit-dwarf -fsave-optimization-record -Wl,-Map,obj/a.map,--dependency-file=obj/l.d",
        "clang-cl-19 /O2 /c /Foobj/ /Fdobj/a.pdb /FAs -clang:-MD -clang:-MFobj/a.d -- a.c",
        "CCACHE_DIR=obj/ccache ccache clang-19 @outer.rsp -c a.c",
    ] {
        let tried = project.harmless(&format!("try -- {command}"), 0);
        let [workaround] = &tried["workarounds"].as_array().unwrap()[..] else { panic!("{tried}") };
        let level = if command.contains("-cl") && command.contains("/O2") { "/Od" } else { "-O0" };
        assert_eq!(line(&workaround["command"]).replace(&format!(" {level}"), ""), line(&json!(shlex::split(command))));
    }
}

#[test]
fn other_releases_are_told_apart_and_an_error_is_a_way_out() {
    let Some(project) = Project::needing(&["clang-14", "clang-19"]) else { return };
    let on_14 = |otherwise: &str| format!("#if __clang_major__ == 14\n{CRASH}\n#else\n{otherwise}\n#endif\n");
    for (otherwise, expected, code) in [
        ("int a;", json!(["clean", null]), 0),
        (CRASH, json!(["crash", true]), 1),
        (
            &format!("#if __clang_major__ == 19\n#pragma clang __debug llvm_fatal_error\n#else\n{CRASH}\n#endif"),
            json!(["crash", false]),
            1,
        ),
        ("int a = b;", json!(["error", null]), 0),
    ] {
        let tried = project.write("a.c", on_14(otherwise)).harmless("try -- clang-14 -c a.c", code);
        assert_eq!(
            json!([release(&tried, "19.")["outcome"], release(&tried, "19.")["same_crash"]]),
            expected,
            "{otherwise}"
        );
    }
    project
        .run("kb try -- clang-14 -c a.c")
        .expect(0, &["mend the code", "does not crash, and says: a.c:4:9: error: use of undeclared"]);
    project.write("a.c", format!("int a = b;\n{CRASH}\n"));
    project.run("kb try -- clang-14 -c a.c").expect(0, &["the crash comes after this error: a.c:1:9"]);
}

#[test]
fn a_compiler_that_is_named_runs_in_the_same_mode() {
    let Some(project) = Project::needing(&["clang++-14", "clang-19"]) else { return };
    project.install("other/bin/clang", "exec clang-19 \"$@\"");
    project.write("a.c", format!("#if __clang_major__ == 14\n{CRASH}\n#endif\nnamespace only_cpp {{}}\n"));
    let tried = project.harmless("try --with ../other/bin/clang -- clang++-14 -c a.c", 0);
    let named =
        tried["compilers"].as_array().unwrap().iter().find(|other| other["path"].as_str().unwrap().contains("other"));
    assert_eq!(named.unwrap()["outcome"], "clean");
    project.run("kb try --with nowhere -- clang++-14 -c a.c").expect(2, &["--with nowhere"]);
}

#[test]
fn the_script_that_clang_leaves_is_read_and_never_run_and_match_offers_the_command() {
    let Some(project) = Project::needing(&["clang-19"]) else { return };
    let log = project.write("it's.c", IF_OPTIMISED).run("clang-19 -O2 -c \"it's.c\" -fcrash-diagnostics-dir=saved").err;
    let script =
        log.lines().find_map(|line| line.split_once("msg: ").filter(|(_, path)| path.ends_with(".sh"))).unwrap().1;
    project.write(script, format!("touch was-run\n{}", project.read(script)));
    let tried = project.harmless(&format!("try \"{script}\""), 0);
    assert_eq!(tried["workarounds"][0]["lines"]["make"], "it's.o: override CFLAGS += -O0");

    project.write("a.log", log.replace(" -O2", " -O2 -DX=$(id);"));
    let before = project.files();
    let printed = project.run("kb match a.log").out;
    let offered = printed.lines().map(str::trim).find(|line| line.starts_with("kb try")).expect(&printed);
    assert!(offered.contains("'-DX=$(id);'") && project.files() == before, "{offered}");
    project.run(offered).expect(0, &["builds  with -O0"]);
    project.write("other.sh", "touch was-run\n").run("kb try other.sh").expect(2, &["not a script that clang left"]);
}

#[test]
fn what_is_no_compiler_is_not_run_and_what_does_not_crash_is_told() {
    let Some(project) = Project::needing(&["clang-19"]) else { return };
    project.write("good.c", "int a;").write("bad.c", "int a = b;");
    for (command, code, words) in [
        ("rm good.c", 2, "rm is not a compiler"),
        ("clang-99 -c good.c", 2, "no such program"),
        ("clang-19 -x c -c -", 2, "standard input"),
        ("clang-19 -c good.c", 1, "the command compiles"),
        ("clang-19 -c bad.c", 1, "ordinary error: bad.c:1:9"),
    ] {
        project.run(&format!("kb try -- {command}")).expect(code, &[words]);
    }
    assert!(project.path("good.c").exists());
}

#[test]
fn a_silent_death_gets_its_stack_from_a_process_of_its_own() {
    let Some(project) = Project::needing(&["clang-19"]) else { return };
    project.write("deep.c", format!("int a = {}1;", "- ".repeat(200_000)));
    let tried = project.run("kb --json try --budget 120 -- clang-19 -c deep.c").rows().pop().unwrap();
    assert!(tried["crashes"][0]["frames"].to_string().contains("ParseCastExpression"), "{tried}");
}

#[test]
fn a_crash_that_comes_only_sometimes_is_said_to_and_gets_no_false_workaround() {
    let Some(project) = Project::needing(&["clang-19"]) else { return };
    let count = project.0.path("count");
    project.install("flaky/clang", &format!("echo >> {count:?}\nexec clang-19 -DRUN=$(wc -l < {count:?}) \"$@\""));
    project.write("a.c", format!("#if defined RUN && RUN % 3 == 0\n{CRASH}\n#endif\n"));
    let tried = project.harmless("try -j1 -- ../flaky/clang -O2 -c a.c", 0);
    assert_eq!(json!([tried["outcome"], tried["intermittent"], tried["workarounds"]]), json!(["crash", true, []]));
}

#[test]
fn an_option_from_the_issue_is_tried_only_if_replay_would_take_it_and_results_are_evidence() {
    let Some(project) = Project::needing(&["clang-14", "clang-19"]) else { return };
    let code = format!("#if __clang_major__ == 14 && !defined __CHAR_UNSIGNED__\n{CRASH}\n#endif\n");
    let log = project.write("a.c", code).run("clang-14 -fno-crash-diagnostics -c a.c").err;
    let body = format!("```c\n{CRASH}\n```\n`clang a.c`\n```\n{log}```");
    let thread = "It goes away with `-fplugin=evil.so` or -funsigned-char.";
    project.0.import(&[commented(with(issue(1, 1), json!({ "body": body })), thread)]);
    let tried = project.harmless("try -- clang-14 -c a.c", 0);
    assert_eq!(json!([changes(&tried), tried["crashes"][0]["verdict"]]), json!([["with -funsigned-char"], "known"]));
    assert!(tried["workarounds"][0]["effect"].as_str().unwrap().contains("ABI"));
    assert!(!project.run("kb -v try -- clang-14 -c a.c").err.contains("evil.so"));

    project.run("kb replay 1 --no-sandbox --llvm /usr/lib/llvm-19/bin").expect(0, &[]);
    project
        .run("kb try -- clang-14 -c a.c")
        .expect(0, &["related  ", "it may be another bug: your file compiles with 19."]);
}

#[test]
fn gcc_gets_the_switch_of_the_pass_that_it_names() {
    let Some(project) = Project::needing(&["gcc"]) else { return };
    project.write(
        "a.c",
        "void f(int *restrict a, int *restrict b, int n) { for (int i = 0; i < n; i++) a[i] += b[i] * 3; }",
    );
    // The loop passes over RTL crash without the one that sets them up.
    let tried = project.harmless(
        "try -- gcc -O2 -fdisable-rtl-loop2_init -c a.c -MD -save-temps -fdump-tree-all -fopt-info-vec=notes.txt",
        0,
    );
    assert_eq!(json!([tried["stage"], tried["crashes"][0]["tool"]]), json!(["back-end", "gcc"]));
    project.run(&line(&tried["workarounds"][0]["command"])).expect(0, &[]);
}

#[test]
fn rustc_gets_a_level_and_its_cache_stays_as_it_was() {
    let Some(project) = Project::needing(&["rustc"]) else { return };
    project.write("a.rs", "#![feature(rustc_attrs)]\n#[cfg_attr(not(debug_assertions), rustc_delayed_bug_from_inside_query)]\nfn main() {}\n");
    let rustc =
        "env RUSTC_BOOTSTRAP=1 rustc --crate-name a a.rs -C incremental=cache --emit=dep-info,link --error-format=json";
    project.run(rustc).expect(0, &[]);
    let tried = project.harmless(&format!("try -- {rustc} -C opt-level=3"), 0);
    assert_eq!(tried["workarounds"][0]["lines"]["cargo"], "profile.release.package.a.opt-level = 0");
}

#[test]
fn opt_llc_and_a_link_get_their_own_kinds_of_options() {
    let Some(project) = Project::needing(&["clang-19", "opt-19", "llc-19", "ld.lld-19"]) else { return };
    project.write("series.c", SERIES).run("clang-19 -O3 -fno-slp-vectorize -flto -fPIC -c series.c").expect(0, &[]);
    let by_opt = project.harmless("try -- opt-19 -passes=sroa,slp-vectorizer series.o -o out.bc", 0);
    assert_eq!(changes(&by_opt)[0], "with -vectorize-slp=false");
    project.run("clang-19 -O2 -flto=thin -fPIC -c series.c").expect(0, &[]);
    let by_link =
        project.harmless("try -- clang-19 -O3 -flto=thin -fuse-ld=lld -shared series.o -o a.so -Wl,--save-temps", 0);
    assert_eq!(by_link["stage"], "link");
    project.run(&line(&by_link["workarounds"][0]["command"])).expect(0, &[]);

    project.write("a.ll", "define void @f(<vscale x 4 x i32> %a, ptr %p) {\n  %b = call i64 @llvm.vscale.i64()\n  store i64 %b, ptr %p\n  ret void\n}\n");
    let by_llc = project.run("kb --json try -- llc-19 -mtriple=x86_64 a.ll").rows().pop().unwrap();
    assert_eq!(
        json!([by_llc["outcome"], by_llc["stage"], project.path("a.s").exists()]),
        json!(["crash", "back-end", false])
    );
}

#[test]
fn limits_end_a_run_and_an_interrupt_leaves_nothing() {
    let Some(project) = Project::needing(&["clang-19"]) else { return };
    let started = project.0.path("started");
    project.install(
        "slow/clang",
        &format!("[ \"$1\" = --version ] && exec clang-19 --version\ntouch \"$TMPDIR/work\" {started:?}\nsleep 600"),
    );
    assert_eq!(
        project.write("a.c", "").harmless("try --time-limit 0.2 -- ../slow/clang -c a.c", 1)["outcome"],
        "timeout"
    );

    _ = std::fs::remove_file(&started);
    let before = project.files();
    let mut kb = project.command("kb try -- ../slow/clang -c a.c").spawn().unwrap();
    wait_until(|| started.exists());
    project.run(&format!("sh -c 'kill -INT {}'", kb.id())).expect(0, &[]);
    assert_eq!((kb.wait().unwrap().code(), project.files()), (None, before));
}
