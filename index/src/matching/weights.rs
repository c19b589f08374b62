//! The linear models in `data/weights.txt`.

use std::sync::LazyLock;

use super::features::{Feature, Features};

const TABLE: &str = include_str!("../../../data/weights.txt");
/// Ends the line of a weight that is chosen, not fitted.
pub(super) const FIXED: &str = "(fixed)";

pub(super) static WEIGHTS: LazyLock<Weights> = LazyLock::new(|| Weights::parse(TABLE));

#[derive(Clone, Debug)]
pub(super) struct Weights {
    /// Orders a log's candidates.
    pub(super) rank: Model,
    /// Turns a rank score into the chance that the issue is right, whatever else is in the store.
    pub(super) score: Model,
    /// The chance that the first candidate is right.
    pub(super) known: Model,
    /// The chance that two logs show one bug.
    pub(super) same: Model,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Model {
    /// The features that the table lists; all others weigh nothing.
    pub(super) used: Vec<Feature>,
    /// Those of them whose weights the fit may change.
    pub(super) fitted: Vec<Feature>,
    pub(super) weights: Features,
    pub(super) threshold: f32,
}

impl Weights {
    pub(super) fn parse(table: &str) -> Self {
        let [rank, score, known, same] = ["[rank]", "[score]", "[known]", "[same]"].map(|header| {
            let rows =
                table.lines().skip_while(|line| *line != header).skip(1).take_while(|line| !line.starts_with('['));
            let mut model = Model::default();
            for (name, value) in rows.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('=')) {
                let is_fixed = value.ends_with(FIXED);
                let value = value.trim_end_matches(FIXED).trim().parse().expect("data/weights.txt holds numbers");
                if name.trim() == "threshold" {
                    model.threshold = value;
                    continue;
                }
                let feature = *Feature::ALL
                    .iter()
                    .find(|feature| feature.name() == name.trim())
                    .expect("data/weights.txt names features");
                model.used.push(feature);
                model.fitted.extend((!is_fixed).then_some(feature));
                model.weights[feature] = value;
            }
            model
        });
        Self { rank, score, known, same }
    }
}

impl Model {
    pub(super) fn score(&self, features: &Features) -> f32 {
        features.dot(&self.weights)
    }

    pub(super) fn chance(&self, features: &Features) -> f32 {
        1.0 / (1.0 + (-self.score(features)).exp())
    }

    pub(super) fn accepts(&self, features: &Features) -> bool {
        self.chance(features) >= self.threshold
    }
}
