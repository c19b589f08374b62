//! The linear models in `data/weights.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::features::{Feature, Features};
use crate::profile::Profile;

pub(crate) const TABLE: &str = include_str!("../data/weights.toml");
pub(crate) static WEIGHTS: LazyLock<Weights> =
    LazyLock::new(|| toml::from_str(TABLE).expect("data/weights.toml names features"));

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Weights {
    /// Scores a candidate: its log odds against "nobody has reported it".
    pub(crate) rank: Model,
    /// Turns the best score, set against the best rival's, into the chance that the answer's first issue is right.
    pub(crate) chance: Model,
    /// The same for compilers that always check themselves, where many bugs share each message.
    pub(crate) chance_with_checks: Model,
    /// The highest chance of a match in doubt.
    pub(crate) doubted: f32,
    /// The chance that two logs show one bug.
    pub(crate) same: Model,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Section")]
pub(crate) struct Model {
    /// The features that the table lists; all others weigh nothing.
    pub(crate) used: Vec<Feature>,
    /// Those of them whose weights the fit may change.
    pub(crate) fitted: Vec<Feature>,
    pub(crate) weights: Features,
    /// For `same`: from this chance up, two logs show one crash.
    pub(crate) threshold: f32,
    /// For the two `chance` models: from these chances up, the verdict is `known` or `related`.
    pub(crate) known: f32,
    pub(crate) related: f32,
}

/// One model as the table writes it.
#[derive(Deserialize)]
struct Section {
    #[serde(default)]
    threshold: f32,
    #[serde(default)]
    known: f32,
    #[serde(default)]
    related: f32,
    /// The weights that are chosen, not fitted.
    #[serde(default)]
    fixed: Vec<String>,
    #[serde(flatten)]
    weights: BTreeMap<String, f32>,
}

impl TryFrom<Section> for Model {
    type Error = String;

    fn try_from(mut section: Section) -> Result<Self, String> {
        let mut model =
            Self { threshold: section.threshold, known: section.known, related: section.related, ..Self::default() };
        for &feature in Feature::ALL {
            let Some((name, weight)) = section.weights.remove_entry(feature.name()) else { continue };
            model.used.push(feature);
            model.fitted.extend((!section.fixed.contains(&name)).then_some(feature));
            model.weights[feature] = weight;
        }
        section.weights.into_keys().next().map_or(Ok(model), |name| Err(format!("{name:?} is no feature")))
    }
}

impl Weights {
    pub(crate) fn chance_for(&self, log: &Profile) -> &Model {
        if log.compiler.info().always_checks { &self.chance_with_checks } else { &self.chance }
    }
}

impl Model {
    pub(crate) fn score(&self, features: &Features) -> f32 {
        features.dot(&self.weights)
    }

    pub(crate) fn chance(&self, features: &Features) -> f32 {
        1.0 / (1.0 + (-self.score(features)).exp())
    }
}
