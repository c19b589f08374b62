//! A compiler that dies without a word is a crash, and a test program that does so is none.

use kb_crash::read;

const COMMAND: &str = "clang-19 -O2 -c src/deep.c -o deep.o";
const DUMP: &str = "Stack dump:\n0.\tProgram arguments: clang -c a.c -o a.o\n#0 0x000055d0c1201230 llvm::SROA::split() (/bin/clang+0x1230)\n";

/// The tool of each crash, with a `!` if it was silent.
fn crashes(log: &str) -> Vec<String> {
    let describe = |crash: kb_crash::Crash| {
        format!("{}{}", crash.tool.unwrap_or_default(), if crash.is_silent { "!" } else { "" })
    };
    read(&log.replace("COMMAND", COMMAND).replace("DUMP", DUMP)).crashes.into_iter().map(describe).collect()
}

#[test]
fn the_build_tools_word_is_enough() {
    for (log, expected) in [
        ("COMMAND\nmake: *** [Makefile:3: deep.o] Segmentation fault\n", "clang!"),
        ("COMMAND\nclang -c b.c -o b.o\ngmake[2]: *** [deep.o] Bus error (core dumped)\n", "clang!"),
        ("cd x && ccache COMMAND\nSegmentation fault\nmake: *** [Makefile:3: deep.o] Error 139\n", "clang!"),
        ("COMMAND\n/bin/sh: line 1: 42 Segmentation fault      COMMAND\nmake: *** [deep.o] Error 139\n", "clang!"),
        (
            "[ 5%] Building C object x.dir/deep.c.o\nmake[2]: *** [x.dir/build.make:76: x.dir/deep.c.o] Segmentation fault\n",
            "!",
        ),
        ("  CC      deep.o\nmake[3]: *** [scripts/Makefile.build:229: deep.o] Error 139\n", "!"),
        ("clang deep.c -o deep\nmake: *** [deep] Illegal instruction: 4\n", "clang!"),
        ("g++ -c deep.cc\nmake: *** [<builtin>: deep.o] Segmentation fault\n", "gcc!"),
        (
            "[1/2] Building deep.o\nFAILED: deep.o \nCOMMAND\nSegmentation fault (core dumped)\nninja: build stopped.\n",
            "clang!",
        ),
        ("FAILED: [code=139] deep.o \nCOMMAND\nninja: build stopped.\n", "clang!"),
        ("FAILED: [code=139] deep.o \nCOMMAND\nSegmentation fault\n", "clang!"),
        ("FAILED: [code=3221225725] deep.obj \nclang-cl /c deep.c /Fodeep.obj\n", "clang!"),
        ("+ COMMAND\nSegmentation fault (core dumped)\n", "clang!"),
        ("COMMAND\n*** Signal 11\n", "clang!"),
    ] {
        assert_eq!(crashes(log), [expected], "{log}");
    }
}

#[test]
fn another_programs_death_is_no_crash() {
    for log in [
        "COMMAND\n./run_tests --all\nmake: *** [Makefile:9: test] Segmentation fault\n",
        "COMMAND\nmake: *** [Makefile:9: check] Error 139\n",
        "clang a.c -o a && ./a\nmake: *** [a] Segmentation fault\n",
        "./generate --out table.o\nmake: *** [table.o] Segmentation fault\n",
        "FAILED: table.h \n./generate -o table.h\nSegmentation fault\n",
        "COMMAND\nmake: *** [deep.o] Error 1\n",
        "COMMAND\nmake: *** [deep.o] Killed\n",
        "It says: Segmentation fault\n",
    ] {
        assert_eq!(crashes(log), [""; 0], "{log}");
    }
}

#[test]
fn it_is_counted_once_beside_a_dump_and_apart_from_another_jobs() {
    for (log, expected) in [
        ("DUMPmake: *** [a.o] Segmentation fault\n", &["clang"][..]),
        ("FAILED: [code=139] a.o\nclang -c a.c -o a.o\nDUMPSegmentation fault\n", &["clang"]),
        ("DUMPmake: *** [a.o] Error 1\nmake: *** [b.o] Segmentation fault\n", &["clang", "!"]),
        ("LLVM ERROR: no room\nmake: *** [a.o] Error 1\nmake: *** [b.o] Segmentation fault\n", &["", "!"]),
        ("make: *** [b.o] Segmentation fault\nDUMP", &["!", "clang"]),
        ("make: *** [b.o] Segmentation fault\nmake: *** [c.o] Segmentation fault\n", &["!", "!"]),
    ] {
        assert_eq!(crashes(log), expected, "{log}");
    }
}
