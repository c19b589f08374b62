//! Fits linear models by gradient descent. Deterministic: it starts from zero and shuffles nothing.

use crate::features::{Feature, Features};
use crate::weights::Model;

const STEPS: i32 = 300;
const STEP_SIZE: f32 = 0.3;
/// Every so many steps, the candidates that have no chance left are set aside.
const STEPS_BETWEEN_SIFTS: i32 = 25;
/// How far behind the best score that is.
const HOPELESS: f32 = 7.0;
/// Some labels are wrong. Leaving each this much probability bounds their pull.
const NOISE: f32 = 0.005;

/// An example for a yes-or-no model, and how much it counts.
pub(super) struct Labelled {
    pub(super) features: Features,
    pub(super) is_right: bool,
    pub(super) weight: f32,
}

/// A log's candidates: each one's crashes, and whether it is right.
pub(super) struct List {
    pub(super) candidates: Vec<(Vec<Features>, bool)>,
    /// How much it counts as it is.
    pub(super) as_reported: f32,
    /// How much it counts without its right candidates, as a bug that nobody has reported.
    pub(super) as_unreported: f32,
}

/// Maximises the softmax share of the right candidates, or else of "nobody has reported it", whose score is 0.
pub(super) fn ranking(shape: &Model, lists: &[List], shrinkage: f32) -> Model {
    let mut contenders: Vec<Vec<(&Features, bool)>> = Vec::new();
    descend(shape, shrinkage, |step, model, gradient| {
        if step < STEPS_BETWEEN_SIFTS && step % 5 == 1 || step % STEPS_BETWEEN_SIFTS == 0 {
            contenders = lists.iter().map(|list| list.contenders(model)).collect();
        }
        for (list, contenders) in lists.iter().zip(&contenders) {
            let odds: Vec<f32> =
                contenders.iter().map(|(features, _)| model.score(features).clamp(-60.0, 60.0).exp()).collect();
            let mass = |of_right| {
                contenders
                    .iter()
                    .zip(&odds)
                    .filter(|((_, is_right), _)| *is_right == of_right)
                    .map(|(_, odds)| odds)
                    .sum::<f32>()
            };
            let (right, wrong) = (mass(true), mass(false) + 1.0);
            let trust = |share: f32| share / (share + NOISE);
            let (reported, unreported) =
                (list.as_reported * trust(right / (right + wrong)), list.as_unreported * trust(1.0 / wrong));
            for ((features, is_right), odds) in contenders.iter().zip(odds) {
                let share = odds / (right + wrong);
                gradient.add_scaled(
                    features,
                    if *is_right {
                        reported * (share - odds / right)
                    } else {
                        reported * share + unreported * odds / wrong
                    },
                );
            }
        }
    })
}

impl List {
    /// The best crash of each candidate that is right or not yet hopeless.
    fn contenders(&self, model: &Model) -> Vec<(&Features, bool)> {
        let best = self.candidates.iter().filter_map(|(crashes, is_right)| {
            crashes
                .iter()
                .map(|features| (model.score(features), features, *is_right))
                .max_by(|a, b| a.0.total_cmp(&b.0))
        });
        let best: Vec<_> = best.collect();
        let top_wrong =
            best.iter().filter(|(.., is_right)| !is_right).map(|(score, ..)| *score).fold(f32::MIN, f32::max);
        let kept = best.into_iter().filter(|&(score, _, is_right)| is_right || score > top_wrong - HOPELESS);
        kept.map(|(_, features, is_right)| (features, is_right)).collect()
    }
}

pub(super) fn logistic(shape: &Model, examples: &[Labelled], shrinkage: f32) -> Model {
    descend(shape, shrinkage, |_, model, gradient| {
        for example in examples {
            let slope = example.weight * (model.chance(&example.features) - f32::from(u8::from(example.is_right)));
            gradient.add_scaled(&example.features, slope);
        }
    })
}

/// Adam, with an L2 penalty on everything but the bias.
fn descend(shape: &Model, shrinkage: f32, mut add_gradient: impl FnMut(i32, &Model, &mut Features)) -> Model {
    let mut model = shape.clone();
    shape.fitted.iter().for_each(|&feature| model.weights[feature] = 0.0);
    let (mut mean, mut square) = (Features::default(), Features::default());
    for step in 1..=STEPS {
        let mut gradient = Features::default();
        add_gradient(step, &model, &mut gradient);
        for &feature in &shape.fitted {
            let slope =
                gradient[feature] + if feature == Feature::Bias { 0.0 } else { shrinkage * model.weights[feature] };
            mean[feature] = 0.9 * mean[feature] + 0.1 * slope;
            square[feature] = 0.99 * square[feature] + 0.01 * slope * slope;
            let direction = mean[feature]
                / (1.0 - 0.9_f32.powi(step))
                / ((square[feature] / (1.0 - 0.99_f32.powi(step))).sqrt() + 1e-6);
            model.weights[feature] -= STEP_SIZE * (1.0 - step as f32 / (STEPS + 1) as f32) * direction;
            let allowed = feature.allowed_weights();
            model.weights[feature] = model.weights[feature].clamp(*allowed.start(), *allowed.end());
        }
    }
    model
}
