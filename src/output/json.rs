//! The shapes of `--json` and of the API. Scripts rely on them: add keys, never rename or remove.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jiff::Timestamp;
use kb_crash::{Crash, UsersCode};
use kb_index::{
    Coverage, Hit, Issue, IssueId, KnowledgeBase, Match, Note, Pattern, Place, Resolution, Sighting, Stats, Summary,
};
use kb_matcher::{Evidence, FixOutlook};
use serde::Serialize;

use super::replay::{self, RunJson};
use super::{coverage, findings, fix, prose, terminal};
use crate::logs::Log;
use crate::lookup::Assessment;

pub fn line(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", text(value)?)
}

/// serde escapes ASCII's control characters only. Terminals obey others too, and CI runners `##[`.
pub fn text(value: &impl Serialize) -> serde_json::Result<String> {
    let mut json = serde_json::to_string(value)?;
    if (!json.is_ascii() || json.contains('\x7f')) && json.contains(terminal::is_hazard) {
        let escaped = |c: char| if terminal::is_hazard(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
        json = json.chars().map(escaped).collect();
    }
    for command in ["##[", "##vso[", "##teamcity["] {
        if json.contains(command) {
            json = json.replace(command, &command.replace('[', "\\u005b"));
        }
    }
    Ok(json)
}

#[derive(Serialize)]
pub struct LogJson<'a> {
    log: &'a str,
    crashes: Vec<CrashJson<'a>>,
    killed: bool,
    limits: Vec<String>,
    error: Option<String>,
}

#[derive(Serialize)]
pub struct CrashJson<'a> {
    line: u64,
    kind: &'static str,
    message: Option<&'a str>,
    source_file: Option<&'a str>,
    source_function: Option<&'a str>,
    pass: Option<&'a str>,
    inferred_pass: Option<&'a str>,
    entries: &'a [String],
    frames: Vec<FrameJson<'a>>,
    tool: Option<&'a str>,
    version: Option<&'a str>,
    target: Option<&'a str>,
    reproducers: &'a [String],
    location: Option<LocationJson>,
    signature: String,
    #[serde(flatten)]
    answer: Option<AnswerJson<'a>>,
}

/// Where in the user's own code the compiler was.
#[derive(Serialize)]
pub struct LocationJson {
    file: Option<String>,
    line: Option<u32>,
    function: Option<String>,
}

#[derive(Serialize)]
struct FrameJson<'a> {
    function: Option<&'a str>,
    module: Option<&'a str>,
    offset: Option<u64>,
}

#[derive(Serialize)]
struct AnswerJson<'a> {
    verdict: &'static str,
    matches: Vec<MatchJson<'a>>,
    pattern: Option<PatternJson>,
    shared_by: &'a [IssueId],
    advice: Vec<String>,
    #[serde(flatten)]
    coverage: CoverageJson<'a>,
}

#[derive(Serialize)]
pub struct PatternJson {
    issues: usize,
    open: usize,
    first_seen: Option<Timestamp>,
    last_seen: Option<Timestamp>,
    is_one_bug: bool,
}

#[derive(Serialize)]
pub struct CoverageJson<'a> {
    coverage: &'static str,
    whole_tracker: bool,
    online: Option<OnlineJson<'a>>,
    search_url: Option<String>,
}

#[derive(Serialize)]
struct OnlineJson<'a> {
    repository: &'a str,
    searches: Vec<SearchJson<'a>>,
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct SearchJson<'a> {
    terms: &'a str,
    total: Option<u64>,
}

#[derive(Serialize)]
pub struct MatchJson<'a> {
    #[serde(flatten)]
    issue: SummaryJson<'a>,
    score: f64,
    duplicates: &'a [IssueId],
    seen_in: &'a IssueId,
    sighting: Option<SightingJson<'a>>,
    replay: Option<String>,
    evidence: EvidenceJson<'a>,
    outlook: Option<OutlookJson>,
    workaround: Option<&'a str>,
    #[serde(flatten)]
    notes: NotesJson<'a>,
}

#[derive(Serialize)]
pub struct NotesJson<'a> {
    notes: Vec<&'a str>,
    /// For each note, the export that it came with.
    note_sources: Vec<Option<&'a str>>,
}

#[derive(Serialize)]
struct SightingJson<'a> {
    origin: &'static str,
    comment: Option<usize>,
    source: Option<&'a str>,
    tool: Option<&'a str>,
    version: Option<&'a str>,
}

#[derive(Serialize)]
struct OutlookJson {
    kind: &'static str,
    try_version: Option<u16>,
    try_release: Option<String>,
    text: String,
}

#[derive(Serialize)]
pub struct EvidenceJson<'a> {
    agrees: Vec<String>,
    differs: Vec<String>,
    shared_frames: &'a [String],
    shares: BTreeMap<&'static str, f64>,
}

#[derive(Serialize)]
pub struct SummaryJson<'a> {
    id: &'a IssueId,
    url: Option<&'a str>,
    title: &'a str,
    state: &'static str,
    resolution: Option<Resolution>,
    closed_at: Option<Timestamp>,
    fix: Option<String>,
    fixed_in: Vec<String>,
    duplicate_of: Option<&'a IssueId>,
}

#[derive(Serialize)]
pub struct HitJson<'a> {
    #[serde(flatten)]
    issue: SummaryJson<'a>,
    score: f64,
    snippet: &'a str,
}

#[derive(Serialize)]
pub struct IssueJson<'a> {
    #[serde(flatten)]
    issue: SummaryJson<'a>,
    labels: &'a [String],
    author: Option<&'a str>,
    created_at: Option<Timestamp>,
    body: &'a str,
    comments: &'a [String],
    crashes: Vec<CrashJson<'a>>,
    runs: Vec<RunJson<'a>>,
    duplicates: Vec<&'a IssueId>,
    #[serde(flatten)]
    notes: NotesJson<'a>,
    source: Option<&'a str>,
    limits: Vec<String>,
}

#[derive(Serialize)]
pub struct StatsJson {
    issues: u64,
    crashes: u64,
    issues_with_crash: u64,
    open: u64,
    closed: u64,
    notes: u64,
    sources: Vec<SourceJson>,
    /// Null if it is switched off.
    starter_issues: Option<u64>,
}

#[derive(Serialize)]
struct SourceJson {
    name: String,
    synced_at: Option<Timestamp>,
    age_days: Option<i64>,
}

impl<'a> LogJson<'a> {
    /// `answers` is empty for `extract`.
    pub fn new(log: &'a Log, answers: &'a [Assessment]) -> Self {
        Self {
            log: &log.name,
            crashes: log
                .crashes()
                .iter()
                .enumerate()
                .map(|(index, crash)| CrashJson::new(crash, answers.get(index)))
                .collect(),
            killed: log.reading.killed,
            limits: log.reading.limits.iter().map(ToString::to_string).collect(),
            error: log.error.as_ref().map(ToString::to_string),
        }
    }

    /// Adds a limit that the request, and not the log, ran into.
    pub fn with_limits(mut self, limit: Option<String>) -> Self {
        self.limits.extend(limit);
        self
    }
}

impl<'a> CrashJson<'a> {
    pub fn new(crash: &'a Crash, assessment: Option<&'a Assessment>) -> Self {
        Self {
            line: crash.line,
            kind: crash.kind.as_str(),
            message: crash.message.as_deref(),
            source_file: crash.source_file.as_deref(),
            source_function: crash.source_function.as_deref(),
            pass: crash.pass.as_deref(),
            inferred_pass: crash.inferred_pass.as_deref(),
            entries: &crash.entries,
            frames: crash
                .frames
                .iter()
                .map(|frame| FrameJson {
                    function: frame.function.as_deref(),
                    module: frame.module.as_deref(),
                    offset: frame.offset,
                })
                .collect(),
            tool: crash.tool.as_deref(),
            version: crash.version.as_deref(),
            target: crash.target.as_deref(),
            reproducers: &crash.reproducers,
            location: crash.users_code().map(LocationJson::new),
            signature: crash.signature(),
            answer: assessment.map(|assessment @ Assessment { answer, .. }| AnswerJson {
                verdict: answer.verdict.as_str(),
                matches: answer.matches.iter().map(|found| MatchJson::new(crash, found)).collect(),
                pattern: answer.pattern.as_ref().map(PatternJson::new),
                shared_by: answer
                    .pattern
                    .as_ref()
                    .map(|pattern| &pattern.separate[..])
                    .filter(|ids| ids.len() > 1)
                    .unwrap_or_default(),
                advice: prose::advice(crash, answer).into_iter().chain(coverage::warning(assessment)).collect(),
                coverage: CoverageJson::new(crash, assessment),
            }),
        }
    }
}

impl LocationJson {
    pub fn new(UsersCode { file, line, function }: UsersCode) -> Self {
        Self { file, line, function }
    }
}

impl PatternJson {
    pub fn new(&Pattern { issues, open, first_seen, last_seen, hole, .. }: &Pattern) -> Self {
        Self { issues, open, first_seen, last_seen, is_one_bug: hole.is_none() }
    }
}

impl<'a> CoverageJson<'a> {
    pub fn new(crash: &Crash, assessment: &'a Assessment) -> Self {
        Self {
            coverage: match assessment.answer.coverage {
                _ if assessment.has_searched_tracker() => "tracker",
                Coverage::Starter => "starter",
                Coverage::Nothing => "none",
                Coverage::Part | Coverage::Whole => "store",
            },
            whole_tracker: !assessment.is_partial(),
            online: assessment.online.as_ref().map(|lookup| OnlineJson {
                repository: &lookup.repository,
                searches: lookup.searches.iter().map(|(terms, total)| SearchJson { terms, total: *total }).collect(),
                error: lookup.trouble.as_deref(),
            }),
            search_url: coverage::search_link(crash, assessment),
        }
    }
}

impl<'a> MatchJson<'a> {
    pub fn new(crash: &Crash, found: &'a Match) -> Self {
        let outlook = found.outlook.zip(fix::outlook(crash, found)).map(|(outlook, text)| {
            let kind = match outlook {
                FixOutlook::FixedEarlier => "fixed-earlier",
                FixOutlook::StillCrashes(_) => "still-crashes",
                FixOutlook::NowAnError(_) => "now-an-error",
                FixOutlook::GoneIn(_)
                | FixOutlook::FixedIn(_)
                | FixOutlook::FixedLater { .. }
                | FixOutlook::Backported { .. } => "fixed-later",
            };
            let try_release = outlook.release_to_try().map(|release| release.to_string());
            OutlookJson { kind, try_version: outlook.major_to_try(), try_release, text }
        });
        Self {
            issue: SummaryJson::new(&found.issue),
            score: rounded(found.score),
            duplicates: &found.duplicates,
            seen_in: &found.seen_in,
            sighting: found.sighting.as_ref().map(SightingJson::new),
            replay: replay::on_your_compiler(crash, found),
            evidence: EvidenceJson::new(&found.evidence),
            outlook,
            workaround: found.workaround.as_deref(),
            notes: NotesJson::new(&found.notes),
        }
    }
}

impl<'a> NotesJson<'a> {
    pub fn new(notes: &'a [Note]) -> Self {
        let (notes, note_sources) = notes.iter().map(|note| (note.text.as_str(), note.loaded_from.as_deref())).unzip();
        Self { notes, note_sources }
    }
}

impl<'a> SightingJson<'a> {
    fn new(sighting: &'a Sighting) -> Self {
        let (origin, comment) = match sighting.place {
            Place::Title => ("title", None),
            Place::Comment(number) => ("comment", Some(number)),
            Place::UsersLog | Place::AddedLog => ("log", None),
            Place::Replay => ("replay", None),
            Place::Starter => ("starter", None),
            Place::Body => ("body", None),
        };
        Self {
            origin,
            comment,
            source: sighting.loaded_from.as_deref(),
            tool: sighting.tool.as_deref(),
            version: sighting.version.as_deref(),
        }
    }
}

impl<'a> EvidenceJson<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        let shares = evidence.shares.iter().map(|&(name, share)| (name, rounded(share))).collect();
        Self {
            agrees: findings::agreeing(evidence),
            differs: findings::differing(evidence),
            shared_frames: &evidence.shared_frames,
            shares,
        }
    }
}

impl<'a> SummaryJson<'a> {
    pub fn new(issue: &'a Summary) -> Self {
        Self {
            id: &issue.id,
            url: issue.url.as_deref(),
            title: &issue.title,
            state: issue.status.state.as_str(),
            resolution: issue.status.resolution,
            closed_at: issue.status.closed_at,
            fix: fix::url(issue),
            fixed_in: issue
                .commit
                .iter()
                .flat_map(|commit| &commit.landing.releases)
                .map(ToString::to_string)
                .collect(),
            duplicate_of: issue.status.duplicate_of.as_ref(),
        }
    }
}

impl<'a> HitJson<'a> {
    pub fn new(hit: &'a Hit) -> Self {
        Self { issue: SummaryJson::new(&hit.issue), score: rounded(hit.score), snippet: &hit.snippet.text }
    }
}

impl<'a> IssueJson<'a> {
    pub fn new(issue: &'a Issue, crashes: &'a [Crash], duplicates: &'a [Summary], notes: &'a [Note]) -> Self {
        Self {
            issue: SummaryJson::new(&issue.summary),
            labels: &issue.labels,
            author: issue.author.as_deref(),
            created_at: issue.created_at,
            body: &issue.body,
            comments: &issue.comments,
            crashes: crashes.iter().map(|crash| CrashJson::new(crash, None)).collect(),
            runs: issue.runs.iter().map(|run| RunJson::new(issue, run)).collect(),
            duplicates: duplicates.iter().map(|duplicate| &duplicate.id).collect(),
            notes: NotesJson::new(notes),
            source: issue.loaded_from.as_deref(),
            limits: Vec::from_iter(issue.is_past_crash_limit().then(|| prose::crash_limit(&issue.summary.id))),
        }
    }
}

impl StatsJson {
    /// The counts are the store's own: the starter set is never part of it.
    pub fn new(knowledge: &KnowledgeBase) -> Result<Self, kb_index::Error> {
        let stats = if knowledge.is_starter() { Stats::default() } else { knowledge.stats()? };
        Ok(Self {
            issues: stats.issues,
            crashes: stats.crashes,
            issues_with_crash: stats.issues_with_crash,
            open: stats.open,
            closed: stats.closed,
            notes: stats.notes,
            starter_issues: knowledge.starter_issues(),
            sources: knowledge
                .sources()
                .iter()
                .cloned()
                .map(|source| SourceJson {
                    age_days: source.synced_at.map(prose::days_since),
                    synced_at: source.synced_at,
                    name: source.name,
                })
                .collect(),
        })
    }
}

/// One object with the keys of both.
pub fn joined(mut object: serde_json::Value, more: &impl Serialize) -> serde_json::Value {
    if let (Some(keys), serde_json::Value::Object(more)) = (object.as_object_mut(), serde_json::json!(more)) {
        keys.extend(more);
    }
    object
}

pub fn rounded(value: f32) -> f64 {
    (f64::from(value) * 1000.0).round() / 1000.0
}
