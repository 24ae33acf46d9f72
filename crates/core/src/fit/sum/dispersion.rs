//! The noise in the outcome, which sets the scale of every gain.

use super::grower::Grower;
use super::sketch::Sketch;
use crate::data::Loss;
use crate::error::Result;
use crate::fit::newton::Problem;

/// Residuals this much smaller in variance than the target are rounding, not noise.
const LEAST_DISPERSION: f64 = 1e-8;

/// Under a log link, a steep mean that is not yet fitted leaves a few rows with nearly all the squared
/// residual, and no first cut could pay. So one draw counts for at most this share of it, or where few
/// are above zero, for this many ordinary ones.
const MOST_SHARE: f64 = 0.125;
const MOST_DRAWS: f64 = 16.0;
const MOST_PASSES: usize = 8;

/// The variance of the gradient over the hessian: in the sample, and in the rows that it stands for.
/// The noise of classes is known, but that of numbers must be read from the residuals. More cuts cannot
/// add noise, so the estimate never rises: one overshoot would make every cut look worthless.
pub(super) fn dispersions(grower: &Grower<'_>, problem: &Problem<'_>, sketch: &Sketch) -> Result<[f64; 2]> {
    let Grower { outcomes, draws, row_weight, information, .. } = grower;
    if outcomes.loss == Loss::LogLoss {
        return Ok([1.0, *row_weight]);
    }
    let survey = |cap: f64| {
        problem.survey(&sketch.coefficients[0], |start, gradients, hessians| {
            let (mut sampled, mut whole) = (0.0, 0.0);
            for ((gradient, draws), weight) in
                gradients.iter().zip(&draws[start..]).zip(&outcomes.weights[start..])
            {
                let square = (gradient / draws).powi(2).min(cap) * draws;
                (sampled, whole) = (sampled + square, whole + square * draws / weight);
            }
            [sampled, whole * row_weight, hessians.iter().sum()]
        })
    };
    let mut sums = survey(f64::INFINITY)?;
    if outcomes.loss != Loss::SquaredError {
        let above_zero =
            outcomes.by_class[1].iter().zip(draws).map(|(&sum, draws)| f64::from(sum > 0.0) * draws);
        let share = MOST_SHARE.max(MOST_DRAWS / information.min(above_zero.sum()));
        for _ in 0..MOST_PASSES {
            let before = sums[0];
            sums = survey(share * before)?;
            if sums[0] >= 0.9 * before {
                break;
            }
        }
    }
    let [sampled, whole, hessian] = sums;
    // Each cut has fitted away the noise of one row.
    let unspent = (1.0 - sketch.len() as f64 / information).max(f64::EPSILON);
    let floor = LEAST_DISPERSION * hessian / outcomes.weights.iter().sum::<f64>();
    let found =
        [sampled, whole].map(|variance| (variance / hessian / unspent).max(floor).max(f64::MIN_POSITIVE));
    Ok([0, 1].map(|kind| found[kind].min(sketch.dispersions[kind])))
}
