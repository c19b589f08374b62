//! Fits `data/weights.toml` to labelled logs, and cross-validates it by bug. For this project's own
//! use: it is no part of the crate's promised interface.

mod figures;
mod optimise;

use std::fmt::Write;

use kb_crash::Compiler;
use rayon::prelude::*;

use crate::features::{Feature, Features};
use crate::rank;
use crate::verdict::{self, Chanced};
use crate::weights::{Thresholds, Weights};
use crate::{Candidate, Profile, cluster, same};
use figures::{Figures, Told};
use optimise::{Labelled, List};

const FOLDS: u64 = 5;
const RANK_SHRINKAGE: f32 = 0.5;
const CHANCE_SHRINKAGE: f32 = 0.2;
/// Each log is also tried with its right issues hidden, as a bug that nobody has reported.
const HIDDEN_IN_RANK: f32 = 0.5;
/// In the chance, this sets how often kb expects that.
const HIDDEN_IN_CHANCE: f32 = 0.05;

/// The thresholds are the loosest that meet these on the logs that were fitted to.
const LEAST_KNOWN_PRECISION: f32 = 0.965;
const MOST_UNREPORTED_CALLED_KNOWN: f32 = 0.025;
const MOST_FOUND_CALLED_NEW: f32 = 0.025;

/// A labelled log and its candidates in one store.
pub struct Case<I> {
    /// The first store is the one that users start with: whole, and without runs.
    pub store: usize,
    /// `clusters` logs teach `same`; all others teach ranking and verdicts.
    pub set: String,
    pub bug: String,
    /// The store has a right issue.
    pub is_reported: bool,
    pub profile: Profile,
    /// Each with whether its family has a right issue.
    pub candidates: Vec<(Candidate<I>, bool)>,
}

/// Whether a case's right issues are in the store.
#[derive(Clone, Copy, PartialEq)]
enum Right {
    Shown,
    Hidden,
}

impl<I: Ord> Case<I> {
    fn fold(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.bug.as_bytes()) % FOLDS
    }

    /// Logs from real builds, and logs that people posted, are what real use looks like.
    fn weight(&self) -> f32 {
        let of_set = match self.set.as_str() {
            "reproduced" => 0.5,
            "project" | "unseen" => 1.0,
            _ => 2.0,
        };
        if self.store == 0 { of_set } else { 0.3 * of_set }
    }

    fn candidates(&self, right: Right) -> impl Iterator<Item = (usize, &Candidate<I>)> {
        let shown =
            self.candidates.iter().enumerate().filter(move |(_, (_, is_right))| right == Right::Shown || !is_right);
        shown.map(|(index, (candidate, _))| (index, candidate))
    }

    fn chances(&self, weights: &Weights, right: Right) -> Vec<Chanced<'_, I>> {
        verdict::chances(&self.profile, rank::rank(self.candidates(right), &weights.rank), weights)
    }

    fn is_right(&self, chanced: &Chanced<'_, I>) -> bool {
        self.candidates[chanced.ranked.index].1
    }

    /// The ways to ask it, each with its weight.
    fn askings(&self, weight_of_hidden: f32) -> impl Iterator<Item = (Right, f32)> {
        let hidden = self.is_reported.then(|| (Right::Hidden, self.weight() * weight_of_hidden));
        // A small store hides most issues by itself.
        let is_as_if_hidden = !self.is_reported && self.set != "unseen";
        std::iter::once((Right::Shown, self.weight() * if is_as_if_hidden { weight_of_hidden } else { 1.0 }))
            .chain(hidden)
    }
}

/// Returns `table` with fitted numbers, and a report of cross-validated figures. Logs that are mostly of another
/// compiler than LLVM fit only the weights that LLVM does not use.
pub fn fit<I: Ord + Sync>(cases: &[Case<I>], table: &str) -> Result<(String, String), String> {
    let mut shape: Weights = toml::from_str(table).map_err(|error| error.to_string())?;
    let is_llvm = 2 * cases.iter().filter(|case| case.profile.compiler == Compiler::Llvm).count() > cases.len();
    shape.rank.fitted.retain(|feature| feature.is_zero_for_llvm() != is_llvm);
    let train = if is_llvm { train } else { train_ranking };
    let without = |fold| cases.iter().filter(|case| case.fold() != fold).collect::<Vec<_>>();
    let trained: Vec<Weights> = (0..=FOLDS).into_par_iter().map(|fold| train(&shape, &without(fold))).collect();
    let mut report = figures::matching_report(cases, &trained);
    report.extend(is_llvm.then(|| figures::cluster_report(cases, &trained)));
    Ok((with_numbers(table, &trained[FOLDS as usize]), report))
}

fn train_ranking<I: Ord + Sync>(shape: &Weights, cases: &[&Case<I>]) -> Weights {
    let lists: Vec<List> = cases.iter().map(|case| list(case)).collect();
    Weights { rank: optimise::ranking(&shape.rank, &lists, RANK_SHRINKAGE), ..shape.clone() }
}

fn train<I: Ord + Sync>(shape: &Weights, cases: &[&Case<I>]) -> Weights {
    let (grouped, matched): (Vec<&Case<I>>, Vec<_>) = cases.iter().partition(|case| case.set == "clusters");
    let mut weights = train_ranking(shape, &matched);
    weights.same = optimise::logistic(&shape.same, &pairs(&grouped), CHANCE_SHRINKAGE);

    // With no weights, every chance is a half and nothing is reordered.
    weights.chance.weights = Features::default();
    let mut examples = Vec::new();
    for case in &matched {
        for (right, weight) in case.askings(HIDDEN_IN_CHANCE) {
            let best = case.chances(&weights, right).into_iter().next();
            examples.extend(best.map(|one| Labelled {
                features: one.ranked.features,
                is_right: case.is_right(&one),
                weight,
            }));
        }
    }
    weights.chance = optimise::logistic(&shape.chance, &examples, CHANCE_SHRINKAGE);
    weights.verdict = thresholds(&matched, &weights);
    weights
}

fn list<I: Ord>(case: &Case<I>) -> List {
    let features = |measured: &crate::candidate::Measured| {
        let mut features = measured.features;
        // Such a log repeats its issue's own options, which a second victim's would not.
        if case.set == "reproduced" {
            (features[Feature::Options], features[Feature::OptionWords], features[Feature::OptionsMissing]) =
                (0.0, 0.0, 0.0);
        }
        features
    };
    let candidates = case.candidates.iter().map(|(candidate, is_right)| {
        (candidate.sightings.iter().filter(|one| !one.is_of_other_compiler).map(features).collect(), *is_right)
    });
    let is_found = case.candidates.iter().any(|(_, is_right)| *is_right);
    let (as_reported, as_unreported) =
        if is_found { (1.0, HIDDEN_IN_RANK) } else { (0.0, if case.is_reported { HIDDEN_IN_RANK } else { 1.0 }) };
    List {
        candidates: candidates.collect(),
        as_reported: as_reported * case.weight(),
        as_unreported: as_unreported * case.weight(),
    }
}

fn pairs<I>(grouped: &[&Case<I>]) -> Vec<Labelled> {
    let profiles: Vec<&Profile> = grouped.iter().map(|case| &case.profile).collect();
    let open =
        cluster::neighbours(&profiles).into_iter().filter(|&(a, b)| same::settled(profiles[a], profiles[b]).is_none());
    let labelled = |(a, b): (usize, usize)| Labelled {
        features: same::features(profiles[a], profiles[b]),
        is_right: grouped[a].bug == grouped[b].bug,
        weight: 1.0,
    };
    open.map(labelled).collect()
}

fn thresholds<I: Ord>(cases: &[&Case<I>], weights: &Weights) -> Thresholds {
    let told: Vec<Told<'_>> = cases.iter().filter(|case| case.store == 0).map(|case| Told::of(case, weights)).collect();
    let figures = |thresholds: Thresholds| Figures::of(told.iter().map(|told| (told, thresholds)));
    let is_safe = |known: &f32| {
        let figures = figures(Thresholds { known: *known, ..weights.verdict });
        figures.share("project_known_precision") >= LEAST_KNOWN_PRECISION
            && figures.share("project_hidden_called_known") <= MOST_UNREPORTED_CALLED_KNOWN
            && figures.share("unseen_called_known") <= MOST_UNREPORTED_CALLED_KNOWN
    };
    let loses_little = |related: &f32| {
        figures(Thresholds { related: *related, ..weights.verdict }).share("found_but_called_new")
            <= MOST_FOUND_CALLED_NEW
    };
    let steps = (1..100_u8).map(|percent| f32::from(percent) / 100.0);
    Thresholds {
        known: steps.clone().filter(|known| *known > weights.verdict.doubted).find(is_safe).unwrap_or(0.99),
        related: steps.take_while(loses_little).last().unwrap_or(0.01),
        ..weights.verdict
    }
}

fn with_numbers(table: &str, weights: &Weights) -> String {
    let mut model = None;
    table.lines().fold(String::new(), |mut text, line| {
        model = match line {
            "[rank]" => Some(&weights.rank),
            "[chance]" => Some(&weights.chance),
            "[same]" => Some(&weights.same),
            "[verdict]" => None,
            _ => model,
        };
        let start = line.split('=').next().unwrap_or_default();
        let name = start.trim().trim_matches('"');
        let weight =
            model.and_then(|model| Some(model.weights[*model.fitted.iter().find(|feature| feature.name() == name)?]));
        _ = match (weight, name) {
            (Some(weight), _) => writeln!(text, "{start}= {weight:6.2}"),
            (_, "known") => writeln!(text, "{start}= {:.2}", weights.verdict.known),
            (_, "related") => writeln!(text, "{start}= {:.2}", weights.verdict.related),
            _ => writeln!(text, "{line}"),
        };
        text
    })
}
