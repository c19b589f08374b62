//! What the user should know about the data behind an answer: how much was searched, and how old it is.

use std::fmt;

use kb_crash::{Compiler, Crash};
use kb_importers::IssueSearch;
use kb_index::{KnowledgeBase, Source};

use super::prose::{count, days_since};
use crate::lookup::{Assessment, Coverage};
use crate::online;

const STALE_AFTER_DAYS: i64 = 14;

/// Something that is lacking in a store.
pub enum Caveat {
    StarterAlone { issues: u64 },
    Empty,
    Importing { issues: u64 },
    Unfinished { source: Source },
    Stale { source: String, weeks: i64, can_sync: bool },
}

pub fn caveats(knowledge: &KnowledgeBase) -> Result<Vec<Caveat>, kb_index::Error> {
    let mut caveats = Vec::new();
    let has_other_tracker = knowledge.has_tracker_of(Compiler::Gcc)? || knowledge.has_tracker_of(Compiler::Rustc)?;
    if let (Coverage::Starter(issues), false) = (Coverage::stored(knowledge, Compiler::Llvm)?, has_other_tracker) {
        caveats.push(Caveat::StarterAlone { issues });
    }
    caveats.extend((knowledge.issue_count() == 0).then_some(Caveat::Empty));
    caveats.extend(knowledge.is_behind().then(|| Caveat::Importing { issues: knowledge.issue_count() }));
    let sources = knowledge.sources()?;
    let can_sync = sources.iter().any(kb_importers::is_syncable);
    for source in kb_importers::dating_the_store(sources) {
        match source.synced_at.map(days_since) {
            None => caveats.push(Caveat::Unfinished { source }),
            Some(days @ STALE_AFTER_DAYS..) => {
                caveats.push(Caveat::Stale { source: source.name, weeks: days / 7, can_sync })
            }
            Some(_) => {}
        }
    }
    Ok(caveats)
}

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
            Self::Unfinished { source } if kb_importers::is_syncable(source) => {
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

fn no_tracker(compiler: Compiler) -> String {
    let import = match compiler {
        Compiler::Gcc => "kb import mail https://gcc.gnu.org/pipermail/gcc-bugs/ --since 2024",
        _ => "kb import github rust-lang/rust --label I-ICE",
    };
    format!("kb has none of {}'s issues; `{import}` fetches them", compiler.name())
}

/// What to say ahead of an answer that has seen less than the user may think.
pub fn warning(assessment: &Assessment) -> Option<String> {
    let failed =
        assessment.online.as_ref().and_then(|lookup| Some((lookup.trouble.as_ref()?, lookup.joined.is_some())));
    match (failed, assessment.coverage()) {
        (Some((trouble, true)), _) => Some(format!("the online search is incomplete: {trouble}")),
        (Some((trouble, false)), Coverage::Starter(issues)) => {
            Some(format!("this is the offline answer, because {trouble}\n  {}", starter_alone(issues)))
        }
        (Some((trouble, false)), Coverage::Nothing(compiler)) => {
            Some(format!("this is the offline answer, because {trouble}\n  {}", no_tracker(compiler)))
        }
        (Some((trouble, false)), _) => Some(format!("this is the offline answer, because {trouble}")),
        (None, Coverage::Starter(issues)) => Some(starter_alone(issues)),
        (None, Coverage::Nothing(compiler)) => Some(no_tracker(compiler)),
        (None, _) => None,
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
    let asked = assessment.online.as_ref().map(|lookup| lookup.repository.as_str());
    match asked.or(online::home_of(crash)).unwrap_or(online::GCC_TRACKER) {
        _ if !assessment.is_partial() => None,
        online::GCC_TRACKER => {
            let search = format!("ALL {}", crash.public_words().functions.first()?);
            let page = format!("https://{}/buglist.cgi", online::GCC_TRACKER);
            Some(url::Url::parse_with_params(&page, [("quicksearch", search)]).ok()?.into())
        }
        repository => IssueSearch::link(crash, repository),
    }
}

/// The command that gives a whole answer, unless it was just tried. `command` is `match` or `report`.
pub fn online_command(command: &str, log: &str, assessment: &Assessment) -> Option<String> {
    let log = shlex::try_quote(log).ok().filter(|_| std::path::Path::new(log).is_file());
    (assessment.is_partial() && assessment.online.is_none() && assessment.stored != Coverage::Nothing(Compiler::Gcc))
        .then(|| format!("kb {command} --online {}", log.as_deref().unwrap_or("LOG")))
}

/// The labelled lines that end an answer: what was searched online, and how to search the rest.
pub fn lines(command: &str, log: &str, crash: &Crash, assessment: &Assessment) -> Vec<(&'static str, String)> {
    let searched = searches(assessment).into_iter().map(|search| ("searched", search));
    let next = online_command(command, log, assessment).map(|command| ("next", command));
    searched.chain(next).chain(search_link(crash, assessment).map(|link| ("search", link))).collect()
}
