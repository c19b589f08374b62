//! What must hold for any log. Seeded, so that every run tries the same cases.

use kb_crash::{Limit, Scanner, Searched, read};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const LOGS: [&str; 8] = [
    include_str!("forms/compiler-explorer-unreachable.log"),
    include_str!("forms/lld-thinlto-thread.log"),
    include_str!("forms/debian-backtrace-symbols.log"),
    include_str!("forms/machine-verifier.log"),
    include_str!("forms/ir-verifier-no-trace.log"),
    include_str!("forms/swift-frontend-fatal.log"),
    include_str!("forms/asan-use-after-free.log"),
    include_str!("forms/windows-assert-dbghelp.log"),
];

fn signatures(text: &str) -> Vec<String> {
    read(text).crashes.iter().map(kb_crash::Crash::signature).collect()
}

fn any_log() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&LOGS[..])
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damage_costs_only_the_crash_that_it_hits(log in any_log(), edits in prop::collection::vec((any::<prop::sample::Index>(), 0..60_usize, "[ -~\n\r\t\u{1b}é\u{a0}日]{0,4}"), 1..12)) {
        let mut bytes = log.as_bytes().to_vec();
        for (at, length, insertion) in edits {
            let start = at.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + length), insertion.bytes());
        }
        let mut scanner = Scanner::default();
        scanner.push(&bytes);
        scanner.push(format!("{}{}", "\ncompiling".repeat(500), "\n".to_owned() + LOGS[1]).as_bytes());
        let mut crashes = scanner.finish().crashes;
        prop_assert_eq!(Vec::from_iter(crashes.pop().map(|crash| crash.signature())), signatures(LOGS[1]));
        // A few cuts never take every line that shows a crash, in a log with a whole stack.
        prop_assert!(!crashes.is_empty() || log.lines().count() < 15);
        for crash in crashes {
            prop_assert_eq!(crash.signature().len(), 16);
            prop_assert!(!crash.headline().contains(char::from(0x1b)));
        }
    }

    #[test]
    fn a_prefix_changes_no_signature(log in any_log(), shape in r"(\[N\] |N:N:N |[a-z]{1,8}> |> > |N> ?|\[[a-z]{2,6} N/N\]\||#N N\.N )", start in 0..2000_usize) {
        let counts = !shape.starts_with("N>");
        let prefixed: String = log.lines().enumerate().map(|(index, line)| format!("{}{line}\n", shape.replace('N', &(start + index * usize::from(counts)).to_string()))).collect();
        prop_assert_eq!(signatures(&prefixed), signatures(log));
    }

    #[test]
    fn addresses_paths_names_and_line_ends_change_no_signature(log in any_log(), digits in "[0-9a-f]{2}", folder in "[a-z]{1,9}(/[a-z.]{1,9})?", name in "[a-z]{3,9}", end in "\r?\n|\r") {
        let moved = log.replace("0x00007f", &format!("0x0000{digits}")).replace("/src/", &format!("/{folder}/")).replace("/opt/", &format!("/{folder}/"));
        let renamed = moved.replace("widget", &name).replace(".h:269", ".h:7").replace(".cpp:1263", ".cpp:9").replace('\n', &end);
        prop_assert_eq!(signatures(&renamed), signatures(log));
    }

    #[test]
    fn pieces_read_like_the_whole(log in any_log(), noise in 0..500_usize, size in 1..3000_usize) {
        let filler = "[1/9] Building CXX object a.o\n".repeat(noise);
        let text = format!("{filler}{log}{filler}{log}");
        let mut scanner = Scanner::default();
        text.as_bytes().chunks(size).for_each(|piece| scanner.push(piece));
        prop_assert_eq!(scanner.finish().crashes, read(&text).crashes);
    }

    #[test]
    fn pieces_that_were_searched_apart_read_like_the_whole(log in any_log(), noise in 0..2000_usize, size in 1..20_000_usize) {
        let filler = "[1/9] Building CXX object a.o\n".repeat(noise);
        let text = format!("{filler}{log}{filler}{log}{filler}");
        let mut scanner = Scanner::default();
        text.as_bytes().chunks(size).for_each(|piece| scanner.push_searched(Searched::new(piece)));
        prop_assert_eq!(scanner.finish().crashes, read(&text).crashes);
    }
}

#[test]
fn a_crash_keeps_its_line_number_far_into_a_log() {
    let text = format!("{}{}", "compiling\n".repeat(100_000), LOGS[1]);
    assert_eq!(read(&text).crashes.iter().map(|crash| crash.line).collect::<Vec<_>>(), [100_001]);
}

#[test]
fn limits_are_named_and_keep_what_fits() {
    let long_line = read(&format!("{}\n{}", "x".repeat(3 << 20), LOGS[1]));
    assert_eq!((long_line.limits, long_line.crashes[0].line), (vec![Limit::LineLength], 2));

    let deep =
        read(&(0..2000).map(|depth| format!("#{depth} 0x55550000 llvm::f() (/bin/opt+0x1)\n")).collect::<String>());
    assert_eq!((deep.limits, deep.crashes[0].frames.len()), (vec![Limit::Frames], 1024));

    let many = read(&"LLVM ERROR: no\n".repeat(10_100));
    assert_eq!((many.limits, many.crashes.len()), (vec![Limit::Crashes], 10_000));
}
