//! What the user should know about the data behind an answer: how much was searched, and how old it is.

use std::fmt;

use kb_crash::{Crash, ForeignSign, Site};
use kb_importers::IssueSearch;
use kb_index::Coverage;
use kb_matcher::Verdict;

use super::prose::count;
use crate::caveats::Caveat;
use crate::logs::Log;
use crate::lookup::Assessment;

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StarterAlone { issues } => write!(
                f,
                "{}\n  `kb match --online` searches all of it, with no token; `kb import github llvm/llvm-project` fetches it",
                starter_alone(*issues)
            ),
            Self::Empty => write!(f, "the store is empty, and KB_STARTER=off leaves the starter set out"),
            Self::Importing { issues } => {
                write!(f, "an import is running; {} can be searched so far", count(*issues, "issue"))
            }
            Self::Unfinished { source } if source.is_syncable() => {
                write!(f, "the import of {} has not finished; if it is not running, `kb sync` resumes it", source.name)
            }
            Self::Unfinished { source } => {
                write!(f, "the snapshot was made before the import of {} had finished", source.name)
            }
            Self::Stale { source, weeks, can_sync } => {
                let remedy = if *can_sync { "run `kb sync`" } else { "import newer files" };
                write!(
                    f,
                    "the data from {source} is {weeks} weeks old; {remedy}, or let `kb match --online` fill the gap"
                )
            }
        }
    }
}

fn starter_alone(issues: u64) -> String {
    format!("kb has only its built-in starter set of {}, a small part of LLVM's tracker", count(issues, "issue"))
}

/// What the store lacks, and how to get it.
fn what_is_missing(assessment: &Assessment) -> Option<String> {
    let (compiler, import) = (&assessment.compiler.info().name, &assessment.compiler.info().import_command);
    match assessment.answer.coverage {
        Coverage::Nothing => Some(format!("kb has none of {compiler}'s issues; `{import}` fetches them")),
        Coverage::Starter => assessment.starter_issues.map(starter_alone),
        Coverage::Part if assessment.answer.verdict == Verdict::Unsure => Some(format!(
            "only part of {compiler}'s tracker was searched; `new` takes all of it, as from `{import}` with no filter"
        )),
        Coverage::Part | Coverage::Whole => None,
    }
}

/// What to say ahead of an answer that has seen less than the user may think.
pub fn warning(assessment: &Assessment) -> Option<String> {
    let Some(lookup) = &assessment.online else { return what_is_missing(assessment) };
    let withheld = lookup
        .withheld_for
        .as_ref()
        .map(|sign| format!("{}, so only names that are known to be upstream's may be sent", foreign(sign)));
    let trouble = match (&lookup.trouble, lookup.fetched.is_empty()) {
        (Some(trouble), false) => Some(format!("the online search is incomplete: {trouble}")),
        (Some(trouble), true) => Some(format!("this is the offline answer, because {trouble}")),
        (None, true) if assessment.answer.verdict == Verdict::Unsure => {
            Some("no search had any hit, which may be how GitHub splits words; try one by hand".to_owned())
        }
        (None, _) => None,
    };
    let missing = what_is_missing(assessment).filter(|_| lookup.trouble.is_some() && lookup.fetched.is_empty());
    let lines: Vec<String> = [trouble, withheld, missing].into_iter().flatten().collect();
    (!lines.is_empty()).then(|| lines.join("\n  "))
}

fn foreign(sign: &ForeignSign) -> String {
    match sign {
        ForeignSign::Plugin => "the compiler had loaded a plugin".to_owned(),
        ForeignSign::NoProgram => "the log does not say which program crashed".to_owned(),
        ForeignSign::Tracker => "the log asks for reports somewhere else than upstream".to_owned(),
        ForeignSign::Vendor => "the compiler's version line is not a stock build's".to_owned(),
        ForeignSign::Name(name) => format!("{name} may not be upstream's"),
    }
}

/// A line for each search that was made online.
pub fn searches(assessment: &Assessment) -> Vec<String> {
    let Some(lookup) = &assessment.online else { return Vec::new() };
    let line = |(terms, total): &(String, Option<u64>)| {
        format!("{terms}: {}", total.map_or_else(|| "no answer".to_owned(), |total| count(total, "issue")))
    };
    lookup.searches.iter().map(line).collect()
}

/// The tracker's own search for the crash, beside an answer that has not seen all of it.
pub fn search_link(crash: &Crash, assessment: &Assessment) -> Option<String> {
    let compiler = crash.host().info();
    let repository = assessment.online.as_ref().map_or(&compiler.tracker, |lookup| &lookup.repository);
    if !assessment.is_partial() {
        None
    } else if compiler.site == Site::Bugzilla && *repository == compiler.tracker {
        let search = format!("ALL {}", kb_index::public_words(crash).functions.first()?);
        Some(
            url::Url::parse_with_params(&format!("https://{repository}/buglist.cgi"), [("quicksearch", search)])
                .ok()?
                .into(),
        )
    } else {
        IssueSearch::link(crash, repository)
    }
}

/// The command that gives a whole answer, unless it was just tried. `command` is `match` or `report`.
fn online_command(command: &str, log: &Log, assessment: &Assessment) -> Option<String> {
    let log = shlex::try_quote(&log.name).ok().filter(|_| log.is_file);
    (assessment.is_partial() && assessment.online.is_none() && assessment.compiler.info().site == Site::Github)
        .then(|| format!("kb {command} --online {}", log.as_deref().unwrap_or("LOG")))
}

/// The labelled lines that end an answer: what was searched online, and how to search the rest.
pub fn lines(command: &str, log: &Log, crash: &Crash, assessment: &Assessment) -> Vec<(&'static str, String)> {
    let searched = searches(assessment).into_iter().map(|search| ("searched", search));
    let has_words = search_link(crash, assessment).is_some();
    let next = online_command(command, log, assessment).filter(|_| has_words).map(|command| ("next", command));
    searched.chain(next).chain(search_link(crash, assessment).map(|link| ("search", link))).collect()
}
