//! Every public item of a release, from the path and with the signature that it had there.
//! Only add to this file: if it stops compiling, so has somebody's program.

#![allow(clippy::type_complexity, unused_imports)]

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use kb_crash::{Crash, Frame, FrameRole, Identity, Kind, Limit, Reading, Scanner};
use kb_importers::{Event, Github, Network, Observer, Tracker};
use kb_index::{
    Answer, Comparison, Evidence, ExportLine, Filter, FixOutlook, Group, Hit, Issue, IssueId, KnowledgeBase, Match,
    Note, Origin, Overview, Page, Pair, Report, Resolution, Snippet, Source, State, Stats, Status, Summary, Tally,
    Verdict, Writer,
};

type Stored<T> = Result<T, kb_index::Error>;
type Imported<T> = Result<T, kb_importers::Error>;

const _: () = {
    let _: [u32; 2] = [kb_crash::READER_VERSION, ExportLine::VERSION];
    let _: fn(&str) -> Reading = kb_crash::read;
    let _: fn(&str) -> String = kb_crash::pass_key;
    let _: fn(Kind) -> &'static str = Kind::as_str;
    let _: fn(Option<&str>) -> FrameRole = FrameRole::of;
    let _: fn(&Crash) -> Identity<'_> = Crash::identity;
    let _: [fn(&Crash) -> String; 2] = [Crash::signature, Crash::headline];
    let _: fn(&Crash) -> Option<&str> = Crash::culprit;
    let _: fn(&Crash) -> bool = Crash::ran_out_of_memory;
    let _: fn(&mut Scanner, &[u8]) = Scanner::push;
    let _: fn(&Scanner) -> bool = Scanner::is_full;
    let _: fn(Scanner) -> Reading = Scanner::finish;

    let _: fn(&str, u64) -> Option<IssueId> = IssueId::tracker;
    let _: fn(u64) -> IssueId = IssueId::bugzilla;
    let _: fn(&str) -> IssueId = IssueId::local;
    let _: fn(&str) -> Option<IssueId> = IssueId::parse;
    let _: [fn(&IssueId) -> &str; 2] = [IssueId::as_str, IssueId::repository];
    let _: fn(&IssueId) -> bool = IssueId::is_local;
    let _: fn(State) -> &'static str = State::as_str;
    let _: fn(Verdict) -> &'static str = Verdict::as_str;
    let _: fn(&Status) -> bool = Status::is_fixed;
    let _: fn(String) -> Source = Source::new;
    let _: fn(IssueId, Origin) -> Report = Report::new;
    let _: fn(&Issue) -> Vec<Crash> = Issue::crashes;
    let _: fn(&Pair) -> bool = Pair::is_twin_fixed;
    let _: fn(&Snippet) -> Vec<(&str, bool)> = Snippet::pieces;
    let _: fn(&[&Crash]) -> Vec<Group> = kb_index::cluster;
    let _: fn(&Crash, &Crash) -> Comparison = kb_index::compare;
    let _: fn(&Crash, &Crash) -> Vec<(Option<usize>, Option<usize>)> = kb_index::side_by_side;

    let _: fn(&Path, &dyn Fn()) -> Stored<KnowledgeBase> = KnowledgeBase::open;
    let _: fn(&Path, Vec<u8>, &Path, &dyn Fn(&str)) -> Stored<bool> = KnowledgeBase::export;
    let _: [fn(&KnowledgeBase) -> bool; 2] = [KnowledgeBase::is_starter, KnowledgeBase::is_behind];
    let _: fn(&KnowledgeBase) -> Stored<bool> = KnowledgeBase::is_outdated;
    let _: fn(&KnowledgeBase) -> u64 = KnowledgeBase::issue_count;
    let _: fn(&KnowledgeBase, &str) -> Stored<Option<Issue>> = KnowledgeBase::find;
    let _: fn(&KnowledgeBase, &IssueId) -> Stored<Option<Issue>> = KnowledgeBase::issue;
    let _: fn(&KnowledgeBase, &IssueId) -> Stored<Vec<Note>> = KnowledgeBase::notes;
    let _: fn(&KnowledgeBase) -> Stored<Vec<Source>> = KnowledgeBase::sources;
    let _: fn(&KnowledgeBase, &IssueId) -> Stored<Vec<Summary>> = KnowledgeBase::duplicates;
    let _: fn(&KnowledgeBase) -> Stored<Stats> = KnowledgeBase::stats;
    let _: fn(&KnowledgeBase, usize) -> Stored<Overview> = KnowledgeBase::overview;
    let _: fn(&KnowledgeBase, &Crash, &Filter, usize) -> Stored<Answer> = KnowledgeBase::answer;
    let _: fn(&KnowledgeBase, &Match) -> Stored<Option<Crash>> = KnowledgeBase::matched_crash;
    let _: fn(&KnowledgeBase, Option<&IssueId>, bool) -> Stored<Vec<Pair>> = KnowledgeBase::likely_duplicates;
    let _: fn(&KnowledgeBase, &Pair) -> Stored<Evidence> = KnowledgeBase::pair_evidence;
    let _: fn(&KnowledgeBase, &str, usize, usize) -> Stored<Page> = KnowledgeBase::search;

    let _: fn(&Path, &str, &dyn Fn(&str)) -> Stored<Writer> = Writer::open;
    let _: fn(&Path, &dyn Fn(&str)) -> Stored<u64> = Writer::rebuild;
    let _: fn(&mut Writer, Vec<Report>, Option<&Source>) -> Stored<()> = Writer::save;
    let _: fn(&mut Writer) -> Stored<()> = Writer::publish;
    let _: fn(&Writer) -> bool = Writer::has_changed;
    let _: fn(&Writer, &str) -> Stored<bool> = Writer::has_part;
    let _: fn(&Writer) -> Stored<Vec<Source>> = Writer::sources;
    let _: fn(&mut Writer, &str) -> Stored<bool> = Writer::remove_source;
    let _: fn(&mut Writer, IssueId, String) -> Stored<()> = Writer::add_note;
    let _: fn(&mut Writer, &Note) -> Stored<()> = Writer::restore_note;
    let _: fn(&mut Writer, &IssueId) -> Stored<usize> = Writer::remove_notes;
    let _: fn(&mut Writer, &IssueId) -> Stored<()> = Writer::remove_issue;
    let _: fn(Writer) -> Stored<Tally> = Writer::finish;

    let _: &str = kb_importers::DEFAULT_ARCHIVE;
    let _: fn(Duration, Duration) -> Network = Network::new;
    let _: fn(Tracker, Network, Observer<'static>) -> Imported<Github<'static>> = Github::new;
    let _: fn(&Github<'static>, &mut Writer) -> Imported<()> = Github::import;
    let _: fn(&mut Writer, &[PathBuf], &str, Network, Observer<'_>) -> Imported<()> = kb_importers::import_files;
    let _: fn(&mut Writer, &str, Option<Timestamp>, Network, Observer<'_>) -> Imported<()> = kb_importers::import_mail;
    let _: fn(&mut Writer, &Source, Network, Observer<'_>) -> Imported<()> = kb_importers::sync;
    let _: fn(&Source) -> bool = kb_importers::is_syncable;
    let _: fn(&[u8]) -> io::Result<Vec<Report>> = kb_importers::read_reports;
    let _: fn(io::Empty, u64) -> io::Result<Box<dyn Read + Send>> = kb_importers::open_text;
    let _: fn(&[u8]) -> bool = kb_importers::is_binary;
};

/// Reads the fields of the types that kb-index no longer defines itself, and matches without a wildcard.
#[allow(dead_code)]
fn fields(comparison: Comparison, group: Group, verdict: Verdict) {
    let _: (bool, Vec<String>, Vec<String>) =
        (comparison.is_same, comparison.evidence.agrees, comparison.evidence.differs);
    let _: Vec<usize> = group.members;
    let (Verdict::Known | Verdict::Related | Verdict::New | Verdict::Thin) = verdict;
}
