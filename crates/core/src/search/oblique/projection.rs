//! A weighted sum of features as a binned column.

use std::sync::Arc;

use super::direction::{Addend, decimals};
use crate::model::Test;
use crate::search::bins::{Binned, FeatureBins};
use crate::search::scan::BinCut;

/// The sums of a leaf's rows. The other rows of the sample count as missing.
#[derive(Debug)]
pub(crate) struct Projection {
    pub terms: Box<[(u32, f64)]>,
    pub layout: FeatureBins,
    pub column: Vec<u8>,
    pub sums: Vec<f64>,
    /// Where the sums are short decimals, `sums` counts them in steps of their last digit, and this is
    /// the number of steps in 1.
    steps: Option<f64>,
}

impl BinCut {
    /// The bins that the cut parts, and each sampled row's.
    pub fn bins<'a>(&'a self, binned: &'a Binned<'_>) -> (&'a FeatureBins, &'a [u8]) {
        match &self.projection {
            Some(sum) => (&sum.layout, &sum.column),
            None => (&binned.features[self.feature], &binned.columns[self.feature]),
        }
    }

    /// This cut as one of `projection`, whose bins it was found on. Parting only the missing sums from
    /// the others needs no direction, and is refused.
    pub fn along(self, projection: Arc<Projection>) -> Option<Self> {
        self.boundary.map(|_| Self { projection: Some(projection), ..self })
    }
}

impl Projection {
    pub(super) fn new(
        binned: &Binned<'_>,
        terms: &[(u32, f64)],
        addends: &[&Addend],
        rows: &[u32],
        max_bins: usize,
    ) -> Self {
        let places =
            terms.iter().zip(addends).map(|(term, addend)| Some(decimals(&[term.1])? + addend.decimals?));
        let places = places.collect::<Option<Vec<_>>>().and_then(|places| places.into_iter().max());
        let steps = places.filter(|&places| places > 0).map(|places| 10f64.powi(places));
        let (mut own, mut sums) = (vec![0.0; rows.len()], vec![f64::NAN; binned.sample.len()]);
        for (&(_, by), Addend { values, .. }) in terms.iter().zip(addends) {
            own.iter_mut().zip(rows).for_each(|(sum, &row)| *sum += by * values[row as usize]);
        }
        for (&row, sum) in rows.iter().zip(own) {
            sums[row as usize] = steps.map_or(sum, |steps| (sum * steps).round());
        }
        let (layout, column) = binned.derived(&sums, rows, max_bins);
        Self { terms: terms.into(), layout, column, sums, steps }
    }

    /// The test for `sums <= at`. Between two steps, no rounding error can take a row across, so
    /// a reader who adds in decimals reaches the model's leaf.
    pub fn test(&self, at: f64) -> Test {
        let at = self.steps.map_or(at, |steps| (at.floor() + 0.5) / steps);
        Test::Oblique { terms: self.terms.clone(), at }
    }
}
