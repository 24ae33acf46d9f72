//! What stays fixed while one corrective search runs.

use super::params::SumParams;
use super::policy::Policy;
use super::sketch::Sketch;
use crate::context::Context;
use crate::data::{Loss, Target};
use crate::fit::outcomes::Outcomes;
use crate::model::{Direction, Model};
use crate::schema::Feature;
use crate::search::bins::Binned;
use crate::simd::dot;

/// A level drawn less often in a leaf is too light to place there.
const LIGHT_LEVEL_DRAWS: f64 = 10.0;

pub(super) struct Grower<'a> {
    pub binned: &'a Binned<'a>,
    pub features: &'a [Feature],
    pub monotone: &'a [(usize, Direction)],
    pub params: &'a SumParams,
    pub outcomes: Outcomes,
    pub policy: Policy,
    /// The independent draws that each sampled row holds.
    pub draws: Vec<f64>,
    /// The training weight that is worth one independent row.
    pub row_weight: f64,
    /// The least estimated weight in a child, with a margin for sampling error.
    pub min_weight: f64,
    /// Levels lighter than this in a leaf follow the heavier child.
    pub light_level: f64,
    /// The hessian of the model without trees, on the scale of a gain.
    pub information: f64,
    pub context: &'a Context,
}

impl<'a> Grower<'a> {
    /// `model` supplies the schema and the monotone constraints.
    pub fn new(
        model: &'a Model,
        target: &Target<'_>,
        binned: &'a Binned<'a>,
        params: &'a SumParams,
        balance: f64,
        context: &'a Context,
    ) -> Self {
        let sample = &binned.sample;
        let stride = sample.strides.iter().copied().fold(1.0, f64::max);
        let mut outcomes = Outcomes::of_sample(target, sample);
        let draws = |index: usize| match sample.strides[usize::from(sample.classes[index])] {
            1.0 => target.repeats(sample.rows[index] as usize),
            _ => target.repeats(sample.rows[index] as usize).min(sample.counts[index]),
        };
        let (draws, row_weight): (Vec<f64>, _) =
            ((0..sample.len()).map(draws).collect(), target.row_weight());
        let mut information = draws.iter().sum::<f64>().min(target.totals.iter().sum::<f64>() / row_weight);
        if target.loss == Loss::LogLoss {
            let factors = class_factors(&outcomes, &draws, balance);
            outcomes = outcomes.reweighted(&factors);
            let total: f64 = outcomes.totals.iter().sum();
            information = outcomes.totals.iter().map(|own| own * (total - own)).sum::<f64>() / (2.0 * total);
        }
        Self {
            binned,
            features: &model.schema().features,
            monotone: &model.parts().monotone,
            params,
            outcomes,
            policy: Policy::new(params.max_splits, target),
            draws,
            row_weight,
            min_weight: params.min_weight + 3.0 * (params.min_weight * (stride - 1.0)).sqrt(),
            light_level: LIGHT_LEVEL_DRAWS * stride.max(row_weight),
            information,
            context,
        }
    }

    pub fn empty_sketch(&self) -> Sketch {
        Sketch::new(self.binned.sample.len(), self.outcomes.prior())
    }

    /// What a cut must gain to be kept.
    pub fn charge(&self, deep: bool, thresholds: usize, levels: u32, in_use: bool) -> f64 {
        let least = self.policy.least_gain(self.information, deep, in_use);
        self.policy.charge(deep, thresholds, levels, in_use).max(least)
    }

    /// 1 or -1 for a monotone feature, else 0.
    pub fn monotone_sign(&self, feature: usize) -> f64 {
        Direction::of(feature, self.monotone).map_or(0.0, Direction::sign)
    }
}

/// What each class's weight is multiplied by in the search. `balance` moves the classes' totals from
/// their true ratio (0) to equality (1). The scale makes a gain on noise about 1, as charges assume.
fn class_factors(outcomes: &Outcomes, draws: &[f64], balance: f64) -> Vec<f64> {
    let strides: Vec<f64> =
        outcomes.weights.iter().zip(draws).map(|(weight, draws)| weight / draws).collect();
    // A class of next to no weight must not make the others' factors overflow.
    let least = 1e-12 * outcomes.totals.iter().sum::<f64>();
    let totals = || outcomes.totals.iter().map(|total| total.max(least));
    let tilts: Vec<f64> = totals().map(|total| total.powf(-balance)).collect();
    let tilted: Vec<f64> = totals().zip(&tilts).map(|(total, tilt)| total * tilt).collect();
    let variance = |(weights, tilt): (&Vec<f64>, &f64)| dot(weights, &strides) * tilt * tilt;
    let variances: Vec<f64> = outcomes.by_class.iter().zip(&tilts).map(variance).collect();
    let (total, all_variance) = (tilted.iter().sum::<f64>(), variances.iter().sum::<f64>());
    // The variance of a class's gradient over its hessian, in a model without trees.
    let ratio = |(own, variance): (&f64, &f64)| {
        let rest = (total - own).max(1e-12 * total);
        (variance / own * rest + (all_variance - variance).max(0.0) / rest * own) / total
    };
    let dispersion = tilted.iter().zip(&variances).map(ratio).sum::<f64>() / tilted.len() as f64;
    tilts.iter().map(|tilt| tilt / dispersion.max(1e-300)).collect()
}
