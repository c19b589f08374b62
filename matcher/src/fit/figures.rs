//! Accuracy figures for labelled logs.

use std::collections::BTreeMap;

use super::case::{Case, Right};
use crate::verdict::Lead;
use crate::weights::{Model, Weights};
use crate::{Profile, Verdict, cluster};

/// What the matcher makes of one log, before any threshold.
pub(super) struct Judged<'a> {
    set: &'a str,
    is_reported: bool,
    is_thin: bool,
    place_of_right: Option<usize>,
    chance: f32,
    chance_when_hidden: f32,
    /// It is at least `related`, whatever the threshold.
    is_seen: bool,
}

/// From these chances up, a log is `known` or `related`.
#[derive(Clone, Copy)]
pub(super) struct Thresholds {
    pub(super) known: f32,
    pub(super) related: f32,
}

/// For each figure, how often it held and of how many times.
#[derive(Default)]
pub(super) struct Figures(BTreeMap<String, (u32, u32)>);

impl<'a> Judged<'a> {
    pub(super) fn of<I: Ord>(case: &'a Case<I>, weights: &Weights) -> Self {
        let (shown, hidden) = (case.ranked(weights, Right::Shown), case.ranked(weights, Right::Hidden));
        let lead = Lead::of(&case.query, &shown, weights);
        let others = lead.iter().flat_map(|lead| lead.others(&shown, usize::MAX)).map(|(other, _)| other);
        Self {
            set: &case.set,
            is_reported: case.is_reported,
            is_thin: Verdict::of(&case.query.profile, lead.as_ref(), weights) == Verdict::Thin,
            place_of_right: lead.iter().map(|lead| lead.home).chain(others).position(|one| case.is_right(one)),
            chance: lead.as_ref().map_or(0.0, |lead| lead.chance),
            chance_when_hidden: Lead::of(&case.query, &hidden, weights).map_or(0.0, |lead| lead.chance),
            is_seen: lead.as_ref().is_some_and(|lead| lead.is_seen),
        }
    }
}

impl Figures {
    pub(super) fn of<'a>(all: impl Iterator<Item = (&'a Judged<'a>, Thresholds)>) -> Self {
        let mut figures = Self::default();
        for (judged, Thresholds { known, related }) in all {
            let (is_known, is_new) =
                (judged.chance >= known, judged.chance < related && !judged.is_thin && !judged.is_seen);
            let is_first = judged.place_of_right == Some(0);
            let prefix = if judged.set == "project" { "project_" } else { "" };
            figures.count(format!("{}_called_new", judged.set), is_new);
            if judged.set == "strangers" {
                figures.count("strangers_called_known".to_owned(), is_known);
                figures.count("strangers_called_likely".to_owned(), judged.chance >= 0.5);
                continue;
            }
            if is_known {
                figures.count(format!("{prefix}known_precision"), is_first);
            }
            if !judged.is_reported {
                figures.count("unseen_called_known".to_owned(), is_known);

                continue;
            }
            figures.count(format!("{}_top1", judged.set), is_first);
            figures.count(format!("{}_top5", judged.set), judged.place_of_right.is_some_and(|place| place < 5));
            figures.count(format!("{prefix}retrieved"), judged.place_of_right.is_some());
            figures.count(format!("{prefix}known_recall"), is_known && is_first);
            figures.count(format!("{prefix}hidden_called_known"), judged.chance_when_hidden >= known);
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

/// Every figure by its name. A log is judged by the one of `by_fold` that is at its fold.
pub(super) fn all<I: Ord>(cases: &[Case<I>], by_fold: &[Weights]) -> BTreeMap<String, f32> {
    let mut by_store: BTreeMap<usize, Vec<(Judged<'_>, Thresholds)>> = BTreeMap::new();
    for case in cases.iter().filter(|case| case.set != "clusters") {
        let weights = &by_fold[case.fold(by_fold.len())];
        let &Model { known, related, .. } = weights.chance_for(&case.query.profile);
        by_store.entry(case.store).or_default().push((Judged::of(case, weights), Thresholds { known, related }));
    }
    let mut named = clustering(cases, by_fold);
    for (store, mut all) in by_store {
        let prefix = if store == 0 { String::new() } else { format!("store {}: ", store + 1) };
        let figures = Figures::of(all.iter().map(|(judged, thresholds)| (judged, *thresholds)));
        named.extend(figures.0.keys().map(|name| (format!("{prefix}{name}"), figures.share(name))));
        all.retain(|(judged, _)| judged.set != "strangers");
        // In each tenth of the scale, how far the summed chances are from the number that were right.
        let mut errors = [0.0_f32; 10];
        for (judged, _) in &all {
            errors[((judged.chance * 10.0) as usize).min(9)] +=
                judged.chance - f32::from(u8::from(judged.place_of_right == Some(0)));
        }
        named.insert(
            format!("{prefix}score_error"),
            errors.iter().map(|error| error.abs()).sum::<f32>() / all.len() as f32,
        );
    }
    named
}

/// B-cubed figures. All logs are grouped once for each fold, and that fold's logs are scored.
fn clustering<I: Ord>(cases: &[Case<I>], by_fold: &[Weights]) -> BTreeMap<String, f32> {
    let cases: Vec<&Case<I>> = cases.iter().filter(|case| case.set == "clusters").collect();
    let profiles: Vec<Profile> = cases.iter().map(|case| case.query.profile.clone()).collect();
    let (mut precision, mut recall) = (0.0, 0.0);
    for (fold, weights) in by_fold.iter().enumerate() {
        for group in cluster::group(&profiles, &weights.same) {
            for case in
                group.members.iter().map(|&member| cases[member]).filter(|case| case.fold(by_fold.len()) == fold)
            {
                let alike = group.members.iter().filter(|&&other| cases[other].bug == case.bug).count() as f32;
                precision += alike / group.members.len() as f32 / cases.len() as f32;
                recall +=
                    alike / cases.iter().filter(|other| other.bug == case.bug).count() as f32 / cases.len() as f32;
            }
        }
    }
    let figures =
        [("precision", precision), ("recall", recall), ("f1", 2.0 * precision * recall / (precision + recall))];
    figures.into_iter().filter(|_| !cases.is_empty()).map(|(name, value)| (format!("cluster_{name}"), value)).collect()
}
