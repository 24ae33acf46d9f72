//! The weights of training rows.

use std::borrow::Cow;

use crate::error::{Result, ensure, invalid};

/// Weights are scaled down to this mean. Penalties have long stopped mattering by then, and
/// squared sums stay far from overflow.
const MAX_MEAN_WEIGHT: f64 = 1e9;

/// Whether the weights can be counts of rows. Others only say how much each row matters.
pub(super) fn are_whole(weights: &[f64]) -> bool {
    weights.iter().all(|&weight| weight as u64 as f64 == weight)
}

/// How many independent rows each row stands for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Repeats<'a> {
    ItsWeight,
    One,
    Given(&'a [f64]),
}

/// How many rows each row counts as in a fit: 0 deletes a row and 3 makes it three. Weights whose mean
/// over the rows that remain is below 1 are scaled to a mean of 1.
pub fn as_counts(weights: &[f64]) -> Result<Cow<'_, [f64]>> {
    if let Some(row) = weights.iter().position(|weight| !(0.0..=f64::MAX).contains(weight)) {
        let weight = weights[row];
        return Err(invalid!("sample_weight must be finite and not negative, but row {row} has {weight}"));
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    ensure!(largest > 0.0, "every sample_weight is zero; at least one must be positive");
    let kept = weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let relative_mean = weights.iter().map(|weight| weight / largest).sum::<f64>() / kept;
    let mean = relative_mean * largest;
    Ok(match mean.clamp(1.0, MAX_MEAN_WEIGHT) {
        wanted if wanted == mean => Cow::from(weights),
        wanted => weights.iter().map(|weight| weight / largest / relative_mean * wanted).collect(),
    })
}
