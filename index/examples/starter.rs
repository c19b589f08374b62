//! Makes `data/starter.jsonl.zst` from the runs in a store. Usage: `starter STORE_FOLDER > FILE`
//!
//! Nothing that a reporter wrote is kept. Titles are made from the crashes, and each log is cut down to
//! the compiler's own words.

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;
use std::sync::LazyLock;

use kb_crash::{Crash, FrameRole, Kind};
use kb_index::{KnowledgeBase, Origin, Outcome, Report, Run};
use regex::Regex;

const MOST_FRAMES: usize = 64;

/// `'name'`, `"name"`, `%name` and `@name`
static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(^|[^\w])('.*'|".*"|[%@][\w.$]+)"#).unwrap());
/// `Running pass 'X' on function`, and whatever else an entry says before it quotes the code.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:Running pass ['"][^'"]*['"] on [a-zA-Z]+|(?:current parser token '[^\w'"]{1,3}')|[^'"(]*)"#)
        .unwrap()
});
static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^.*?:\d+:\d+(?: <Spelling=.*?>)?: ").unwrap());

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("usage: starter STORE_FOLDER > FILE")?;
    let knowledge = KnowledgeBase::open(Path::new(&folder), &|| ())?.without_starter();
    let mut output = zstd::Encoder::new(io::stdout().lock(), 19)?;
    for id in knowledge.search_all("is:crash")? {
        let Some(issue) = knowledge.issue(&id)? else { continue };
        let runs: Vec<Run> = issue.runs.iter().filter_map(scrubbed).collect();
        let crashes = runs.iter().rev().filter_map(Run::crash);
        let has_named_top =
            |crash: &Crash| crash.identity().frames.first().is_some_and(|frame| frame.function.is_some());
        let most_telling =
            crashes.max_by_key(|crash| (crash.message.is_some(), has_named_top(crash), crash.culprit().is_some()));
        let Some(crash) = most_telling else { continue };
        let mut report = Report::new(id, Origin::Text);
        report.title = Some(crash.headline());
        report.status.clone_from(&issue.summary.status);
        report.status.closed_at =
            report.status.closed_at.filter(|_| !report.status.is_fixed() || issue.fix().is_some());
        writeln!(output, "{}", serde_json::json!({ "report": report, "runs": runs }))?;
    }
    Ok(output.finish()?.flush()?)
}

/// `None` for a run that shows nothing.
fn scrubbed(run: &Run) -> Option<Run> {
    let is_toolchains_word =
        |word: &&String| word.starts_with('-') && !word.starts_with("-D") && !word.starts_with("-U");
    let options = run.command.iter().filter(is_toolchains_word).filter(|word| *word != "-o");
    // An MLIR pass's own options may name a function.
    let options = options
        .map(|word| if run.compiler.tool.starts_with("mlir") { word.split('=').next().unwrap_or(word) } else { word });
    let command: Vec<String> = std::iter::once(run.compiler.tool.as_str()).chain(options).map(str::to_owned).collect();
    let log = match run.outcome {
        Outcome::Crash => log_of(&run.crash()?, &command),
        Outcome::Clean if !run.is_guessed => String::new(),
        _ => return None,
    };
    let mut scrubbed = Run::new(run.compiler.clone(), command, run.outcome, log);
    (scrubbed.is_guessed, scrubbed.ran_at) = (run.is_guessed, run.ran_at);
    let says_something = |crash: Crash| crash.message.is_some() || !crash.frames.is_empty();
    Some(scrubbed).filter(|run| run.outcome == Outcome::Clean || run.crash().is_some_and(says_something))
}

/// Prints `crash` as LLVM would have, had the code named nothing.
fn log_of(crash: &Crash, command: &[String]) -> String {
    let identity = crash.identity();
    let mut log = match (crash.kind, &identity.message, &crash.message) {
        (Kind::Assertion, _, Some(condition)) => {
            let file = crash.source_file.as_deref().unwrap_or("unknown.cpp");
            format!("fatal internal error: {condition} at {file}(1)\n")
        }
        (_, Some(_), Some(complaint)) if crash.from_verifier => match crash.verifier_line.as_deref() {
            Some(line) if line.contains("Bad machine code") => {
                format!("{line}\nLLVM ERROR: Found 1 machine code errors.\n")
            }
            _ => format!(
                "{}\nLLVM ERROR: Broken module found, compilation aborted!\n",
                NAME.replace_all(complaint, "${1}_")
            ),
        },
        (_, Some(stable), _) => match (stable.split_once(": "), &identity.detail) {
            (Some((verb, node)), Some(types)) => format!("LLVM ERROR: {verb}: t0: {types} = {node}\n"),
            (Some((verb, node)), None) if node.starts_with("%llvm.") => {
                format!("LLVM ERROR: {verb}: intrinsic {node}\n")
            }
            _ => format!("LLVM ERROR: {stable}\n"),
        },
        _ => String::new(),
    };
    log += &format!("PLEASE submit a bug report\nStack dump:\n0.\tProgram arguments: {}\n", command.join(" "));
    for (number, entry) in (1..).zip(&crash.entries) {
        let entry = PLACE.replace(entry, "");
        let kept = ENTRY.find(&entry).map_or("", |found| found.as_str());
        log += &format!("{number}.\t{kept}{}\n", if kept.len() < entry.len() { " '_'" } else { "" }).replace("  ", " ");
    }
    let driver = crash.frames.iter().position(|frame| FrameRole::of(frame.function.as_deref()) == FrameRole::Driver);
    // Addresses count past the first driver too.
    let length = driver.map_or(MOST_FRAMES, |driver| (driver + 1).clamp(20, MOST_FRAMES));
    for (depth, frame) in crash.frames.iter().take(length).enumerate() {
        let name = frame.function.as_deref().map(|name| format!("{name}() ")).unwrap_or_default();
        let (module, offset) = (frame.module.as_deref().unwrap_or("unknown"), frame.offset.unwrap_or_default());
        // The load address is random, and would only spoil the compression.
        let address = 0x7f00_0000_0000 | (offset & !0xfff) | (frame.address.unwrap_or_default() & 0xfff);
        log += &format!("#{depth} {address:#018x} {name}({module}+{offset:#x})\n");
    }
    log
}
