//! The direction in which a leaf's residuals rise, with coefficients that print short.

use nalgebra::{DMatrix, DVector};

use super::Residuals;
use crate::search::bins::Binned;
use crate::search::decimal::round_to;
use crate::simd::{dot, vectorized};

/// The rows whose products are summed together: few enough to stay in cache.
const RUN_ROWS: usize = 512;

/// The share of a feature's values at each end that a regression sees pulled in.
const TAIL: f64 = 0.005;

/// The ridge penalty on standardised columns, relative to the leaf's hessian.
const RIDGE: f64 = 1e-3;

/// A term that moves the sum less than this share of what the strongest does is not worth reading.
const LEAST_INFLUENCE: f64 = 0.05;

/// `(feature, coefficient)` pairs.
pub(super) type Terms = Vec<(u32, f64)>;

/// One feature on the sample.
pub(super) struct Addend {
    feature: u32,
    pub values: Vec<f64>,
    /// The finite bounds of all but the tails.
    range: [f64; 2],
    /// How many decimals the values have, if few.
    pub decimals: Option<i32>,
}

impl Addend {
    pub fn new(binned: &Binned<'_>, feature: usize) -> Self {
        let values = binned.data.gathered(feature, &binned.sample.rows);
        let mut outline: Vec<f64> = binned.outline.draws().map(|draw| values[draw as usize]).collect();
        outline.retain(|value| value.is_finite());
        outline.sort_by(f64::total_cmp);
        let within = |tail: usize| Some([*outline.get(tail)?, outline[outline.len() - 1 - tail]]);
        let trimmed = within((outline.len() as f64 * TAIL) as usize).filter(|[low, high]| low < high);
        let range = trimmed.or_else(|| within(0)).unwrap_or_default();
        Self { feature: feature as u32, values, range, decimals: decimals(&outline) }
    }

    /// The values of `rows` from 0 to 1, so that no square overflows.
    fn scaled(&self, rows: &[u32]) -> Vec<f64> {
        let [low, high] = self.range;
        let unit = (high - low).recip();
        rows.iter().map(|&row| (self.values[row as usize].clamp(low, high) - low) * unit).collect()
    }
}

/// The decimals that show all of `values`, if there are at most two.
pub(super) fn decimals(values: &[f64]) -> Option<i32> {
    (0..=2).find(|&count| values.iter().all(|&value| round_to(value, -count) as f32 == value as f32))
}

/// The hessian-weighted ridge regression of `-gradient / hessian` on the standardised addends, over the
/// rows that have them all.
pub(super) fn ridge_direction(addends: &[&Addend], leaf: Residuals<'_>) -> Option<Terms> {
    let size = addends.len();
    // The last entry is the intercept's.
    let (mut moments, mut pulls) = (DMatrix::<f64>::zeros(size + 1, size + 1), vec![0.0; size + 1]);
    for rows in leaf.rows.chunks(RUN_ROWS) {
        let mut columns: Vec<Vec<f64>> = addends.iter().map(|addend| addend.scaled(rows)).collect();
        let totals = rows.iter().map(|&row| leaf.units.restore(leaf.stats[row as usize]));
        let (mut gradients, mut hessians): (Vec<f64>, Vec<f64>) =
            totals.map(|totals| (totals.gradient, totals.hessian)).unzip();
        for column in &mut columns {
            for (index, value) in column.iter_mut().enumerate().filter(|(_, value)| !value.is_finite()) {
                (*value, gradients[index], hessians[index]) = (0.0, 0.0, 0.0);
            }
        }
        columns.push(vec![1.0; rows.len()]);
        let mut weighted = vec![0.0; rows.len()];
        vectorized!(for (a, column) in columns.iter().enumerate() {
            pulls[a] -= dot(&gradients, column);
            weighted.iter_mut().zip(&hessians).zip(column).for_each(|((out, h), value)| *out = h * value);
            for (b, other) in columns[..=a].iter().enumerate() {
                moments[(a, b)] += dot(&weighted, other);
            }
        });
    }
    moments.fill_upper_triangle_with_lower_triangle();
    let mean = |at: usize| moments[(at, size)] / moments[(size, size)];
    let covariance = |a: usize, b: usize| moments[(a, b)] - mean(a) * moments[(b, size)];
    let spread = |at: usize| covariance(at, at).max(1e-12 * moments[(at, at)]).max(f64::MIN_POSITIVE).sqrt();
    let ridge = |a, b| covariance(a, b) / spread(a) / spread(b) + if a == b { RIDGE } else { 0.0 };
    let response = DVector::from_fn(size, |at, _| (pulls[at] - mean(at) * pulls[size]) / spread(at));
    let slopes = DMatrix::from_fn(size, size, ridge).cholesky()?.solve(&response);
    let telling = (0..size).filter(|&at| slopes[at].abs() > LEAST_INFLUENCE * slopes.amax());
    let own_units = |at: usize| slopes[at] / spread(at) / (addends[at].range[1] - addends[at].range[0]);
    shortened(telling.map(|at| (addends[at].feature, own_units(at))).collect())
}

/// The same direction, led by its smallest coefficient as 1, with two digits in the others.
pub(super) fn shortened(mut terms: Terms) -> Option<Terms> {
    terms.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    let unit = terms.first()?.1;
    for (_, by) in &mut terms {
        let ratio = Some(*by / unit).filter(|ratio| ratio.is_normal())?;
        *by = Some(round_to(ratio, ratio.abs().log10().floor() as i32 - 1)).filter(|by| by.is_finite())?;
    }
    (terms.len() > 1).then_some(terms)
}
