//! Finds the issues that may be one crash's through GitHub's search, with no import and no token.
//!
//! The search only proposes. Its hits are read and ranked like any stored issue.

mod rest;
mod searches;

use std::collections::BTreeMap;

use kb_crash::{Crash, ForeignSign};
use kb_index::{IssueId, Origin, Report};
use serde::Deserialize;
use tokio::runtime::Runtime;
use url::Url;

use crate::error::{Error, Result};
use crate::github::rest_url;
use crate::http::{self, Network};
use crate::issue_json::{Comment, IssueJson};
use crate::progress::Observer;
use rest::{OrTrouble, Resource, Rest};
use searches::{Search, SearchPlan};

const SEARCHES_FOR_A_CRASH: usize = 3;
const PER_PAGE: u64 = 100;
/// With three issues' comments each, these use up the 60 requests of an hour.
const MAX_CRASHES: usize = 20;
/// Ten minutes of searching.
const MAX_CRASHES_WITH_TOKEN: usize = 100;

/// GitHub's issue search. One of these keeps a whole run within the rate limits.
pub struct IssueSearch<'a> {
    rest: Rest<'a>,
    runtime: Runtime,
    /// By the route that was asked.
    pages: BTreeMap<String, HitPage>,
    comments: BTreeMap<IssueId, Vec<String>>,
    crashes: usize,
}

/// Which hits come, if there are more than a page holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    /// Those that GitHub ranks first.
    BestMatch,
    /// Those that changed last, for a caller that has the older ones.
    Latest,
}

/// What the searches for one crash came to.
#[derive(Clone, Debug, Default)]
pub struct Hits {
    /// The terms of each search that was tried, and how many issues it found if GitHub said.
    pub searches: Vec<(String, Option<u64>)>,
    /// The issues. Those that have comments come without them.
    pub reports: Vec<Report>,
    /// Those that were found by something in their comments, by the most telling search first.
    pub found_by_comments: Vec<IssueId>,
    /// Why issues may be missing.
    pub trouble: Option<String>,
    /// Why some of the crash's words were not searched for.
    pub withheld_for: Option<ForeignSign>,
}

#[derive(Clone)]
struct HitPage {
    total: u64,
    is_incomplete: bool,
    reports: Vec<Report>,
}

#[derive(Deserialize)]
struct PageJson {
    total_count: u64,
    #[serde(default)]
    incomplete_results: bool,
    /// Each is read by itself, so that an odd one does not lose the page.
    items: Vec<serde_json::Value>,
}

impl<'a> IssueSearch<'a> {
    /// Finds a token if there is one, and does not touch the network. The default API is github.com's, or `GH_HOST`'s.
    pub fn new(api_url: Option<&str>, network: Network, observer: Observer<'a>) -> Result<Self> {
        let (base, runtime) = (rest_url(api_url)?, http::runtime()?);
        let rest = runtime.block_on(async { Rest::new(base, network, observer) });
        Ok(Self { rest, runtime, pages: BTreeMap::new(), comments: BTreeMap::new(), crashes: 0 })
    }

    /// The page on github.com of the first search for `crash`. `None` if it has nothing to search for.
    pub fn link(crash: &Crash, repository: &str) -> Option<String> {
        let query = format!("is:issue {}", SearchPlan::of(kb_index::public_words(crash)).searches.first()?.terms());
        Some(Url::parse_with_params(&format!("https://github.com/{repository}/issues"), [("q", query)]).ok()?.into())
    }

    /// Makes up to three searches, of the crash's [public words](kb_index::public_words) alone. Fails only if
    /// `repository` is not `owner/name`.
    pub fn find(&mut self, crash: &Crash, repository: &str, preference: Preference) -> Result<Hits> {
        if IssueId::tracker(repository, 1).is_none() || repository.matches('/').count() != 1 {
            return Err(Error::Argument(format!("{repository:?} is not a repository on GitHub\n  give OWNER/REPO")));
        }
        let words = kb_index::public_words(crash);
        let withheld_for = words.withheld_for.clone();
        let SearchPlan { mut searches, mut narrower } = SearchPlan::of(words);
        let mut hits = Hits { trouble: self.reason_not_to_search(&searches), withheld_for, ..Hits::default() };
        if hits.trouble.is_some() {
            return Ok(hits);
        }
        self.crashes += 1;
        while hits.searches.len() < SEARCHES_FOR_A_CRASH && !searches.is_empty() {
            let search = searches.remove(0);
            let page = self.page(&search, repository, preference);
            hits.searches.push((search.terms(), page.as_ref().ok().map(|page| page.total)));
            match page {
                Ok(page) => {
                    searches.splice(..0, narrower.take().filter(|_| page.total > PER_PAGE));
                    hits.add(&search, page);
                }
                Err(trouble) => {
                    hits.trouble = Some(trouble);
                    break;
                }
            }
        }
        Ok(hits)
    }

    /// The first hundred comments of a hit, or why they cannot be had.
    pub fn comments(&mut self, id: &IssueId, repository: &str) -> std::result::Result<Vec<String>, String> {
        if let Some(comments) = self.comments.get(id) {
            return Ok(comments.clone());
        }
        let route =
            format!("/repos/{repository}/issues/{}/comments?per_page={PER_PAGE}", id.number().unwrap_or_default());

        let comments: Vec<Comment> = self.runtime.block_on(self.rest.get(&route, Resource::Core))?;
        let comments = comments.into_iter().filter_map(Comment::into_text).collect();
        Ok(self.comments.entry(id.clone()).or_insert(comments).clone())
    }

    fn reason_not_to_search(&self, searches: &[Search]) -> Option<String> {
        let most = if self.rest.has_token { MAX_CRASHES_WITH_TOKEN } else { MAX_CRASHES };
        if searches.is_empty() {
            return Some("the log has no function or message that is surely upstream's".to_owned());
        }
        let remedy = if self.rest.has_token { "" } else { "; a token in GH_TOKEN raises it" };
        (self.crashes >= most).then(|| format!("this run is past the limit of {most} different crashes online{remedy}"))
    }

    fn page(&mut self, search: &Search, repository: &str, preference: Preference) -> OrTrouble<HitPage> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("q", &format!("repo:{repository} is:issue {}", search.terms()))
            .append_pair("per_page", &PER_PAGE.to_string())
            .extend_pairs((preference == Preference::Latest).then_some(("sort", "updated")))
            .finish();
        let route = format!("/search/issues?{query}");
        if let Some(page) = self.pages.get(&route) {
            return Ok(page.clone());
        }
        let page: PageJson = self.runtime.block_on(self.rest.get(&route, Resource::Search))?;
        let issues = page.items.into_iter().filter_map(|item| IssueJson::deserialize(item).ok());
        let issues = issues.filter(|issue| !issue.is_pull_request()).take(PER_PAGE as usize);
        let reports = issues.filter_map(|issue| {
            let has_no_comments = issue.has_no_comments();
            let mut report = issue.into_report(Origin::Json, Some(repository)).ok()?;
            report.comments = has_no_comments.then(Vec::new);
            Some(report)
        });
        let page =
            HitPage { total: page.total_count, is_incomplete: page.incomplete_results, reports: reports.collect() };
        Ok(self.pages.entry(route).or_insert(page).clone())
    }
}

impl Hits {
    fn add(&mut self, search: &Search, page: HitPage) {
        if page.is_incomplete {
            self.trouble = Some("GitHub's search ran out of time, and its results are incomplete".to_owned());
        }
        for report in page.reports {
            let own_text = [&report.title, &report.body].map(|text| text.as_deref().unwrap_or_default()).join("\n");
            if !search.finds(&own_text) && !self.found_by_comments.contains(&report.id) {
                self.found_by_comments.push(report.id.clone());
            }
            if self.reports.iter().all(|earlier| earlier.id != report.id) {
                self.reports.push(report);
            }
        }
    }
}
