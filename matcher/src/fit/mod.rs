//! Measures the matcher on labelled logs, and fits `data/weights.toml` to them.

mod case;
mod figures;
mod optimise;

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;

use crate::features::{Feature, Features};
use crate::weights::{TABLE, Thresholds, WEIGHTS, Weights};
use crate::{Profile, cluster, same};
pub use case::Case;
use figures::{Figures, Judged};
use optimise::{Labelled, List};

const FOLDS: usize = 5;
const RANK_SHRINKAGE: f32 = 0.5;
const CHANCE_SHRINKAGE: f32 = 0.2;
/// Each log is also tried with its right issues hidden, as a bug that nobody has reported.
const HIDDEN_IN_RANK: f32 = 0.5;
/// In the chance, this sets how often kb expects that.
const HIDDEN_IN_CHANCE: f32 = 0.05;

/// The thresholds are the loosest that meet these on the logs that were fitted to.
const MIN_KNOWN_PRECISION: f32 = 0.965;
const MAX_UNREPORTED_CALLED_KNOWN: f32 = 0.025;
const MAX_FOUND_CALLED_NEW: f32 = 0.025;

/// The figures of the shipped weights.
pub fn score<I: Ord>(cases: &[Case<I>]) -> BTreeMap<String, f32> {
    figures::all(cases, std::slice::from_ref(&WEIGHTS))
}

/// Returns the table with fitted numbers, and figures that are cross-validated by bug.
///
/// Logs that are mostly of compilers
/// that always check themselves fit only the weights that are for those.
pub fn fit<I: Ord + Sync>(cases: &[Case<I>]) -> (String, BTreeMap<String, f32>) {
    let mut shape = WEIGHTS.clone();
    let always_checks =
        2 * cases.iter().filter(|case| case.profile.compiler.info().always_checks).count() > cases.len();
    shape.rank.fitted.retain(|feature| feature.is_for_checking_compilers() == always_checks);
    let train = if always_checks { train_ranking } else { train };
    let without = |fold| cases.iter().filter(|case| case.fold(FOLDS) != fold).collect::<Vec<_>>();
    let trained: Vec<Weights> = (0..=FOLDS).into_par_iter().map(|fold| train(&shape, &without(fold))).collect();
    (with_numbers(TABLE, &trained[FOLDS]), figures::all(cases, &trained[..FOLDS]))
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
            examples.extend(best.map(|one| Labelled { features: one.inputs, is_right: case.is_right(&one), weight }));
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
    let judged: Vec<Judged<'_>> =
        cases.iter().filter(|case| case.store == 0).map(|case| Judged::of(case, weights)).collect();
    let figures = |thresholds: Thresholds| Figures::of(judged.iter().map(|judged| (judged, thresholds)));
    let is_safe = |known: &f32| {
        let figures = figures(Thresholds { known: *known, ..weights.verdict });
        figures.share("project_known_precision") >= MIN_KNOWN_PRECISION
            && figures.share("project_hidden_called_known") <= MAX_UNREPORTED_CALLED_KNOWN
            && figures.share("unseen_called_known") <= MAX_UNREPORTED_CALLED_KNOWN
    };
    let loses_little = |related: &f32| {
        figures(Thresholds { related: *related, ..weights.verdict }).share("found_but_called_new")
            <= MAX_FOUND_CALLED_NEW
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
