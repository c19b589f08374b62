//! Answers with what GitHub's issue search finds, beside the store and the starter set.

use std::sync::Arc;

use anyhow::Result;
use kb_crash::{Crash, Site};
use kb_importers::{Hits, IssueSearch, Preference};
use kb_index::{Answer, Fetched, Filter, IssueId, KnowledgeBase};

use crate::lookup::{Assessment, Lookup};

/// Each costs one of the 60 requests that an hour has without a token.
const MAX_ISSUES_WITH_COMMENTS: usize = 3;

pub struct Online<'a> {
    search: IssueSearch<'a>,
    /// The crashes that were looked up. Another log of one of them costs no request.
    earlier: Vec<(Crash, Arc<Lookup>)>,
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
        let is_same = |(earlier, _): &&(Crash, Arc<Lookup>)| {
            let [theirs, ours] = [earlier, crash].map(kb_index::public_words);
            earlier.host() == crash.host()
                && (theirs == ours
                    || (theirs.withheld_for == ours.withheld_for
                        && kb_matcher::compare(earlier, crash).sameness.is_same()))
        };
        let lookup = match self.earlier.iter().find(is_same) {
            Some((_, lookup)) => lookup.clone(),
            None => {
                let lookup = Arc::new(self.look_up(knowledge, crash, filter)?);
                self.earlier.extend((!lookup.searches.is_empty()).then(|| (crash.clone(), lookup.clone())));
                lookup
            }
        };
        Ok(Assessment::online(knowledge, lookup, crash, filter, limit)?)
    }

    fn look_up(&mut self, knowledge: &KnowledgeBase, crash: &Crash, filter: &Filter) -> Result<Lookup> {
        let compiler = crash.host().info();
        let repository = filter.repository.as_ref().unwrap_or(&compiler.tracker).clone();
        if filter.repository.is_none() && compiler.site == Site::Bugzilla {
            let trouble = Some(format!("{}'s tracker is a Bugzilla, and --online searches only GitHub", compiler.name));
            return Ok(Lookup { repository, trouble, ..Lookup::default() });
        }
        let is_stored = knowledge.sources().iter().any(|source| source.covers(&repository));
        let preference = if is_stored { Preference::Latest } else { Preference::BestMatch };
        let Hits { searches, mut reports, found_by_comments, mut trouble, withheld_for } =
            self.search.find(crash, &repository, preference)?;
        let mut fetched = Fetched::default();
        knowledge.add_fetched(&mut fetched, reports.clone())?;

        let first_answer = knowledge.answer_with(&fetched, crash, filter, MAX_ISSUES_WITH_COMMENTS)?;
        reports.retain(|report| report.comments.is_none());
        let wanted = worth_their_comments(&first_answer, &found_by_comments);
        let wanted =
            wanted.filter_map(|id| Some(reports.swap_remove(reports.iter().position(|report| report.id == *id)?)));
        let mut with_comments: Vec<_> = wanted.take(MAX_ISSUES_WITH_COMMENTS).collect();
        for report in &mut with_comments {
            match self.search.comments(&report.id, &repository) {
                Ok(comments) => report.comments = Some(comments),
                Err(cause) => {
                    trouble = trouble.or(Some(format!("the comments of {} were not read: {cause}", report.id)))
                }
            }
        }
        knowledge.add_fetched(&mut fetched, with_comments)?;
        Ok(Lookup { repository, searches, trouble, withheld_for, is_filtered: filter.state.is_some(), fetched })
    }
}

/// The best match's comments may say that it is a duplicate or was backported. Another issue's may hold the log.
fn worth_their_comments<'a>(answer: &'a Answer, found_by_comments: &'a [IssueId]) -> impl Iterator<Item = &'a IssueId> {
    let mut likely = answer.close_matches().map(|found| &found.seen_in);
    let mut hidden = found_by_comments.iter();
    let firsts = [likely.next(), hidden.next(), likely.next()];
    firsts.into_iter().flatten().chain(hidden).chain(likely)
}
