//! The sentences that the terminal, Markdown and the web page share.

use jiff::Timestamp;

use kb_crash::{Crash, Frame, Kind};
use kb_index::{Answer, Issue, IssueId, Match, Note, Page, Remark, Resolution, Source, State, Status};
use kb_matcher::Verdict;

use crate::lookup::Assessment;

/// What a verdict means for this crash.
pub fn meaning(assessment: &Assessment) -> String {
    match (assessment.answer.verdict, assessment.answer.matches.first()) {
        (Verdict::Known, Some(first)) => format!("very likely {}", live_issue(first)),
        (Verdict::Related, Some(first)) => format!("read {} first; it may or may not be this bug", first.issue.id),
        (Verdict::Thin, _) => "the log has no message or named stack frames to match".to_owned(),
        (Verdict::Unsure, _) => "nothing close so far, but it may well be known".to_owned(),
        _ => "nothing close".to_owned(),
    }
}

/// The issue to go to for a match.
pub fn live_issue(found: &Match) -> String {
    match found.live_id() {
        own if *own == found.issue.id => own.to_string(),
        original => format!("{original}, by way of its duplicate {}", found.issue.id),
    }
}

/// `3 different crashes: 1 known, 2 new`
pub fn tally<'a>(assessments: impl Iterator<Item = &'a Assessment>) -> String {
    let verdicts: Vec<&str> = assessments.map(|assessment| assessment.answer.verdict.as_str()).collect();
    let counts = ["known", "related", "new", "unsure", "thin"].into_iter().filter_map(|word| {
        let times = verdicts.iter().filter(|verdict| **verdict == word).count();
        (times > 0).then(|| format!("{times} {word}"))
    });
    format!("{}: {}", count(verdicts.len() as u64, "different crash"), counts.collect::<Vec<_>>().join(", "))
}

/// What the user should know or do, beyond the matches.
pub fn advice(crash: &Crash, answer: &Answer) -> Vec<String> {
    let (mut advice, hints) = (Vec::new(), &crash.compiler.info().hints);
    if crash.suggests_full_disk() {
        advice.push("check the disk first: a linker gets a bus error when there is no room for its output, or when another job changes a file that it reads".to_owned());
    } else if crash.ran_out_of_memory() {
        advice.push("the compiler ran out of memory: try fewer parallel jobs or a larger machine; it is a bug only if a small input does this".to_owned());
    } else if let Some(hint) = hints.silent.as_ref().filter(|_| crash.is_silent) {
        advice.push(hint.clone());
    } else if let Some(hint) = tools_own_hint(crash).filter(|_| answer.verdict == Verdict::Thin) {
        advice.push(hint.to_owned());
    } else if answer.verdict == Verdict::Thin {
        if let Some(file) = &crash.crash_file {
            advice.push(format!("macOS keeps the stack in a crash file; run kb match on that: {file}"));
        } else if crash.frames.is_empty() {
            advice.push("the log has no stack: include everything from \"Stack dump:\" on; on macOS, match the crash file in ~/Library/Logs/DiagnosticReports".to_owned());
        } else if crash.lacks_symbolizer() {
            advice.push("the stack names no compiler function: put llvm-symbolizer on PATH (or set LLVM_SYMBOLIZER_PATH) and run the compiler again".to_owned());
        } else {
            advice.push("this build of the compiler has no symbols there: install its debug symbols, or run `kb replay --search is:crash` with it, which needs none".to_owned());
        }
        if crash.kind == Kind::Signal {
            advice.push("an assertions build, such as Compiler Explorer's, would say what went wrong".to_owned());
        }
    }
    if let Some(hint) = hints.verifier.as_ref().filter(|_| crash.from_verifier) {
        advice.push(format!("a verifier only reports damage, and many bugs draw the same complaint: {hint}"));
    }

    advice
}

/// How to get a better log, where the usual advice on symbols does not apply.
fn tools_own_hint(crash: &Crash) -> Option<&'static str> {
    const DEBUGGER: &str =
        "this compiler prints no stack when it dies: run the failing command in a debugger, and match its backtrace";
    let hints = &crash.host().info().hints;
    let own = hints.thin.as_deref().filter(|_| crash.kind != Kind::Signal || hints.thin_holds_for_signals);
    own.or((crash.frames.is_empty() && crash.tool_prints_no_stack()).then_some(DEBUGGER))
}

/// `closed 2024-03 as duplicate`
pub fn state(status: &Status) -> String {
    if status.state != State::Closed {
        return if status.state == State::Open { "open" } else { "state unknown" }.to_owned();
    }
    let month = status.closed_at.map(|time| time.strftime(" %Y-%m").to_string()).unwrap_or_default();
    let reason = match status.resolution {
        Some(Resolution::NotPlanned) => " without a fix",
        _ if !status.is_fixed() => " as duplicate",
        _ => "",
    };
    format!("closed{month}{reason}")
}

pub const YOUR_CODE: &str = "your code";

/// What was read from a crash, as labelled lines, without its stack.
pub fn facts(crash: &Crash) -> Vec<(&'static str, String)> {
    let what = match (crash.kind, &crash.message) {
        (Kind::Signal, None) => "fatal signal".to_owned(),
        (kind, None) => kind.as_str().to_owned(),
        (kind, Some(message)) => format!("{}: {message}", kind.as_str()),
    };
    let place =
        [&crash.source_function, &crash.source_file].into_iter().flatten().cloned().collect::<Vec<_>>().join(", ");
    let inferred = crash
        .inferred_pass
        .as_ref()
        .filter(|_| crash.pass.is_none() || crash.from_verifier)
        .map(|pass| format!("{pass} (inferred)"));
    let pass = crash.pass.iter().cloned().chain(inferred).collect::<Vec<_>>().join(", after ");
    let doing = crash.entries.last().filter(|_| pass.is_empty()).cloned().unwrap_or_default();
    let facts = [
        ("crash", what),
        ("in", place),
        ("pass", pass),
        ("while", doing),
        (YOUR_CODE, crash.users_code().map(|place| place.to_string()).unwrap_or_default()),
        ("compiler", compiler(crash)),
        ("target", crash.target.clone().unwrap_or_default()),
    ];
    facts.into_iter().filter(|(_, value)| !value.is_empty()).collect()
}

/// `clang 17.0.6`
pub fn compiler(crash: &Crash) -> String {
    let own_line = crash.version_line.clone().filter(|_| crash.compiler.tool().is_some());
    own_line.unwrap_or_else(|| compiler_named(crash.tool.as_deref(), crash.version.as_deref()))
}

pub fn compiler_named(tool: Option<&str>, version: Option<&str>) -> String {
    match (tool, version) {
        (Some(tool @ ("clang" | "flang" | "opt" | "llc" | "lld")), Some(version)) => format!("{tool} {version}"),
        (Some(tool), Some(version)) => format!("{tool}, LLVM {version}"),
        (None, Some(version)) => format!("LLVM {version}"),
        (tool, None) => tool.unwrap_or_default().to_owned(),
    }
}

/// The first few functions that matter, innermost first.
pub fn stack_summary(crash: &Crash) -> String {
    let identity = crash.identity();
    let mut names: Vec<&str> = identity.frames.iter().filter_map(|frame| frame.function.as_deref()).collect();
    names.dedup();
    match (names.len(), crash.frames.len()) {
        (_, 0) => String::new(),
        (0, frames) => format!("{}, none that names the culprit", count(frames as u64, "frame")),
        (named, _) => format!("{}{}", names[..named.min(3)].join(" < "), if named > 3 { " < ..." } else { "" }),
    }
}

/// A frame's name, or else its place.
pub fn frame(frame: &Frame) -> String {
    match (&frame.function, &frame.module, frame.offset) {
        (Some(function), ..) => function.clone(),
        (None, Some(module), Some(offset)) => format!("({module}+{offset:#x})"),
        (None, Some(module), None) => format!("({module})"),
        (None, None, _) => "(unnamed)".to_owned(),
    }
}

/// One row of two stacks that stand side by side.
#[derive(Default)]
pub struct StackRow<'a> {
    pub ours: Option<&'a Frame>,
    pub theirs: Option<&'a Frame>,
    pub is_shared: bool,
}

/// Two stacks row by row. Frames that only one side has share rows with the other side's.
pub fn stack_rows<'a>(ours: &'a Crash, theirs: &'a Crash) -> Vec<StackRow<'a>> {
    let mut rows: Vec<StackRow<'a>> = Vec::new();
    let (mut next_left, mut next_right) = (0, 0);
    for (left, right) in kb_matcher::side_by_side(ours, theirs) {
        let (left, right) = (left.map(|index| &ours.frames[index]), right.map(|index| &theirs.frames[index]));
        if left.is_some() && right.is_some() {
            rows.push(StackRow { ours: left, theirs: right, is_shared: true });
            (next_left, next_right) = (rows.len(), rows.len());
            continue;
        }
        let next = if left.is_some() { &mut next_left } else { &mut next_right };
        if *next == rows.len() {
            rows.push(StackRow::default());
        }
        let row = &mut rows[*next];
        (row.ours, row.theirs) = (left.or(row.ours), right.or(row.theirs));
        *next += 1;
    }
    rows
}

/// How much of the two stacks `rows` leave out.
pub fn hidden_frames(ours: &Crash, theirs: &Crash, rows: &[StackRow<'_>]) -> Option<String> {
    let left = ours.frames.len() - rows.iter().filter(|row| row.ours.is_some()).count();
    let right = theirs.frames.len() - rows.iter().filter(|row| row.theirs.is_some()).count();
    let on_left = count(left as u64, "outer frame");
    (left + right > 0).then(|| {
        format!("not shown, since they say little of the bug: {on_left} on the left, and {right} on the right")
    })
}

pub fn crash_limit(id: &IssueId) -> String {
    let most = Issue::MAX_MATCHED_CRASHES;
    format!("{id} is over the limit of {most} different crashes in an issue; only its first {most} are matched against")
}

pub fn search_remark(remark: &Remark) -> String {
    match remark {
        Remark::TakenAsOption(word) => {
            format!(
                "`{word}` was searched for, as an option; to leave it out, write `NOT {}`",
                word.trim_start_matches('-')
            )
        }
        Remark::Excluded(word) => {
            format!("issues with `{word}` were left out; to search for an option of that name, write `\"-{word}\"`")
        }
        Remark::NoSuchFilter(name) => format!("`{name}:` is not a filter, so it was searched for as text"),
        Remark::FilterWithSpace(name) => {
            format!("`{name}:` was searched for as a word; for the filter, leave out the space after it")
        }
        Remark::Undated(issues) => format!("left out for having no such date: {}", count(*issues as u64, "issue")),
        Remark::LooseName(name, issues) => format!(
            "found only by the last two parts of `{name}` on a stack, perhaps in another namespace: {}",
            count(*issues as u64, "issue")
        ),
    }
}

pub fn hit_limit() -> String {
    format!("search is past its limit of {}; narrow the query to see the rest", count(Page::MAX_HITS as u64, "hit"))
}

/// Its text, and whose it is unless it is the user's own.
pub fn note(note: &Note) -> String {
    note.loaded_from.as_ref().map_or_else(|| note.text.clone(), |source| format!("from {source}: {}", note.text))
}

/// `updated 3 days ago`
pub fn age(source: &Source) -> String {
    match source.synced_at.map(days_since) {
        None => "import not finished".to_owned(),
        Some(..=0) => "updated today".to_owned(),
        Some(days) => format!("updated {} ago", count(days.cast_unsigned(), "day")),
    }
}

pub fn days_since(time: Timestamp) -> i64 {
    Timestamp::now().duration_since(time).as_hours() / 24
}

/// `1 issue`, `2,533 issues`
pub fn count(number: u64, noun: &str) -> String {
    let ending = if number == 1 {
        ""
    } else if noun.ends_with('h') {
        "es"
    } else {
        "s"
    };
    format!("{} {noun}{ending}", indicatif::HumanCount(number))
}

/// `a, b and 3 more`
pub fn list(items: &[impl ToString], most: usize) -> String {
    let shown = items.iter().take(most).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}

pub fn shorten(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
