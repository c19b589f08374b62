//! Measures the matcher on labelled logs, and fits `data/weights.toml` to them.

mod case;
mod figures;
mod optimise;

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;

use crate::features::{Feature, flag};
use crate::verdict::Lead;
use crate::weights::{Model, TABLE, WEIGHTS, Weights};
use crate::{Profile, cluster, same};
pub use case::Case;
use figures::{Figures, Judged, Thresholds};
use optimise::{Labelled, List};

const FOLDS: usize = 5;
const RANK_SHRINKAGE: f32 = 0.5;
const CHANCE_SHRINKAGE: f32 = 0.2;
/// Each log is also tried with its right issues hidden, as a bug that nobody has reported.
const HIDDEN_IN_RANK: f32 = 0.5;
/// In the chance, this sets how often kb expects that.
const HIDDEN_IN_CHANCE: f32 = 0.03;

/// The thresholds are the loosest that meet these on the logs that were fitted to.
const MIN_KNOWN_PRECISION: f32 = 0.965;

const MAX_UNREPORTED_CALLED_KNOWN: f32 = 0.03;
const MAX_FOUND_CALLED_NEW: f32 = 0.02;

/// The figures of the shipped weights.
pub fn score<I: Ord>(cases: &[Case<I>]) -> BTreeMap<String, f32> {
    figures::all(cases, std::slice::from_ref(&WEIGHTS))
}

/// Returns the table with fitted numbers, and figures that are cross-validated by bug.
///
/// Logs of compilers that always check themselves fit only the weights that are for those, and other logs the rest.
/// A model that no log teaches stays as it is.
pub fn fit<I: Ord + Sync>(cases: &[Case<I>]) -> (String, BTreeMap<String, f32>) {
    let without = |fold| cases.iter().filter(|case| case.fold(FOLDS) != fold).collect::<Vec<_>>();
    let trained: Vec<Weights> = (0..=FOLDS).into_par_iter().map(|fold| train(&without(fold))).collect();
    (with_numbers(TABLE, &trained[FOLDS]), figures::all(cases, &trained[..FOLDS]))
}

fn train<I: Ord>(cases: &[&Case<I>]) -> Weights {
    let (grouped, matched): (Vec<&Case<I>>, Vec<_>) = cases.iter().partition(|case| case.set == "clusters");
    let (with_checks, without_checks): (Vec<&Case<I>>, Vec<_>) = matched.iter().partition(|case| case.always_checks());
    let mut weights = WEIGHTS.clone();
    if !grouped.is_empty() {
        weights.same = optimise::logistic(&weights.same, &pairs(&grouped), CHANCE_SHRINKAGE);
    }
    if !without_checks.is_empty() {
        weights.rank = ranking(&weights.rank, &without_checks);
        weights.chance = chance(&weights.chance, &without_checks, &weights);
        let usual: Vec<&Case<I>> = without_checks.iter().copied().filter(|case| case.store == 0).collect();
        Thresholds { known: weights.chance.known, related: weights.chance.related } = thresholds(&usual, &weights);
    }
    if !with_checks.is_empty() {
        weights.rank = ranking(&weights.rank, &with_checks);
        weights.chance_with_checks = chance(&weights.chance_with_checks, &with_checks, &weights);
    }
    weights
}

/// Either all of `cases` are of compilers that always check themselves, or none is.
fn ranking<I: Ord>(model: &Model, cases: &[&Case<I>]) -> Model {
    let mut shape = model.clone();
    shape.fitted.retain(|feature| feature.is_for_checking_compilers() == cases[0].always_checks());
    let lists: Vec<List> = cases.iter().map(|case| list(case)).collect();
    Model { fitted: model.fitted.clone(), ..optimise::ranking(&shape, &lists, RANK_SHRINKAGE) }
}

fn chance<I: Ord>(shape: &Model, cases: &[&Case<I>], weights: &Weights) -> Model {
    let mut examples = Vec::new();
    for case in cases {
        for (right, weight) in case.askings(HIDDEN_IN_CHANCE) {
            let ranked = case.ranked(weights, right);
            let lead = Lead::of(&case.query, &ranked, weights);
            examples.extend(lead.map(|lead| Labelled {
                features: lead.inputs,
                is_right: case.is_right(lead.home),
                weight,
            }));
        }
    }
    optimise::logistic(shape, &examples, CHANCE_SHRINKAGE)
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
    // A small store hides most issues by itself.
    let has_no_issue = ["unseen", "strangers"].contains(&case.set.as_str());
    let (as_reported, as_unreported) = (flag(is_found), if has_no_issue { 1.0 } else { HIDDEN_IN_RANK });
    List {
        candidates: candidates.collect(),
        as_reported: as_reported * case.weight(),
        as_unreported: as_unreported * case.weight(),
    }
}

fn pairs<I>(grouped: &[&Case<I>]) -> Vec<Labelled> {
    let profiles: Vec<&Profile> = grouped.iter().map(|case| &case.query.profile).collect();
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
    let judged: Vec<Judged<'_>> = cases.iter().map(|case| Judged::of(case, weights)).collect();
    let figures = |thresholds: Thresholds| Figures::of(judged.iter().map(|judged| (judged, thresholds)));
    let is_safe = |known: &f32| {
        let figures = figures(Thresholds { known: *known, related: 0.0 });
        figures.share("project_known_precision") >= MIN_KNOWN_PRECISION
            && figures.share("project_hidden_called_known") <= MAX_UNREPORTED_CALLED_KNOWN
            && figures.share("unseen_called_known") <= MAX_UNREPORTED_CALLED_KNOWN
    };
    let loses_little = |related: &f32| {
        figures(Thresholds { known: 1.0, related: *related }).share("found_but_called_new") <= MAX_FOUND_CALLED_NEW
    };
    let steps = (1..100_u8).map(|percent| f32::from(percent) / 100.0);
    Thresholds {
        known: steps.clone().filter(|known| *known > weights.doubted).find(is_safe).unwrap_or(0.99),
        related: steps.take_while(loses_little).last().unwrap_or(0.01),
    }
}

fn with_numbers(table: &str, weights: &Weights) -> String {
    let mut model = None;
    table.lines().fold(String::new(), |mut text, line| {
        model = match line {
            "[rank]" => Some(&weights.rank),
            "[chance]" => Some(&weights.chance),
            "[same]" => Some(&weights.same),
            "[chance_with_checks]" => Some(&weights.chance_with_checks),
            _ => model,
        };
        let start = line.split('=').next().unwrap_or_default();
        let name = start.trim().trim_matches('"');
        let weight =
            model.and_then(|model| Some(model.weights[*model.fitted.iter().find(|feature| feature.name() == name)?]));
        _ = match (weight, name, model) {
            (Some(weight), ..) => writeln!(text, "{start}= {weight:6.2}"),
            (_, "known", Some(model)) => writeln!(text, "{start}= {:.2}", model.known),
            (_, "related", Some(model)) => writeln!(text, "{start}= {:.2}", model.related),
            _ => writeln!(text, "{line}"),
        };
        text
    })
}
