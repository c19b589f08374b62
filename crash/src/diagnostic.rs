//! Tells an ordinary compile error from the errors that a crash prints.

use memchr::{memchr, memmem, memrchr};

use crate::dialect;
use crate::text::clean;

/// Whichever comes first in a line says what it is: a warning may quote the word "error".
const LABELS: [&str; 7] = ["error: ", "error[", "error C", "warning: ", "warning[", "note: ", "remark: "];
/// What a driver or a build tool says after any failure, a crash included.
const AFTERMATH: [&str; 7] = [
    "command failed",
    "unable to execute command",
    "could not compile",
    "internal compiler error",
    "the compiler unexpectedly panicked",
    "Process completed with exit code",
    "returned 1 exit status",
];

/// These blame an option, a missing file, or one that another release made.
const NOT_ABOUT_THE_CODE: [&str; 20] = [
    "not found",
    "no such file",
    "unknown argument",
    "unknown target",
    "invalid value",
    "create target",
    "unsupported option",
    "unsupported argument",
    "unable to open",
    "unknown command line",
    "unknown warning option",
    "unrecognized command",
    "pch file",
    "ast file",
    "precompiled",
    "incompatible version of rustc",
    "can't find crate",
    "invalid linker",
    "linker command failed",
    "unknown pass name",
];

/// Whether a compiler's `error` finds fault with the code that it was given.
pub fn is_about_the_code(error: &str) -> bool {
    let error = error.to_ascii_lowercase();
    !NOT_ABOUT_THE_CODE.iter().any(|words| error.contains(words))
}

/// The first compile error among whole lines.
pub(crate) fn first_error(bytes: &[u8]) -> Option<String> {
    let (mut lines, mut from) = (Vec::new(), 0);
    while let Some(found) = memmem::find(&bytes[from..], b"error") {
        let start = memrchr(b'\n', &bytes[..from + found]).map_or(0, |newline| newline + 1);
        from = memchr(b'\n', &bytes[from + found..]).map_or(bytes.len(), |newline| from + found + newline);
        clean::push_lines(0, &bytes[start..from], &mut lines);
        if let Some(line) = lines.drain(..).find(|line| is_error(&line.text)) {
            return Some(line.text.trim().to_owned());
        }
    }
    None
}

fn is_error(line: &str) -> bool {
    let Some((at, label)) = LABELS.iter().filter_map(|label| Some((line.find(label)?, label))).min() else {
        return false;
    };
    let place = line[..at].trim_end_matches("fatal ");
    // Under a diagnostic stands the line of source, which may say anything.
    let is_source = place.contains([';', '"']) || place.contains(" | ") || place.contains("//");
    let is_diagnostic = place.is_empty() || place.ends_with(": ") || place.ends_with(":");
    label.starts_with("error")
        && (is_diagnostic && (!is_source || place.starts_with("loc(")))
        && !AFTERMATH.iter().any(|words| line.contains(words))
        && !dialect::may_be_crash_line(line)
}

#[cfg(test)]
mod tests {
    use super::first_error;

    #[test]
    fn only_a_complaint_about_the_input_counts() {
        for error in [
            "a.c:3:1: error: expected ';'",
            "a.c:1:10: fatal error: 'a.h' file not found",
            "\x1b[1ma.c:3:1: \x1b[0;1;31merror: \x1b[0munknown type",
            r"C:\src\a.c(3,1): error: expected ';'",
            "llc: error: llc: a.ll:2:3: error: use of undefined value '%x'",
            "error: invalid value 'c++99' in '-std=c++99'",
            "error[E0308]: mismatched types",
        ] {
            assert!(first_error(format!("ok\n{error}\n").as_bytes()).is_some(), "{error}");
        }
        for other in [
            "a.c:3:1: warning: this is an error: in C23",
            "    3 |   puts(\"a.c: error: none\");",
            "  puts(\"a.c: error: none\");",
            "fatal error: error in backend: Cannot select: t1",
            "LLVM ERROR: Broken module found",
            "clang: error: unable to execute command: Segmentation fault",
            "clang: error: clang frontend command failed with exit code 139",
            "0.\tProgram arguments: clang -Werror -ferror-limit 19 a.c",
            "make: *** [a.o] Error 1",
        ] {
            assert_eq!(first_error(other.as_bytes()), None, "{other}");
        }
    }
}
