//! Fits `data/weights.txt` to labelled logs, and cross-validates it by bug.
//!
//! The table says which features each model uses and its threshold; only the weights are fitted.

mod optimise;

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;
use serde::Deserialize;

use super::answer::CANDIDATES;
use super::features::{Feature, Features};
use super::rank::{self, Candidate, Ranked};
use super::rarity::Weighed;
use super::weights::{Model, Weights};
use super::{Filter, Verdict, cluster, same, verdict};
use crate::index::Profile;
use crate::{Error, KnowledgeBase};
use optimise::{Labelled, List};

const FOLDS: u64 = 5;
const RANK_SHRINKAGE: f32 = 0.3;
const VERDICT_SHRINKAGE: f32 = 0.2;
/// Each log is also tried with its right issues hidden, as a bug that nobody has reported.
const WEIGHT_OF_HIDDEN: f32 = 0.5;
/// And with its first candidate, right or wrong, alone in the store.
const WEIGHT_OF_ALONE: f32 = 0.2;

/// A labelled log.
#[derive(Deserialize)]
pub struct Query {
    /// `clusters` logs teach `same`; all others teach ranking and verdicts.
    set: String,
    bug: String,
    /// The numbers of the issues that count as right.
    right: Vec<u64>,
    log: String,
}

struct Case<'a> {
    query: &'a Query,
    fold: u64,
    profile: Profile,
    /// Each with whether it, or an issue folded together with it, is right.
    candidates: Vec<(Candidate, bool)>,
}

impl Case<'_> {
    fn ranked(&self, model: &Model, hides_right: bool) -> Vec<Ranked<'_>> {
        rank::rank(
            self.candidates.iter().filter(|(_, is_right)| !(hides_right && *is_right)).map(|(candidate, _)| candidate),
            model,
        )
    }

    fn is_right(&self, ranked: &Ranked<'_>) -> bool {
        self.candidates.iter().any(|(candidate, is_right)| *is_right && std::ptr::eq(candidate, ranked.candidate))
    }
}

/// Returns `table` with fitted weights, and a report of cross-validated figures.
pub fn fit(knowledge: &KnowledgeBase, queries: &[Query], table: &str) -> Result<(String, String), Error> {
    let shape = Weights::parse(table);
    let cases = queries
        .par_iter()
        .map(|query| knowledge.reading(|snapshot| case(snapshot, query)))
        .collect::<Result<Vec<_>, _>>()?;
    let trained: Vec<Weights> = (0..=FOLDS)
        .into_par_iter()
        .map(|fold| train(&shape, &cases.iter().filter(|case| case.fold != fold).collect::<Vec<_>>()))
        .collect();
    let report = matching_report(&cases, &trained) + &cluster_report(&cases, &trained);
    Ok((with_weights(table, &trained[FOLDS as usize]), report))
}

fn case<'a>(snapshot: &crate::index::Snapshot, query: &'a Query) -> Result<Case<'a>, Error> {
    let crash = kb_crash::read(&query.log).crashes.into_iter().next().unwrap_or_default();
    let (profile, _) = Profile::of(&crash);
    let mut candidates = Vec::new();
    if query.set != "clusters" {
        for candidate in rank::candidates(
            snapshot,
            &Weighed::by_store(&profile, snapshot)?,
            Some(&crash),
            &Filter::default(),
            CANDIDATES,
        )? {
            let family = snapshot.duplicates(candidate.head())?;
            let is_right = family
                .iter()
                .chain([&candidate.head().summary])
                .filter_map(|issue| issue.id.number())
                .any(|number| query.right.contains(&number));
            candidates.push((candidate, is_right));
        }
    }
    Ok(Case { query, fold: xxhash_rust::xxh3::xxh3_64(query.bug.as_bytes()) % FOLDS, profile, candidates })
}

fn train(shape: &Weights, cases: &[&Case<'_>]) -> Weights {
    let (grouped, matched): (Vec<&Case<'_>>, Vec<_>) = cases.iter().partition(|case| case.query.set == "clusters");
    // Logs that people posted are few, and are what real use looks like.
    let weight = |case: &Case<'_>| if case.query.set == "reproduced" { 1.0 } else { 3.0 };
    let mut lists: Vec<List> = matched
        .iter()
        .map(|case| List {
            candidates: case
                .candidates
                .iter()
                .map(|(candidate, is_right)| (candidate.features.clone(), *is_right))
                .collect(),
            weight: weight(case),
        })
        .collect();
    // A reproduced log reuses its issue's own options, which a second victim's would not.
    // So each is also taught without them.
    let without_options = |features: &Features| {
        let mut features = *features;
        (features[Feature::Options], features[Feature::OptionWords]) = (0.0, 0.0);
        features
    };
    let reproduced = matched.iter().filter(|case| case.query.set == "reproduced");
    lists.extend(reproduced.map(|case| {
        List {
            candidates: case
                .candidates
                .iter()
                .map(|(candidate, is_right)| (candidate.features.iter().map(without_options).collect(), *is_right))
                .collect(),
            weight: 1.0,
        }
    }));
    let mut weights = Weights { rank: optimise::ranking(&shape.rank, &lists, RANK_SHRINKAGE), ..shape.clone() };

    let (mut scored, mut firsts) = (Vec::new(), Vec::new());
    for case in &matched {
        let (whole, hidden) = (case.ranked(&weights.rank, false), case.ranked(&weights.rank, true));
        let hiding = if case.query.right.is_empty() { 0.0 } else { WEIGHT_OF_HIDDEN };
        for (ranked, share) in [
            (&whole[..], 1.0),
            (&hidden, hiding),
            (&whole[..whole.len().min(1)], WEIGHT_OF_ALONE),
            (&hidden[..hidden.len().min(1)], WEIGHT_OF_ALONE),
        ] {
            let Some(first) = ranked.first() else { continue };
            let labelled =
                |features| Labelled { features, is_right: case.is_right(first), weight: weight(case) * share };
            scored.push(labelled(first.features));
            let decision = verdict::decide(&case.profile, ranked, &weights);
            firsts.extend(decision.is_eligible.then(|| labelled(decision.features)));
        }
    }
    weights.score = optimise::logistic(&shape.score, &scored, VERDICT_SHRINKAGE);
    weights.known = optimise::logistic(&shape.known, &firsts, VERDICT_SHRINKAGE);

    let profiles: Vec<&Profile> = grouped.iter().map(|case| &case.profile).collect();
    let open_pairs =
        cluster::neighbours(&profiles).into_iter().filter(|&(a, b)| same::settled(profiles[a], profiles[b]).is_none());
    let pairs: Vec<Labelled> = open_pairs
        .map(|(a, b)| Labelled {
            features: same::features(profiles[a], profiles[b]),
            is_right: grouped[a].query.bug == grouped[b].query.bug,
            weight: 1.0,
        })
        .collect();
    weights.same = optimise::logistic(&shape.same, &pairs, VERDICT_SHRINKAGE);
    weights
}

/// Each case is judged by the weights that never saw its bug.
fn matching_report(cases: &[Case<'_>], trained: &[Weights]) -> String {
    let mut shares: BTreeMap<String, (u32, u32)> = BTreeMap::new();
    let mut count = |name: String, holds: bool| {
        let share = shares.entry(name).or_default();
        *share = (share.0 + u32::from(holds), share.1 + 1);
    };
    for case in cases.iter().filter(|case| case.query.set != "clusters") {
        let weights = &trained[case.fold as usize];
        let ranked = case.ranked(&weights.rank, false);
        let hit = |depth| ranked.iter().take(depth).any(|ranked| case.is_right(ranked));
        let verdict = verdict::decide(&case.profile, &ranked, weights).verdict;
        let is_known = verdict == Verdict::Known;
        if is_known {
            count("known_precision".to_owned(), hit(1));
        }
        if case.query.right.is_empty() {
            count("unseen_called_known".to_owned(), is_known);
            count("unseen_called_new".to_owned(), verdict == Verdict::New);
            continue;
        }
        count(format!("{}_top1", case.query.set), hit(1));
        count(format!("{}_top5", case.query.set), hit(5));
        count("retrieved".to_owned(), hit(CANDIDATES));
        count("known_recall".to_owned(), is_known && hit(1));
        let mut nearest_wrong = case.ranked(&weights.rank, true);
        nearest_wrong.truncate(1);
        count(
            "known_with_only_nearest_wrong_issue".to_owned(),
            verdict::decide(&case.profile, &nearest_wrong, weights).verdict == Verdict::Known,
        );
        count("right_but_called_new".to_owned(), verdict == Verdict::New && hit(1));
        count(
            "known_with_right_issues_hidden".to_owned(),
            verdict::decide(&case.profile, &case.ranked(&weights.rank, true), weights).verdict == Verdict::Known,
        );
    }
    shares.iter().fold(String::new(), |report, (name, (holds, all))| {
        report + &format!("{name:36} {:.3}  ({holds} of {all})\n", f64::from(*holds) / f64::from(*all))
    })
}

/// B-cubed figures. All logs are grouped once for each fold, and that fold's logs are scored.
fn cluster_report(cases: &[Case<'_>], trained: &[Weights]) -> String {
    let cases: Vec<&Case<'_>> = cases.iter().filter(|case| case.query.set == "clusters").collect();
    let profiles: Vec<Profile> = cases.iter().map(|case| case.profile.clone()).collect();
    let (mut precision, mut recall) = (0.0, 0.0);
    for fold in 0..FOLDS {
        for group in cluster::group(&profiles, &trained[fold as usize].same) {
            for case in group.members.iter().map(|&member| cases[member]).filter(|case| case.fold == fold) {
                let alike =
                    group.members.iter().filter(|&&other| cases[other].query.bug == case.query.bug).count() as f64;
                precision += alike / group.members.len() as f64 / cases.len() as f64;
                recall += alike
                    / cases.iter().filter(|other| other.query.bug == case.query.bug).count() as f64
                    / cases.len() as f64;
            }
        }
    }
    format!(
        "cluster precision {precision:.3}, recall {recall:.3}, f1 {:.3}\n",
        2.0 * precision * recall / (precision + recall)
    )
}

fn with_weights(table: &str, weights: &Weights) -> String {
    let mut model = &weights.rank;
    table.lines().fold(String::new(), |mut text, line| {
        model = match line {
            "[score]" => &weights.score,
            "[known]" => &weights.known,
            "[same]" => &weights.same,
            "[rank]" => &weights.rank,
            _ => model,
        };
        _ = match model.fitted.iter().find(|feature| line.split('=').next().map(str::trim) == Some(feature.name())) {
            Some(&feature) => writeln!(text, "{:28} = {:6.2}", feature.name(), model.weights[feature]),
            None => writeln!(text, "{line}"),
        };
        text
    })
}
