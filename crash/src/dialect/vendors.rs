//! Death notices: all that a vendor's or a host's driver says when its compiler dies without a dump.

use super::cue::{Cue, CueMatch, Dialect};
use super::system;
use crate::event::Event;
use crate::{command, toolchain};

pub(super) const DIALECT: Dialect = Dialect {
    anchors: &["t exit s", "died "],
    cues: &[
        Cue::new("t exit successfully: ", cargo),
        Cue::new("(signal: ", cargo),
        Cue::new("linking with `", rustcs_linker).suggesting_crash_if(|after| !after.contains("exit status")),
        Cue::new("ould not compile `", |found| found.after.split('`').next().map(Event::FailedCrate)).only_describing(),
        Cue::new("' died due to signal ", nvcc),
        Cue::new("' died with status ", nvcc),
        Cue::new("error #10106: ", intel_driver),
        Cue::new("**Internal compiler error", intel_fortran),
        Cue::new("Internal compiler error: ", dxc),
        Cue::new("FATAL ERROR: Unhandled signal sent to process", |_| died("ispc")),
        Cue::new("failed (received SIG", emscripten),
    ],
    ..Dialect::EMPTY
};

const DXC_CAUSES: [&str; 6] =
    ["access violation", "stack overflow", "llvm assert", "llvm unreachable", "llvm fatal", "terminal error"];
const LINES_TO_COMMAND: usize = 40;

fn died<'a>(program: &str) -> Option<Event<'a>> {
    Some(Event::Died { program: program.to_owned(), command: None })
}

/// The compiler in a command line, which may follow a wrapper such as sccache.
fn compiler_in(command: &str) -> Option<String> {
    let words = command::words(command.split(" -").next()?);
    words.into_iter().take(4).find(|word| toolchain::known_family(word).is_some())
}

/// ``process didn't exit successfully: `rustc …` (signal: 11, SIGSEGV…)``, or `(exit code: 0xc0000005, …)`
fn cargo<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let (command, status) = found
        .line
        .rsplit_once("(signal: ")
        .or_else(|| found.line.rsplit_once("(exit code: "))
        .or_else(|| found.line.rsplit_once("(exit status: "))?;
    let (code, is_signal) = (status_code(status)?, found.line[command.len()..].starts_with("(signal"));
    if is_signal && code == 9 {
        return system::killed(found);
    }
    let command = command.split('`').nth(1)?;
    let program = compiler_in(command)?;
    Some(if is_fatal(code, is_signal) {
        Event::Died { program, command: Some(command) }
    } else {
        Event::FailedProgram(program)
    })
}

/// ``linking with `rust-lld` failed: signal: 11 (SIGSEGV)``, above whatever the linker printed
fn rustcs_linker<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let (linker, status) = found.after.split_once("` failed: ")?;
    let (kind, status) = status.split_once(": ")?;
    let (code, is_signal) = (status_code(status)?, kind == "signal");
    if is_signal && code == 9 {
        return system::killed(found);
    }
    (is_fatal(code, is_signal) && toolchain::known_family(linker).is_some())
        .then(|| Event::Signal { program: Some(linker.to_owned()) })
}

/// The number that starts `11, SIGSEGV)` or `0xc0000005`.
fn status_code(status: &str) -> Option<i64> {
    let number = status.split([',', ')', ' ']).next()?;
    number.strip_prefix("0x").map_or_else(|| number.parse().ok(), |hex| i64::from_str_radix(hex, 16).ok())
}

fn is_fatal(code: i64, is_signal: bool) -> bool {
    if is_signal { [4, 5, 6, 7, 8, 10, 11].contains(&code) } else { system::is_windows_fault(code) }
}

/// `nvcc error   : 'cicc' died due to signal 11 (Invalid memory reference)`, or `with status 0xC0000005`
fn nvcc<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let number = found.after.split_whitespace().next()?;
    match number.strip_prefix("0x").and_then(|hex| i64::from_str_radix(hex, 16).ok()) {
        Some(status) => system::is_windows_fault(status).then(|| died("nvcc"))?,
        None if ["1", "2", "9", "15"].contains(&number) => system::killed(found),
        None => died("nvcc"),
    }
}

/// `icx: error #10106: Fatal error in /opt/intel/bin/clang, terminated by segmentation violation`
fn intel_driver<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let driver = found.before.trim_end_matches([':', ' ']).rsplit(' ').next()?;
    let is_linker = found.after.split(',').next()?.ends_with("ld");
    if found.after.contains("kill signal") { system::killed(found) } else { died(Some(driver).filter(|_| !is_linker)?) }
}

/// `error #5633: **Internal compiler error: segmentation violation signal raised**`
fn intel_fortran<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let mut near = found.above.nearest(LINES_TO_COMMAND).chain(found.lines_below(8));
    died(near.find_map(|line| ["ifx", "ifort"].into_iter().find(|name| line.contains(name))).unwrap_or("ifx"))
}

/// `Internal compiler error: access violation. Attempted to read from address 0x0000000000000008`
fn dxc<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let cause = found.after.to_ascii_lowercase();
    DXC_CAUSES.iter().any(|known| cause.starts_with(known)).then(|| died("dxc"))?
}

/// `emcc: error: '/emsdk/bin/clang -c a.c' failed (received SIGSEGV (-11))`
fn emscripten<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    if system::is_kill(found.phrase_onwards()) {
        return system::killed(found);
    }
    // Binaryen's optimiser is named like one of LLVM's.
    died(&compiler_in(found.before.split('\'').nth(1)?).filter(|program| !program.contains("wasm-opt"))?)
}
