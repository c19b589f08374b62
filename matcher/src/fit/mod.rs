//! Fits `data/weights.toml` to labelled logs, and cross-validates it by bug. For this project's own
//! use: it is no part of the crate's promised interface.
//!
//! The table says which features each model uses and its threshold; only the weights are fitted.

mod optimise;

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;

use crate::features::{Feature, Features};
use crate::rank::{self, Ranked};
use crate::verdict::Leader;
use crate::weights::{Model, Weights};
use crate::{Candidate, Judgement, Profile, Verdict, cluster, same, verdict};
use optimise::{Labelled, List};

const FOLDS: u64 = 5;
const RANK_SHRINKAGE: f32 = 0.3;
const VERDICT_SHRINKAGE: f32 = 0.2;
/// Each log is also tried with its right issues hidden, as a bug that nobody has reported.
const WEIGHT_OF_HIDDEN: f32 = 0.5;
/// And with its first candidate, right or wrong, alone in the store.
const WEIGHT_OF_ALONE: f32 = 0.2;

/// A labelled log and its candidates.
pub struct Case<I> {
    /// `clusters` logs teach `same`; all others teach ranking and verdicts.
    pub set: String,
    pub bug: String,
    pub is_reported: bool,
    pub profile: Profile,
    /// Each with whether its family has a right issue.
    pub candidates: Vec<(Candidate<I>, bool)>,
}

impl<I: Ord> Case<I> {
    fn fold(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.bug.as_bytes()) % FOLDS
    }

    fn ranked(&self, model: &Model, hides_right: bool) -> Vec<Ranked<'_, I>> {
        let shown = self.candidates.iter().enumerate().filter(|(_, (_, is_right))| !(hides_right && *is_right));
        rank::rank(shown.map(|(index, (candidate, _))| (index, candidate)), model)
    }

    fn is_right(&self, ranked: &Ranked<'_, I>) -> bool {
        self.candidates[ranked.index].1
    }
}

/// Returns `table` with fitted weights, and a report of cross-validated figures.
pub fn fit<I: Ord + Sync>(cases: &[Case<I>], table: &str) -> Result<(String, String), String> {
    let shape: Weights = toml::from_str(table).map_err(|error| error.to_string())?;
    let without = |fold| cases.iter().filter(|case| case.fold() != fold).collect::<Vec<_>>();
    let trained: Vec<Weights> = (0..=FOLDS).into_par_iter().map(|fold| train(&shape, &without(fold))).collect();
    let report = matching_report(cases, &trained) + &cluster_report(cases, &trained);
    Ok((with_weights(table, &trained[FOLDS as usize]), report))
}

fn train<I: Ord + Sync>(shape: &Weights, cases: &[&Case<I>]) -> Weights {
    let (grouped, matched): (Vec<&Case<I>>, Vec<_>) = cases.iter().partition(|case| case.set == "clusters");
    // Logs that people posted are few, and are what real use looks like.
    let weight = |case: &Case<I>| if case.set == "reproduced" { 1.0 } else { 3.0 };
    let mut lists: Vec<List> = matched
        .iter()
        .map(|case| List {
            candidates: case
                .candidates
                .iter()
                .map(|(candidate, is_right)| {
                    (candidate.sightings.iter().map(|sighting| sighting.features).collect(), *is_right)
                })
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
    let reproduced = matched.iter().filter(|case| case.set == "reproduced");
    lists.extend(reproduced.map(|case| {
        List {
            candidates: case
                .candidates
                .iter()
                .map(|(candidate, is_right)| {
                    (
                        candidate.sightings.iter().map(|sighting| without_options(&sighting.features)).collect(),
                        *is_right,
                    )
                })
                .collect(),
            weight: 1.0,
        }
    }));
    let mut weights = Weights { rank: optimise::ranking(&shape.rank, &lists, RANK_SHRINKAGE), ..shape.clone() };

    let (mut scored, mut firsts) = (Vec::new(), Vec::new());
    for case in &matched {
        let (whole, hidden) = (case.ranked(&weights.rank, false), case.ranked(&weights.rank, true));
        let hiding = if !case.is_reported { 0.0 } else { WEIGHT_OF_HIDDEN };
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
            firsts.extend(
                Leader::of(&case.profile, ranked).filter(Leader::may_be_known).map(|leader| labelled(leader.features)),
            );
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
            is_right: grouped[a].bug == grouped[b].bug,
            weight: 1.0,
        })
        .collect();
    weights.same = optimise::logistic(&shape.same, &pairs, VERDICT_SHRINKAGE);
    weights
}

/// Each case is judged by the weights that never saw its bug.
fn matching_report<I: Ord + Sync>(cases: &[Case<I>], trained: &[Weights]) -> String {
    let mut shares: BTreeMap<String, (u32, u32)> = BTreeMap::new();
    let mut count = |name: String, holds: bool| {
        let share = shares.entry(name).or_default();
        *share = (share.0 + u32::from(holds), share.1 + 1);
    };
    for case in cases.iter().filter(|case| case.set != "clusters") {
        let weights = &trained[case.fold() as usize];
        let ranked = case.ranked(&weights.rank, false);
        let hit = |depth| ranked.iter().take(depth).any(|ranked| case.is_right(ranked));
        let verdict = verdict::decide(&case.profile, &ranked, weights).verdict;
        let is_known = verdict == Verdict::Known;
        if is_known {
            count("known_precision".to_owned(), hit(1));
        }
        if !case.is_reported {
            count("unseen_called_known".to_owned(), is_known);
            count("unseen_called_new".to_owned(), verdict == Verdict::New);
            continue;
        }
        count(format!("{}_top1", case.set), hit(1));
        count(format!("{}_top5", case.set), hit(5));
        count("retrieved".to_owned(), hit(Judgement::DECIDING));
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
fn cluster_report<I: Ord + Sync>(cases: &[Case<I>], trained: &[Weights]) -> String {
    let cases: Vec<&Case<I>> = cases.iter().filter(|case| case.set == "clusters").collect();
    let profiles: Vec<Profile> = cases.iter().map(|case| case.profile.clone()).collect();
    let (mut precision, mut recall) = (0.0, 0.0);
    for fold in 0..FOLDS {
        for group in cluster::group(&profiles, &trained[fold as usize].same) {
            for case in group.members.iter().map(|&member| cases[member]).filter(|case| case.fold() == fold) {
                let alike = group.members.iter().filter(|&&other| cases[other].bug == case.bug).count() as f64;
                precision += alike / group.members.len() as f64 / cases.len() as f64;
                recall +=
                    alike / cases.iter().filter(|other| other.bug == case.bug).count() as f64 / cases.len() as f64;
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
        _ = match model
            .fitted
            .iter()
            .find(|feature| line.split('=').next().map(|name| name.trim().trim_matches('"')) == Some(feature.name()))
        {
            Some(&feature) => writeln!(text, "{:30} = {:6.2}", format!("{:?}", feature.name()), model.weights[feature]),
            None => writeln!(text, "{line}"),
        };
        text
    })
}
