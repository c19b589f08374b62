//! Fits linear models by gradient descent. Deterministic: it starts from zero and shuffles nothing.

use crate::features::{Feature, Features};
use crate::weights::Model;

const STEPS: i32 = 300;
const STEP_SIZE: f32 = 0.15;

/// An example for a yes-or-no model, and how much it counts.
pub(super) struct Labelled {
    pub(super) features: Features,
    pub(super) is_right: bool,
    pub(super) weight: f32,
}

/// A log's candidates: each one's crashes, and whether it is right.
pub(super) struct List {
    pub(super) candidates: Vec<(Vec<Features>, bool)>,
    pub(super) weight: f32,
}

/// Maximises the softmax share of the right candidates.
pub(super) fn ranking(shape: &Model, lists: &[List], shrinkage: f32) -> Model {
    descend(shape, shrinkage, |model, gradient| {
        for list in lists {
            let best: Vec<(f32, &Features, bool)> = list
                .candidates
                .iter()
                .filter_map(|(crashes, is_right)| {
                    crashes
                        .iter()
                        .map(|features| (model.score(features), features, *is_right))
                        .max_by(|a, b| a.0.total_cmp(&b.0))
                })
                .collect();
            let top = best.iter().map(|(score, ..)| *score).fold(f32::MIN, f32::max);
            let mass = |only_right: bool| {
                best.iter()
                    .filter(|(.., is_right)| *is_right || !only_right)
                    .map(|(score, ..)| (score - top).exp())
                    .sum::<f32>()
            };
            let (all, right) = (mass(false), mass(true));
            // Some labels are wrong. Leaving each a floor of probability bounds their pull.
            let trust = (right / all) / (right / all + 0.01);
            for (score, features, is_right) in best.iter().filter(|_| right > 0.0) {
                let odds = (score - top).exp();
                let slope = list.weight * trust * (odds / all - if *is_right { odds / right } else { 0.0 });
                model.used.iter().for_each(|&feature| gradient[feature] += slope * features[feature]);
            }
        }
    })
}

pub(super) fn logistic(shape: &Model, examples: &[Labelled], shrinkage: f32) -> Model {
    descend(shape, shrinkage, |model, gradient| {
        for example in examples {
            let slope = example.weight * (model.chance(&example.features) - f32::from(u8::from(example.is_right)));
            model.used.iter().for_each(|&feature| gradient[feature] += slope * example.features[feature]);
        }
    })
}

/// Adam, with an L2 penalty on everything but the bias.
fn descend(shape: &Model, shrinkage: f32, add_gradient: impl Fn(&Model, &mut Features)) -> Model {
    let mut model = shape.clone();
    shape.fitted.iter().for_each(|&feature| model.weights[feature] = 0.0);
    let (mut mean, mut square) = (Features::default(), Features::default());
    for step in 1..=STEPS {
        let mut gradient = Features::default();
        add_gradient(&model, &mut gradient);
        for &feature in &shape.fitted {
            let slope =
                gradient[feature] + if feature == Feature::Bias { 0.0 } else { shrinkage * model.weights[feature] };
            mean[feature] = 0.9 * mean[feature] + 0.1 * slope;
            square[feature] = 0.99 * square[feature] + 0.01 * slope * slope;
            let direction = mean[feature]
                / (1.0 - 0.9_f32.powi(step))
                / ((square[feature] / (1.0 - 0.99_f32.powi(step))).sqrt() + 1e-6);
            model.weights[feature] -= STEP_SIZE * (1.0 - step as f32 / (STEPS + 1) as f32) * direction;
            if feature != Feature::Bias && (model.weights[feature] < 0.0) != feature.counts_against() {
                model.weights[feature] = 0.0;
            }
        }
    }
    model
}
