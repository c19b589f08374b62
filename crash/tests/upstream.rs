//! Which words of a crash may be searched for online.

use kb_crash::{ForeignSign, UpstreamName, read};

const BANNER: &str =
    "PLEASE submit a bug report to https://github.com/llvm/llvm-project/issues/ and include the crash backtrace.";
const KNOWN: &str = "llvm::Folder::foldOperands";

/// A stock log, with `from` replaced by `to`.
fn log(from: &str, to: &str) -> String {
    format!(
        "opt: Fold.cpp:1: void llvm::Folder::hideTheKey(): Assertion `Key && \"the licence key is missing\"' failed.\n{BANNER}\n\
         Stack dump:\n0.\tProgram arguments: /usr/bin/opt -mtriple=x86_64-linux a.ll\n1.\tRunning pass \"gvn<pre>\" on function \"f\"\n\
         #0 0x00007f0000000010 llvm::Folder::hideTheKey() (/usr/lib/libLLVMScalarOpts.so.19+0x10)\n\
         #1 0x00007f0000001010 {KNOWN}() (/usr/lib/libLLVM.so.19+0x10)\n\
         #2 0x00007f0000002010 main (/usr/bin/opt+0x10)\n\
         clang: error: clang frontend command failed with exit code 139\nDebian clang version 19.1.7 (3~deb12u1)\n"
    )
    .replace(from, to)
}

fn words(text: &str) -> String {
    let words = read(text).crashes[0].public_words(|name| matches!(name, UpstreamName::Function(KNOWN)));
    [words.functions, words.message, Vec::from_iter(words.pass)].map(|part| part.join(", ")).join(" / ")
}

#[test]
fn a_stock_compilers_names_are_public() {
    for (from, to) in [
        ("", ""),
        ("/usr/bin/opt", "/ndk/aarch64-linux-android21-clang++"),
        (
            "Debian clang version 19.1.7 (3~deb12u1)",
            "clang version 22.0.0git (https://github.com/llvm/llvm-project.git 4c603efb)",
        ),
        ("Debian clang version 19.1.7 (3~deb12u1)", "Ubuntu clang version 14.0.0-1ubuntu1.1"),
        ("llvm/llvm-project/issues/", "Homebrew/homebrew-core/issues"),
    ] {
        assert_eq!(words(&log(from, to)), "hideTheKey, foldOperands / the licence key is missing / gvn", "{to}");
    }
}

#[test]
fn after_any_sign_of_other_code_only_known_names_are() {
    for (from, to) in [
        ("a.ll", "-load-pass-plugin=LLVMFold.so a.ll"),
        ("a.ll", "-Xclang -load -Xclang x.so"),
        ("a.ll", "-Wl,--load-pass-plugin=x.so"),
        ("libLLVMScalarOpts.so.19", "LLVMFold.so"),
        ("libLLVMScalarOpts.so.19", "libLLVMFalconCodeGen.so.19"),
        ("main (/usr/bin/opt", "main (/usr/bin/our-jit"),
        ("/usr/bin/opt -", "/usr/bin/falcon-opt -"),
        ("/usr/bin/opt -", "llvm-falcon -"),
        ("/usr/bin/opt -", "falcon-acme-elf-clang -"),
        ("https://github.com/llvm/llvm-project/issues/", "https://jira.acme.example/"),
        ("https://github.com/llvm/llvm-project/issues/", "https://github.com/llvm/llvm-project-acme/issues/"),
        ("https://github.com/llvm/llvm-project/issues/", "compilers@acme.example"),
        ("Debian clang", "Acme clang"),
        ("(3~deb12u1)", "(ssh://git.acme.example/llvm 4c603efb)"),
        ("x86_64-linux", "falcon-elf"),
        ("gvn<pre>", "FalconObfuscatePass"),
        ("main", "mlir::falcon::tile()"),
        ("main", "acme::Driver::run()"),
        ("main", "llvm::FalconDAGToDAGISel::Select()"),
        ("Fold.cpp", "FalconISelLowering.cpp"),
    ] {
        let text = log(from, to);
        assert_eq!(words(&text), "foldOperands /  / ", "{to}");
        assert!(read(&text).crashes[0].public_words(|_| false).withheld_for.is_some(), "{to}");
    }
    for node in ["t5: i32 = FalconISD::MAC t1", "intrinsic %llvm.falcon.mac"] {
        let text = format!("LLVM ERROR: Cannot select: {node}\nStack dump:\n0.\tProgram arguments: llc a.ll\n");
        assert_eq!(words(&text), " /  / ", "{node}");
    }
    assert_eq!(read("LLVM ERROR: no room\n").crashes[0].foreign_sign(), Some(ForeignSign::NoProgram));
}

#[test]
fn a_message_loses_whatever_may_be_the_users() {
    for (message, expected) in [
        ("Undefined temporary symbol hunterTwo", "Undefined temporary symbol"),
        ("hunter is already defined in /home/ann/a.c", "is already defined in"),
        ("bad section 'this is not the same token as before'", "bad section"),
        ("Cannot select: t5: i32 = ctlz GlobalAddress<@hunter>", "Cannot select, ctlz"),
        ("Cannot select: hunter", "Cannot select"),
        ("unable to open: hunter", "unable to open"),
        ("Hunter", ""),
    ] {
        let text = format!("LLVM ERROR: {message}\nStack dump:\n0.\tProgram arguments: opt a.ll\n");
        assert_eq!(words(&text).split(" / ").nth(1), Some(expected), "{message}");
    }
}

#[test]
fn a_panic_gives_only_rustcs_crates_and_common_words() {
    let panic = "thread 'rustc' panicked at compiler/rustc_a/src/b.rs:1:2:\nunexpected type for hunter: Hunter\n\
                 0: rustc_middle::ty::fold_widgets\n1: hunter_derive::expand\n";
    assert_eq!(words(panic), "fold_widgets / unexpected type for / ");
    assert_eq!(words(&panic.replace("hunter_derive", "rustc_codegen_falcon")), " /  / ");
}
