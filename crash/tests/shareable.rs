//! Nothing private is left in a crash that was rebuilt for others, and the crash is still the same.

use kb_crash::{Crash, LogSize, Names, excerpt, read};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const KEPT: Names<'_> = Names::Kept { user: Some("max") };

/// Lines of a log. `PATH` is a private folder, and `SECRET` a string from the source or the command line.
const MESSAGES: [&str; 12] = [
    "",
    "LLVM ERROR: cannot open PATH/a.profdata: denied",
    "LLVM ERROR: cannot open PATH",
    "LLVM ERROR: Invalid register name \"SECRET\".",
    "LLVM ERROR: Global variable 'g' has an invalid section specifier 'SECRET': too long",
    "LLVM ERROR: unknown directive SECRET in module 'PATH/a.ll'",
    "LLVM ERROR: Cannot select: t5: i64 = ctlz TargetExternalSymbol:i64'SECRET'",
    "export TOKEN SECRET\nUNREACHABLE executed at PATH/Sema.cpp:9!",
    "clang: PATH/Sema.cpp:9: void f(F) [F = (lambda at PATH/Sema.cpp:3:1)]: Assertion `Width > 0' failed.",
    "clang: Sema.cpp:9: void f(): Assertion `ok && \"in /src/PATH/Sema.cpp\"' failed.",
    "terminate called after throwing an instance of 'std::runtime_error' SECRET",
    "==1==ERROR: AddressSanitizer: SECRET in PATH/a.c",
];
const ARGUMENTS: [&str; 14] = [
    "clang -c \"PATH/a.cpp\"",
    "PATH/clang -c PATH/a.cpp -o PATH/a.o",
    "\"PATH/our-tool\" -c a.cpp",
    "PATH/our-tool -c a.cpp",
    "opt \"-passes=instcombine<SECRET>\" a.ll",
    "opt \"-passes=function(gvn<level=SECRET;pre>,SECRET),sroa\" a.ll",
    "opt -passes \"sroa<file=PATH/a.txt>\" a.ll",
    "opt -p \"sroa<SECRET\" a.ll",
    "mlir-opt \"--pass-pipeline=builtin.module(canonicalize{name='SECRET' max-iterations=1})\" a.mlir",
    "mlir-opt \"--canonicalize=name=SECRET\" a.mlir",
    "clang -mllvm \"-passes=gvn<SECRET>\" -mllvm \"-inline-threshold=SECRET\" a.c",
    "clang \"-fSECRET\" \"-march=SECRET\" -std \"SECRET\" a.c",
    "llc \"-mattr=+SECRET\" -mcpu \"SECRET\" \"-SECRET\" a.ll",
    "clang -Xclang \"-gSECRET\" \"-fsanitize=SECRET\" a.c",
];
const ENTRIES: [&str; 14] = [
    "PATH/a.cpp:3:20: current parser token '\"SECRET\"'",
    "PATH/a.cpp:3:20 <Spelling=PATH/a.h:1:2>: current parser token 'u8\"SECRET\"'",
    "a.cpp:3:20: current parser token 'R\"(SECRET",
    "a.cpp:3:20: current parser token 'SECRET'",
    "a.cpp:3:1: instantiating class definition 'Table<Text{\"SECRET\"}>'",
    "a.cpp:3:1: instantiating function definition 'run<(lambda at PATH/a.cpp:3:1)>'",
    "a.cpp:3:1: parsing struct/union/class body '(unnamed struct at PATH/a.cpp:3:1)'",
    "Running pass 'Function Pass Manager' on module 'PATH/a.cpp'.",
    "Running pass \"instcombine<level=SECRET>\" on module \"PATH/a.ll\"",
    "Running pass \"function(gvn<SECRET>,sroa)\" on module \"PATH\"",
    "While evaluating request TypeCheckSourceFileRequest(source_file \"PATH/a.swift\")",
    "While type-checking statement at [PATH/a.swift:1:1 - line:2:2] RangeText=\"let key = \"SECRET\"\"",
    "HandleCommand(command = \"settings set SECRET\")",
    "PATH/a.cpp:3:20: Error evaluating statement",
];
const VERSIONS: [&str; 5] = [
    "clang version 19.1.7 (PATH 4c603efb)",
    "clang version 19.1.7 (https://me:SECRET@git.example.com/llvm?key=SECRET 4c603efb)",
    "clang version 19.1.7 (git@SECRET.example.com:SECRET/llvm.git 4c603efb)",
    "Android (1, based on r4) clang version 17.0.2 (PATH)",
    "PATH/clang version 19.1.7",
];

fn log(message: &str, arguments: &str, entry: &str, version: &str) -> String {
    format!(
        "{message}\nPLEASE submit a bug report to https://example.com/ and include the crash backtrace.\nStack dump:\n\
         0.\tProgram arguments: {arguments}\n1.\t{entry}\n\
         #0 0x000055d0c1201230 llvm::SROA::split() (PATH/clang+0x1230)\n\
         #1 0x000055d0c1201231 (PATH/clang+0x1231)\n\
         #2 0x000055d0c1201232 llvm::SROA::run() PATH/SROA.cpp:1:2\n\
         clang: error: clang frontend command failed with exit code 139\n{version}\nTarget: x86_64-pc-linux-gnu\n\
         clang: note: diagnostic msg: PATH/a-1a2b.cpp\n"
    )
}

/// All that a draft or a baseline can take from it.
fn everything(crash: &Crash) -> String {
    format!("{crash:?} {} {}", crash.headline(), crash.to_log(LogSize::Whole))
}

fn rebuilt(text: &str) -> Crash {
    read(text).crashes[0].shareable(KEPT)
}

/// Every private word has `qz` in it.
fn folder() -> impl Strategy<Value = String> {
    let name = "(Qz[a-z]{2,5}( |, | - |'s | & )){0,4}Qz[a-z]{2,5}( \\(Qz[a-z]{3}\\)| \\[Qz[a-z]{3}\\]|\\.qzx)?";
    let parts =
        (prop::sample::select(&["/", "C:\\", "", "../", "~qzann/", "\\\\"][..]), prop::collection::vec(name, 2..4));
    parts.prop_map(|(root, names)| format!("{root}{}", names.join(if root.contains('\\') { "\\" } else { "/" })))
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_planted_secret_or_folder_is_left(
        lines in (0..MESSAGES.len(), 0..ARGUMENTS.len(), 0..ENTRIES.len(), 0..VERSIONS.len()),
        secret in "(sk-live-|AKIA|x)?qz[a-z]{3,8}[0-9]{0,3}([ :;>}_=/-]qz[a-z]{3,6})?",
        folder in folder(),
        has_command in prop::bool::weighted(0.8),
    ) {
        let text = log(MESSAGES[lines.0], ARGUMENTS[lines.1], ENTRIES[lines.2], VERSIONS[lines.3]);
        let text = if has_command { text } else { text.replace("0.\tProgram arguments", "0.\tArguments") };
        let crashes = read(&text.replace("SECRET", &secret).replace("PATH", &folder)).crashes;
        prop_assert!(!crashes.is_empty());
        for shown in crashes.iter().map(|crash| everything(&crash.shareable(KEPT))) {
            let found = shown.to_lowercase().find("qz").map(|at| &shown[at.saturating_sub(80)..at + 2]);
            prop_assert_eq!(found, None);
        }
    }
}

#[test]
fn a_string_of_ordinary_words_goes_too() {
    let words = "the private key";
    let shown = everything(&rebuilt(&log(MESSAGES[3], ARGUMENTS[8], ENTRIES[0], "").replace("SECRET", words)));
    let in_panic = everything(&rebuilt(&format!("thread 'rustc' panicked at a.rs:1:2:\nbyte 3 is not in `{words}`\n")));
    assert!(!shown.contains("private") && !in_panic.contains("private"), "{shown}{in_panic}");
}

#[test]
fn what_a_triager_needs_stays() {
    for entry in [
        "a.cpp:3:1: parsing struct/union/class body 'max::Table'",
        "a.cpp:3:1: current parser token '}'",
        "a.cpp:3:1: in compound statement ('{}')",
        "<eof> parser at end of file",
        "Running pass 'Prologue/Epilogue Insertion & Frame Finalization' on function '@_Z4findv'",
        "Running pass 'X86 DAG->DAG Instruction Selection' on function '@f'",
        "Running pass \"function<eager-inv>(instcombine<max-iterations=1;no-verify-fixpoint>,gvn)\" on module \"a.ll\"",
    ] {
        assert_eq!(rebuilt(&log("", "clang", entry, "")).entries, [entry]);
    }
    for message in [
        "Cannot select: t5: v8i16 = FalconISD::MAC t1, t2",
        "Do not know how to split this operator's operand!",
        "Symbol 'table_1' is already defined",
        "'arith.addi' op requires the same type for all operands",
    ] {
        assert_eq!(rebuilt(&format!("LLVM ERROR: {message}\n")).message.unwrap(), message);
    }
    for line in [
        "Apple clang version 16.0.0 (clang-1600.0.26.4)",
        "Android (9352603, based on r450784d1) clang version 14.0.7 (https://android.googlesource.com/toolchain/llvm-project 4c603efb)",
    ] {
        assert_eq!(rebuilt(&log("", "clang", "Optimizer", line)).version_line.unwrap(), line);
    }
    let condition = "Depth < max && Size / 8 == N/2 && f(/*Max=*/8) && \"and/or\"";
    assert_eq!(
        rebuilt(&format!("clang: Sema.cpp:9: void f(): Assertion `{condition}' failed.\n")).message.unwrap(),
        condition
    );
    assert_eq!(
        rebuilt(&log("", "clang /tmp/max-1.c /tmp/maximal.c", "Optimizer", "")).command.unwrap(),
        "clang USER-1.c maximal.c"
    );
}

#[test]
fn an_excerpt_has_the_crash_and_no_line_of_the_build_around_it() {
    let forms = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/forms"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut count = 0;
    for path in forms.filter(|path| path.extension().is_some_and(|ending| ending == "log")) {
        let noise =
            "+ export TOKEN=hunter2\n[1/40] Building hunter2.o\nhunter2 test: Assertion failed, as expected\n\n";
        let text = format!("{noise}{}\n{noise}", std::fs::read_to_string(&path).unwrap());
        for crash in read(&text).crashes {
            let cut = excerpt(&text, &crash);
            assert!(!cut.contains("hunter2"), "{}:\n{cut}", path.display());
            assert!(
                read(&cut)
                    .crashes
                    .iter()
                    .any(|read| read.identity().frames == crash.identity().frames && read.message == crash.message)
            );
            count += 1;
        }
    }
    assert!(count > 60);
    let interleaved = log("", "clang", "Optimizer", "").replace("#1 ", "curl -u me:hunter2 -O a.tar\n#1 ");
    assert_eq!(excerpt(&interleaved, &read(&interleaved).crashes[0]).matches("hunter2").count(), 0);
}
