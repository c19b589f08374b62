//! What make, ninja and the shell say of a command that died. After a stack overflow clang prints nothing, and this
//! is all that the log has.
//!
//! They say the same of a test program, so it counts only if the command is a compiler's or the target is a file that
//! compilers make.

use super::cue::{Cue, CueMatch, Dialect};
use super::system;
use crate::event::{Event, FailedStep};
use crate::{command, toolchain};

pub(super) const DIALECT: Dialect = Dialect {
    anchors: &["*** ", "code=", "Bus err", "llegal i"],
    cues: &[
        Cue::new("*** [", make)
            .suggesting_crash_if(|after| after.rsplit_once("] ").is_some_and(|(_, end)| is_death(end))),
        Cue::new("FAILED: [code=", ninja)
            .suggesting_crash_if(|after| after.split(']').next().is_some_and(is_fatal_code)),
        shell_cue("Segmentation fault"),
        shell_cue("Bus error"),
        shell_cue("Illegal instruction"),
        shell_cue("Aborted"),
        shell_cue("*** Signal 11"),
        Cue::new(": Entering directory ", |found| Some(Event::EnteredFolder(unquoted(found.after)))).only_describing(),
        Cue::new(": Leaving directory ", |found| Some(Event::LeftFolder(unquoted(found.after)))).only_describing(),
    ],
    ..Dialect::EMPTY
};

/// Warnings, and other jobs' lines, can stand between a command and its death.
const MAX_LINES_TO_COMMAND: usize = 200;
/// SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
const FATAL_SIGNALS: [i64; 6] = [4, 5, 6, 7, 8, 11];
/// What a shell adds to a signal's number.
const SHELL_OFFSET: i64 = 128;

/// `make[2]: *** [Makefile:3: deep.o] Segmentation fault`, or `Error 139` if a shell stood in between
fn make<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let (rule, status) = found.after.rsplit_once("] ")?;
    let target = rule.rsplit(": ").next()?;
    if !is_death(status) {
        return Some(Event::StepFailed);
    }
    let is_command = |line: &&str| (line.contains(" -") || line.starts_with("./")) && !line.contains("***");
    let mut commands = found.above.nearest(MAX_LINES_TO_COMMAND).filter(is_command);
    died(Some(target), commands.find(|line| command::makes(line, target)))
}

/// `FAILED: [code=139] deep.o`, above the command and whatever that printed
fn ninja<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    let (code, targets) = found.after.split_once(']')?;
    let mut output = found.lines_below(MAX_LINES_TO_COMMAND).skip(1).take_while(|line| !is_ninjas(line));
    if !is_fatal_code(code) || output.any(found.above.is_crash_line) {
        return None;
    }
    died(targets.split_whitespace().next(), Some(found.next_line()))
}

const fn shell_cue(phrase: &'static str) -> Cue {
    Cue::new(phrase, shell).suggesting_crash_if(ends_signals_name)
}

/// `Segmentation fault (core dumped)` as a whole line, in a job of ninja's or right below the command
fn shell<'a>(found: &CueMatch<'a>) -> Option<Event<'a>> {
    if !found.before.trim().is_empty() || !ends_signals_name(found.after) {
        return None;
    }
    let mut line_below = None;
    for line in found.above.nearest(MAX_LINES_TO_COMMAND) {
        if let Some(targets) = line.strip_prefix("FAILED: ") {
            return died(targets.split_whitespace().find(|word| !word.starts_with("[code=")), line_below);
        }
        if is_ninjas(line) || (found.above.is_crash_line)(line) {
            break;
        }
        line_below = Some(line);
    }
    died(None, Some(found.above.last().filter(|line| line.contains(" -"))?))
}

fn died<'a>(target: Option<&'a str>, line: Option<&'a str>) -> Option<Event<'a>> {
    let is_compiled = target.is_some_and(command::is_compiled_file);
    let Some(line) = line else {
        return is_compiled.then_some(Event::StepDied(FailedStep { target, command: None }));
    };
    // In `clang a.c -o a && ./a` either may have died. Only the compiler makes an object file.
    let mut commands = line.rsplit("&&").flat_map(|part| part.rsplit(';'));
    let command = if is_compiled { commands.find_map(from_compiler_on) } else { from_compiler_on(commands.next()?) };
    let is_compilation = command.is_some() || (is_compiled && line.contains(" -c "));
    is_compilation.then_some(Event::StepDied(FailedStep { target, command }))
}

/// A command from its compiler on, which may follow a prompt or a wrapper such as ccache.
fn from_compiler_on(command: &str) -> Option<&str> {
    const MAX_WRAPPER_WORDS: usize = 4;
    let mut words = command.split_whitespace().take(MAX_WRAPPER_WORDS).take_while(|word| !word.starts_with('-'));
    let compiler = words.find(|word| toolchain::known_family(word).is_some() || toolchain::is_gcc(word))?;
    Some(command[command.find(compiler)?..].trim_end())
}

/// `Segmentation fault (core dumped)`, `Error 139`, and BSD's `Signal 11` and `Error code 139`
fn is_death(status: &str) -> bool {
    match status.split_whitespace().collect::<Vec<_>>()[..] {
        [.., "(ignored)"] => false,
        ["Signal", number] => number.parse().is_ok_and(|signal| FATAL_SIGNALS.contains(&signal)),
        // make translates the word.
        [_, code] | ["Error", "code", code] if code.parse::<i64>().is_ok() => is_fatal_code(code),
        _ => system::is_fatal_signal(status),
    }
}

fn is_fatal_code(code: &str) -> bool {
    code.parse().is_ok_and(|code: i64| {
        FATAL_SIGNALS.contains(&code.saturating_sub(SHELL_OFFSET)) || system::is_windows_fault(code)
    })
}

/// macOS adds the signal's number.
fn ends_signals_name(after: &str) -> bool {
    ["", "(core dumped)"]
        .contains(&after.trim_start_matches(|c: char| c == ':' || c == ' ' || c.is_ascii_digit()).trim())
}

/// `[3/40] Building…`, or the start of another job's failure
fn is_ninjas(line: &str) -> bool {
    let is_progress =
        line.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(|c: char| c.is_ascii_digit()));
    is_progress || line.starts_with("ninja: ") || line.starts_with("FAILED: ")
}

fn unquoted(folder: &str) -> &str {
    folder.trim().trim_matches(['\'', '`'])
}
