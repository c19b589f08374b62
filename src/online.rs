//! Answers with what GitHub's issue search finds, beside the store and the starter set.

use anyhow::Result;
use kb_crash::{Compiler, Crash, ForeignSign};
use kb_importers::{Hits, IssueSearch, Preference};
use kb_index::{Answer, Filter, IssueId, KnowledgeBase};

use crate::lookup::Assessment;

/// Each costs one of the 60 requests that an hour has without a token.
const MOST_ISSUES_WITH_COMMENTS: usize = 3;
pub const LLVM_TRACKER: &str = "llvm/llvm-project";
pub const RUST_TRACKER: &str = "rust-lang/rust";
pub const GCC_TRACKER: &str = "gcc.gnu.org/bugzilla";

pub struct Online<'a> {
    search: IssueSearch<'a>,
    /// The crashes that were looked up. Another log of one of them costs no request.
    earlier: Vec<(Crash, Hits)>,
}

/// What was asked online for one crash.
pub struct Lookup {
    pub repository: String,
    /// The terms of each search, and how many issues it found.
    pub searches: Vec<(String, Option<u64>)>,
    /// Why issues may be missing.
    pub trouble: Option<String>,
    /// Why some of the crash's words were not searched for.
    pub withheld_for: Option<ForeignSign>,
    /// Only issues in one state were wanted.
    is_filtered: bool,
    /// What the answer came from, if any issue was found.
    pub joined: Option<KnowledgeBase>,
}

/// The repository on GitHub in which a crash's bug would be filed upstream. GCC has none.
pub fn home_of(crash: &Crash) -> Option<&'static str> {
    match (crash.compiler, crash.tool.as_deref()) {
        (Compiler::Gcc, _) => None,
        (_, Some("rustc")) => Some(RUST_TRACKER),
        _ => Some(LLVM_TRACKER),
    }
}

impl Lookup {
    /// Whether finding nothing close shows that there is nothing. No hit at all may only be how GitHub splits words.
    pub fn is_conclusive(&self) -> bool {
        self.trouble.is_none() && self.withheld_for.is_none() && self.joined.is_some() && !self.is_filtered
    }
}

impl<'a> Online<'a> {
    pub fn new(search: IssueSearch<'a>) -> Self {
        Self { search, earlier: Vec::new() }
    }

    pub fn assess(
        &mut self,
        knowledge: &KnowledgeBase,
        crash: &Crash,
        filter: &Filter,
        limit: usize,
    ) -> Result<Assessment> {
        let is_filtered = filter.state.is_some();
        let Some(repository) = filter.repository.as_deref().or(home_of(crash)) else {
            let trouble = Some("GCC's tracker is a Bugzilla, and --online searches only GitHub".to_owned());
            let lookup = Lookup {
                repository: GCC_TRACKER.to_owned(),
                searches: Vec::new(),
                trouble,
                withheld_for: None,
                is_filtered,
                joined: None,
            };
            return Ok(Assessment::offline(knowledge, crash, filter, limit)?.with_lookup(lookup));
        };
        let is_same = |(earlier, _): &&(Crash, Hits)| {
            let [theirs, ours] = [earlier, crash].map(kb_index::public_words);
            home_of(earlier) == home_of(crash)
                && (theirs == ours
                    || (theirs.withheld_for == ours.withheld_for && kb_index::compare(earlier, crash).is_same))
        };
        let hits = match self.earlier.iter().find(is_same) {
            Some((_, hits)) => hits.clone(),
            None => {
                let hits = self.look_up(knowledge, crash, filter, repository)?;
                self.earlier.extend((!hits.searches.is_empty()).then(|| (crash.clone(), hits.clone())));
                hits
            }
        };
        let Hits { searches, reports, trouble, withheld_for, .. } = hits;
        let joined = (!reports.is_empty()).then(|| knowledge.joined_with(reports, crash, filter, limit)).transpose()?;
        let mut assessment = Assessment::offline(joined.as_ref().unwrap_or(knowledge), crash, filter, limit)?;
        assessment.answer.coverage = knowledge.coverage(crash.compiler, filter)?;
        Ok(assessment.with_lookup(Lookup {
            repository: repository.to_owned(),
            searches,
            trouble,
            withheld_for,
            is_filtered,
            joined,
        }))
    }

    fn look_up(&mut self, knowledge: &KnowledgeBase, crash: &Crash, filter: &Filter, repository: &str) -> Result<Hits> {
        let is_stored = knowledge.sources().iter().any(|source| source.covers(repository));
        let preference = if is_stored { Preference::Latest } else { Preference::BestMatch };
        let mut hits = self.search.find(crash, repository, preference)?;
        if hits.reports.is_empty() {
            return Ok(hits);
        }
        let limit = MOST_ISSUES_WITH_COMMENTS;
        let first_answer =
            knowledge.joined_with(hits.reports.clone(), crash, filter, limit)?.answer(crash, filter, limit)?;
        let mut fetched = 0;
        for id in worth_their_comments(&first_answer, &hits) {
            let Some(report) = hits.reports.iter_mut().find(|report| report.id == id && report.comments.is_none())
            else {
                continue;
            };
            match self.search.comments(&id, repository) {
                Ok(comments) => report.comments = Some(comments),
                Err(trouble) => {
                    _ = hits.trouble.get_or_insert(format!("the comments of {id} were not read: {trouble}"))
                }
            }
            fetched += 1;
            if fetched == MOST_ISSUES_WITH_COMMENTS {
                break;
            }
        }
        Ok(hits)
    }
}

/// The best match's comments may say that it is a duplicate or was backported. Another issue's may hold the log.
fn worth_their_comments(answer: &Answer, hits: &Hits) -> Vec<IssueId> {
    let mut likely = answer.worth_reading().iter().map(|found| &found.seen_in);
    let mut hidden = hits.found_by_comments.iter();
    let firsts = [likely.next(), hidden.next(), likely.next()];
    firsts.into_iter().flatten().chain(hidden).chain(likely).cloned().collect()
}
