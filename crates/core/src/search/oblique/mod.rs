//! The search for a cut on a weighted sum of features. It proposes directions; each becomes a binned
//! column, which the caller scores as it scores a feature.

mod direction;
mod projection;

use std::sync::{Arc, OnceLock};

use direction::{Addend, Terms, ridge_direction, shortened};
pub(crate) use projection::Projection;

use super::bins::Binned;
use super::histogram::{RowStats, Totals, Units, totals_by_bin};
use super::scan::Scan;
use crate::context::Context;
use crate::error::Result;
use crate::settings::{at_least_one, within};

const MOST_FEATURES: usize = 16;
const MOST_SUBSETS: usize = 1000;

/// The factors by which each coefficient of the best direction is then tried larger and smaller.
const TURNS: [f64; 4] = [2.0, 1.4, 1.17, 1.07];

/// How a sum of trees looks for cuts on several features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Oblique {
    /// The most features in one cut, up to 16. With 1 no cut is oblique.
    pub max_features: usize,
    /// The groups of features that each leaf tries, up to 1000.
    pub n_subsets: usize,
    /// The cuts of the budget that an oblique one spends.
    pub cost: usize,
}

impl Oblique {
    pub(crate) fn check(self) -> Result<()> {
        let Self { max_features, n_subsets, cost } = self;
        within("max_oblique_features", max_features, 1..=MOST_FEATURES)?;
        within("n_subsets", n_subsets, 1..=MOST_SUBSETS)?;
        at_least_one("oblique_cost", cost)
    }
}

/// The features that may be added up, with their values once they have been needed.
pub(crate) struct Directions<'a> {
    binned: &'a Binned<'a>,
    context: &'a Context,
    settings: Oblique,
    max_bins: usize,
    features: Vec<usize>,
    addends: Vec<OnceLock<Addend>>,
}

/// The rows of a leaf, and the derivatives of all rows.
#[derive(Clone, Copy)]
pub(crate) struct Residuals<'a> {
    pub rows: &'a [u32],
    pub stats: &'a [RowStats],
    pub units: &'a Units,
}

impl<'a> Directions<'a> {
    pub fn new(
        binned: &'a Binned<'a>,
        mut features: Vec<usize>,
        settings: Oblique,
        max_bins: usize,
        context: &'a Context,
    ) -> Self {
        features.retain(|&feature| binned.features[feature].n_regular > 1);
        let addends = binned.features.iter().map(|_| OnceLock::new()).collect();
        Self { binned, context, settings, max_bins, features, addends }
    }

    /// The best that `score` finds along the directions of a leaf's most promising features. It gives a
    /// projection's net gain with whatever the caller needs, and `None` to reject it.
    /// Of several outputs, the one with the most to gain from a plain cut leads.
    pub fn best<'r, T>(
        &self,
        outputs: impl Iterator<Item = Residuals<'r>>,
        score: impl Fn(Arc<Projection>) -> Option<(f64, T)>,
    ) -> Option<(f64, T)> {
        let rankings = outputs.map(|leaf| (self.ranked(leaf), leaf)).filter(|found| found.0.len() > 1);
        let (ranked, leaf) = rankings.max_by(|a, b| a.0[0].0.total_cmp(&b.0[0].0))?;
        let tried = |terms: Terms| {
            self.context.checkpoint().ok()?;
            Some((score(self.project(&terms, leaf.rows))?, terms))
        };
        let better = |a: ((f64, T), Terms), b: ((f64, T), Terms)| if b.0.0 > a.0.0 { b } else { a };
        let groups = subsets(ranked.len(), self.settings.max_features).take(self.settings.n_subsets);
        let directions = groups.filter_map(|group| {
            self.context.checkpoint().ok()?;
            let addends: Vec<_> = group.iter().map(|&rank| self.addend(ranked[rank].1)).collect();
            ridge_direction(&addends, leaf)
        });
        let mut best = directions.filter_map(tried).reduce(better).filter(|best| best.0.0 > 0.0)?;
        // A regression finds the slope of the whole leaf, while a cut needs that of one boundary.
        for turn in TURNS {
            for term in 1..best.1.len() {
                let turned = [turn, turn.recip()].map(|factor| {
                    let mut terms = best.1.clone();
                    terms[term].1 *= factor;
                    shortened(terms).filter(|terms| *terms != best.1)
                });
                best = turned.into_iter().flatten().filter_map(tried).fold(best, better);
            }
        }
        Some(best.0)
    }

    /// The sum of `terms` on `rows`, binned.
    pub fn project(&self, terms: &[(u32, f64)], rows: &[u32]) -> Arc<Projection> {
        let addends: Vec<_> = terms.iter().map(|term| self.addend(term.0 as usize)).collect();
        Arc::new(Projection::new(self.binned, terms, &addends, rows, self.max_bins))
    }

    fn addend(&self, feature: usize) -> &Addend {
        self.addends[feature].get_or_init(|| Addend::new(self.binned, feature))
    }

    /// The plain gain of each feature's best threshold in the leaf, best first.
    fn ranked(&self, Residuals { rows, stats, units }: Residuals<'_>) -> Vec<(f64, usize)> {
        let worth = |totals: Totals| totals.gradient.powi(2) / (totals.hessian + 1.0);
        let gain = |&feature: &usize| {
            let (layout, column) = (&self.binned.features[feature], &self.binned.columns[feature]);
            let bins = totals_by_bin(rows, column, layout.n_bins(), stats, units);
            let scan = Scan::new(feature, layout, bins[..layout.n_regular].to_vec(), 0.0);
            let gains = scan.stops(0, 0.0).map(|stop| worth(stop.left) + worth(scan.total - stop.left));
            Some((gains.reduce(f64::max)? - worth(scan.total), feature))
        };
        let mut gains: Vec<_> = self.features.iter().filter_map(gain).collect();
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        gains
    }
}

/// The subsets of up to `size` numbers below `count`, all those of small numbers first.
fn subsets(count: usize, size: usize) -> impl Iterator<Item = Vec<usize>> {
    let first = Some((0..size.min(count)).collect::<Vec<_>>()).filter(|first| first.len() > 1);
    std::iter::successors(first, move |last| {
        let free = (0..last.len()).find(|&at| last[at] + 1 < last.get(at + 1).copied().unwrap_or(count))?;
        Some((0..free).chain([last[free] + 1]).chain(last[free + 1..].iter().copied()).collect())
    })
}
