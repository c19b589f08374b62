//! Makes the starter set's files in `data/`. Usage: `starter [STORE_FOLDER]`
//!
//! With a store, the set is made anew from its runs. Nothing that a reporter wrote is kept: titles are made from the crashes,
//! and each log is cut down to the compiler's own words. Without one, only the set's index is.

use std::error::Error;
use std::path::Path;

use kb_crash::{Crash, FrameRole, LogSize, Names};
use kb_index::{KnowledgeBase, Origin, Report, Run, StarterSet};
use kb_matcher::Outcome;

/// Addresses count past the first of the compiler's drivers too, so at least the first number of frames is kept.
const FRAMES: (usize, usize) = (20, 64);

const SIGN_OF_FIX: &str = "Its tracker says that it was fixed.";

fn main() -> Result<(), Box<dyn Error>> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("data");
    if let Some(folder) = std::env::args().nth(1) {
        let lines = lines(&KnowledgeBase::open(Path::new(&folder), StarterSet::LeftOut, &|| ())?)?;
        std::fs::write(data.join("starter.jsonl.zst"), zstd::encode_all(lines.as_bytes(), 19)?)?;
    }
    let lines = String::from_utf8(zstd::decode_all(std::fs::File::open(data.join("starter.jsonl.zst"))?)?)?;
    Ok(std::fs::write(data.join("starter.index"), kb_index::starter_index(&lines))?)
}

fn lines(knowledge: &KnowledgeBase) -> Result<String, kb_index::Error> {
    let mut lines = String::new();
    for id in knowledge.search_all("is:crash")? {
        let Some(issue) = knowledge.issue(&id)? else { continue };
        let own_runs = issue.own_runs();
        let crashes =
            Vec::from_iter(own_runs.iter().filter(|run| run.outcome == Outcome::Crash).map(|run| run.summary()));
        let follows_crash = |run: &Run| crashes.iter().any(|crash| run.summary().follows(crash));
        let runs: Vec<Run> = own_runs.iter().filter_map(|run| scrubbed(run, follows_crash(run))).collect();
        let has_named_top =
            |crash: &Crash| crash.identity().frames.first().is_some_and(|frame| frame.function.is_some());
        let how_telling = |crash: &Crash| (crash.message.is_some(), has_named_top(crash), crash.culprit().is_some());
        let Some(crash) = runs.iter().rev().filter_map(Run::crash).max_by_key(how_telling) else { continue };
        let (mut report, status) = (Report::new(id, Origin::Text), &issue.summary.status);
        (report.title, report.status) = (Some(crash.headline()), status.clone());
        let closing = issue.closing();
        report.status.closed_at = status.closed_at.filter(|_| !status.is_fixed() || closing.is_some());
        // This stands for whatever in the thread showed a fix.
        report.comments = closing.filter(|closing| closing.dates_a_fix).map(|_| vec![SIGN_OF_FIX.to_owned()]);
        report.status.fix.take_if(|_| closing.is_some_and(|closing| !closing.dates_a_fix));
        lines += &format!("{}\n", serde_json::json!({ "report": report, "runs": runs }));
    }
    Ok(lines)
}

/// `None` for a run that shows nothing.
fn scrubbed(run: &Run, follows_crash: bool) -> Option<Run> {
    let mut scrubbed = Run::new(run.build.clone(), vec![run.build.tool.clone()], run.outcome, String::new());
    (scrubbed.is_guessed, scrubbed.ran_at) = (run.is_guessed, run.ran_at);
    if run.outcome == Outcome::Clean {
        return (follows_crash || (!run.is_guessed && run.left_out.is_empty())).then_some(scrubbed);
    }
    if let Some(error) = run.ordinary_error() {
        return follows_crash.then(|| Run { log: without_quotations(error), ..scrubbed });
    }
    let mut crash =
        run.crash().filter(|crash| crash.message.is_some() || !crash.frames.is_empty())?.shareable(Names::Dropped);
    let driver = crash.frames.iter().position(|frame| FrameRole::of(frame.function.as_deref()) == FrameRole::Driver);
    crash.frames.truncate(driver.map_or(FRAMES.1, |driver| (driver + 1).clamp(FRAMES.0, FRAMES.1)));
    for frame in &mut crash.frames {
        // The load address is random, and would only spoil the compression.
        frame.address =
            frame.address.map(|address| 0x7f00_0000_0000 | (frame.offset.unwrap_or(0) & !0xfff) | (address & 0xfff));
    }
    Some(Run { log: crash.to_log(LogSize::Whole) + "\n", ..scrubbed })
}

/// A diagnostic quotes the reporter's names.
fn without_quotations(error: &str) -> String {
    let quotation =
        regex::Regex::new(r#"\B'.*?'\B|".*?"|[%@][\w.$]+|\b_Z\w+|\bin function \S+"#).expect("a fixed pattern");
    quotation.replace_all(error, "'_'").into_owned()
}
