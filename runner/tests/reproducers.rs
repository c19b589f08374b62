//! Finding the source and the command in reports as people write them.

use kb_runner::Reproducer;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The likeliest command without the words that every command has, and its source.
fn likeliest(report: &str) -> Option<(String, String)> {
    let reproducer = Reproducer::all_in_text(report).into_iter().next()?;
    let constant = [
        "-o",
        "/dev/null",
        "repro.out",
        "-fno-crash-diagnostics",
        "-fno-caret-diagnostics",
        "--mlir-disable-threading",
    ];
    let words: Vec<String> =
        reproducer.command().into_iter().filter(|word| !constant.contains(&word.as_str())).collect();
    Some((words.join(" "), reproducer.code().trim().to_owned()))
}

#[test]
fn each_way_of_reporting_gives_its_source_and_command() {
    const C: &str = "int f() { return 1; }";
    const IR: &str = "define void @f() {\n  ret void\n}";
    let dump = "```\nPLEASE submit a bug report\nStack dump:\n0.\tProgram arguments: /opt/x/clang++ -g -o /app/a.s -S --gcc-toolchain=/opt/g -fopenmp <source>\n1.\t<eof> parser at end of file\n```";
    for (report, command, source) in [
        (format!("```c\n{C}\n```\n{dump}"), "clang repro.cpp -S -g -fopenmp", C),
        (
            format!("```console\n$ cat a.c\n{C}\n$ clang -O2 \\\n  -m32 a.c\na.c:1:1: warning: x\n```"),
            "clang repro.c -c -O2 -m32",
            C,
        ),
        (
            format!("[512] % cat small.c\n{C}\n[513] % clang-tk -v\n[514] % clang -Os small.c"),
            "clang repro.c -c -Os",
            C,
        ),
        (
            format!("This code crashes at `-O3 -ffast-math`:\n\n{C}\n\nIt worked last year"),
            "clang repro.c -c -O3 -ffast-math",
            C,
        ),
        (
            format!("Compile with clang -O1 -fblocks.\r\n<details>\r\n```c\r\n{C}```\r\n</details>"),
            "clang repro.c -c -O1 -fblocks",
            C,
        ),
        (format!("```c\nint big;\n```\nReduced:\n~~~c\n{C}\n~~~"), "clang repro.c -c", C),
        (format!("```\n{IR}\n```\n`opt -passes=gvn a.ll | llc`"), "opt repro.ll -passes=gvn", IR),
        (format!("```llvm\n{IR}\n```"), "llc repro.ll", IR),
        (
            "```llvm\nmodule {\n}\n```\n```\nmlir-opt --sccp a.mlir\n```".into(),
            "mlir-opt repro.mlir --sccp",
            "module {\n}",
        ),
        (
            "```\nprogram p\nend program\n```\n`flang-new -fopenmp p.f90`".into(),
            "flang repro.F90 -S -fopenmp",
            "program p\nend program",
        ),
        ("```\n@interface A\n{ int a; }\n@end\n```".into(), "clang repro.m -c", "@interface A\n{ int a; }\n@end"),
        (
            "```\n__global__ void k() {}\n```".into(),
            "clang repro.cu -S --cuda-device-only -nocudainc -nocudalib",
            "__global__ void k() {}",
        ),
        (
            "```hlsl\nvoid f() {}\n```".into(),
            "clang repro.hlsl -c --target=dxil-pc-shadermodel6.6-library -Xclang -finclude-default-header",
            "void f() {}",
        ),
    ] {
        assert_eq!(likeliest(&report), Some((command.to_owned(), source.to_owned())), "{report}");
    }
    let lit =
        format!("```\n; RUN: not llc -mtriple=riscv64 \\\n; RUN:   -O0 < %s | FileCheck %s\n{IR}\n```\n`llc -O3`");
    assert_eq!(likeliest(&lit).unwrap().0, "llc repro.ll -mtriple=riscv64 -O0");
    for no_code in [dump, "It crashes; see the attachment.", "```diff\n-int a;\n+int b;\n```", "```python\nx = {}\n```"]
    {
        assert_eq!(likeliest(no_code), None, "{no_code}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_word_of_a_command_names_a_place(
        tool in prop::sample::select(&["clang", "clang -cc1", "opt", "llc", "mlir-opt", "flang"]),
        words in prop::collection::vec("(-Xclang|-mllvm|-D|-target|-target-cpu|-passes|-x|-f[a-z]{1,3}=?|-march=|--a=)? ?[-a/@.~$\\\\]{0,4}", 1..8),
    ) {
        let sources = "```c\nint a;\n```\n```\ndefine void @f() {}\n```\n```mlir\nmodule {}\n```\n```f90\nend\n```";
        let reproducers = Reproducer::all_in_text(&format!("{sources}\n```\n$ {tool} -O2 {}\n```", words.join(" ")));
        prop_assert!(!reproducers.is_empty());
        for word in reproducers.iter().flat_map(Reproducer::command).filter(|word| word != "/dev/null") {
            prop_assert!(!word.contains(['/', '\\', '@', '~', '$']) && !word.contains(".."), "{word}");
        }
    }
}
