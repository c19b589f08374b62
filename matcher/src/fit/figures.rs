//! The benchmark's figures, for labelled logs that are each judged by weights of their own.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Case, FOLDS, Right};
use crate::weights::{Thresholds, Weights};
use crate::{Profile, Verdict, cluster};

/// What one log is told, before any threshold.
pub(super) struct Told<'a> {
    set: &'a str,
    is_reported: bool,
    is_thin: bool,
    place_of_right: Option<usize>,
    chance: f32,
    chance_when_hidden: f32,
}

/// For each figure, how often it held and of how many times.
#[derive(Default)]
pub(super) struct Figures(BTreeMap<String, (u32, u32)>);

impl<'a> Told<'a> {
    pub(super) fn of<I: Ord>(case: &'a Case<I>, weights: &Weights) -> Self {
        let (shown, hidden) = (case.chances(weights, Right::Shown), case.chances(weights, Right::Hidden));
        let never_known = Weights { verdict: Thresholds { known: 2.0, ..weights.verdict }, ..weights.clone() };
        Self {
            set: &case.set,
            is_reported: case.is_reported,
            is_thin: Verdict::of(&case.profile, shown.first(), &never_known) == Verdict::Thin,
            place_of_right: shown.iter().position(|one| case.is_right(one)),
            chance: shown.first().map_or(0.0, |first| first.chance),
            chance_when_hidden: hidden.first().map_or(0.0, |first| first.chance),
        }
    }
}

impl Figures {
    pub(super) fn of<'a>(all: impl Iterator<Item = (&'a Told<'a>, Thresholds)>) -> Self {
        let mut figures = Self::default();
        for (told, Thresholds { known, related, .. }) in all {
            let (is_known, is_new) = (told.chance >= known, told.chance < related && !told.is_thin);
            let is_first = told.place_of_right == Some(0);
            let prefix = if told.set == "project" { "project_" } else { "" };
            if is_known {
                figures.count(format!("{prefix}known_precision"), is_first);
            }
            if !told.is_reported {
                figures.count("unseen_called_known".to_owned(), is_known);
                figures.count("unseen_called_new".to_owned(), is_new);
                continue;
            }
            figures.count(format!("{}_top1", told.set), is_first);
            figures.count(format!("{}_top5", told.set), told.place_of_right.is_some_and(|place| place < 5));
            figures.count(format!("{prefix}retrieved"), told.place_of_right.is_some());
            figures.count(format!("{prefix}known_recall"), is_known && is_first);
            figures.count(format!("{prefix}hidden_called_known"), told.chance_when_hidden >= known);
            if is_first {
                figures.count("found_but_called_new".to_owned(), is_new);
            }
        }
        figures
    }

    /// 0 for a figure that was never counted.
    pub(super) fn share(&self, name: &str) -> f32 {
        self.0.get(name).map_or(0.0, |&(held, all)| held as f32 / all as f32)
    }

    fn count(&mut self, name: String, holds: bool) {
        let (held, all) = self.0.entry(name).or_default();
        (*held, *all) = (*held + u32::from(holds), *all + 1);
    }
}

/// Each log is judged by the weights and the thresholds that never saw its bug.
pub(super) fn matching_report<I: Ord>(cases: &[Case<I>], trained: &[Weights]) -> String {
    let mut by_store: BTreeMap<usize, Vec<(Told<'_>, Thresholds)>> = BTreeMap::new();
    for case in cases.iter().filter(|case| case.set != "clusters") {
        let weights = &trained[case.fold() as usize];
        by_store.entry(case.store).or_default().push((Told::of(case, weights), weights.verdict));
    }
    let mut report = String::new();
    for (store, all) in by_store {
        _ = writeln!(report, "store {}", store + 1);
        let figures = Figures::of(all.iter().map(|(told, thresholds)| (told, *thresholds)));
        for (name, (held, all)) in &figures.0 {
            _ = writeln!(report, "  {name:30} {:.3}  ({held} of {all})", figures.share(name));
        }
        let mut errors = [0.0_f32; 10];
        for (told, _) in &all {
            errors[((told.chance * 10.0) as usize).min(9)] +=
                told.chance - f32::from(u8::from(told.place_of_right == Some(0)));
        }
        _ = writeln!(
            report,
            "  {:30} {:.3}",
            "score_error",
            errors.iter().map(|error| error.abs()).sum::<f32>() / all.len() as f32
        );
    }
    report
}

/// B-cubed figures. All logs are grouped once for each fold, and that fold's logs are scored.
pub(super) fn cluster_report<I: Ord>(cases: &[Case<I>], trained: &[Weights]) -> String {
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
