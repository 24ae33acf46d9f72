//! What oblique cuts cost, and how they join the candidates of a corrective round.

use std::sync::Arc;

use super::gain::Candidate;
use super::grower::Grower;
use super::local::Local;
use super::overlaps::Overlaps;
use super::params::SumParams;
use super::sketch::{Leaf, Sketch};
use crate::context::Context;
use crate::error::Result;
use crate::model::Test;
use crate::schema::Feature;
use crate::search::bins::Binned;
use crate::search::oblique::{Directions, Projection, Residuals};

/// What a cut pays for each coefficient that it chose.
const COEFFICIENT_CHARGE: f64 = 8.0;

impl SumParams {
    /// The cuts of the budget that one cut spends.
    pub(super) fn cost(&self, is_oblique: bool) -> usize {
        self.oblique.filter(|_| is_oblique).map_or(1, |oblique| oblique.cost)
    }

    /// The search for directions, if the settings leave room for an oblique cut. A monotone feature
    /// stays out of sums, so that its order can still be read from the thresholds.
    pub(super) fn directions<'a>(
        &self,
        binned: &'a Binned<'a>,
        features: &[Feature],
        max_bins: usize,
        context: &'a Context,
    ) -> Option<Directions<'a>> {
        let oblique = self.oblique.filter(|set| set.max_features > 1 && set.cost <= self.max_splits)?;
        let is_free = |&index: &usize| self.monotone.iter().all(|constraint| constraint.0 != index);
        let summable = (0..features.len()).filter(|&index| features[index].is_summable()).filter(is_free);
        Some(Directions::new(binned, summable.collect(), oblique, self.max_bins.unwrap_or(max_bins), context))
    }
}

impl Sketch {
    /// The terms of a cut, if it is oblique.
    fn terms(&self, cut: usize) -> Option<&[(u32, f64)]> {
        match &self.cuts[cut].split.test {
            Test::Oblique { terms, .. } => Some(terms),
            _ => None,
        }
    }

    pub fn cost(&self, grower: &Grower<'_>, cut: usize) -> usize {
        grower.params.cost(self.terms(cut).is_some())
    }

    /// How much of the budget the cuts spend.
    pub fn spent(&self, grower: &Grower<'_>) -> usize {
        (0..self.len()).map(|cut| self.cost(grower, cut)).sum()
    }

    fn directions(&self) -> impl Iterator<Item = &[(u32, f64)]> {
        (0..self.len()).filter_map(|cut| self.terms(cut))
    }
}

impl Local {
    /// The best oblique cut of each leaf, and the best new tree along each direction in use.
    pub fn oblique_candidates(&self, grower: &Grower<'_>, search: &Directions<'_>) -> Result<Vec<Candidate>> {
        let sketch = &self.sketch;
        let mut known: Vec<_> = sketch.directions().collect();
        known.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        known.dedup();
        let leaves = std::iter::once(None).chain(sketch.leaves().into_iter().map(Some));
        let mut tasks: Vec<_> = leaves.map(|leaf| (leaf, None)).collect();
        tasks.extend(known.into_iter().map(|terms| (None, Some(terms))));
        tasks.retain(|task| grower.params.allows(sketch.depth(task.0), sketch.n_trees()));
        let found =
            grower.context.map(16 * grower.binned.sample.len() * tasks.len(), tasks, |(leaf, terms)| {
                let rows = Arc::new(sketch.rows(leaf));
                let score =
                    |projection| self.best_oblique_cut(grower, leaf, &rows, projection, Overlaps::default());
                if let Some(terms) = terms {
                    return score(search.project(terms, &rows));
                }
                let outputs = self.outputs.iter().map(|own| Residuals {
                    rows: &rows,
                    stats: &own.stats,
                    units: &self.units,
                });
                Some(search.best(outputs, |projection| score(projection).map(|cut| (cut.net(), cut)))?.1)
            })?;
        Ok(found.into_iter().flatten().filter(|candidate| candidate.net() > 0.0).collect())
    }

    /// The best cut of a stale candidate's feature or direction, in the present state.
    pub fn rescored(&self, grower: &Grower<'_>, stale: Candidate) -> Option<Candidate> {
        match stale.cut.projection {
            Some(projection) => {
                self.best_oblique_cut(grower, stale.leaf, &stale.rows, projection, stale.overlaps)
            }
            None => self.best_cut(grower, stale.leaf, &stale.rows, stale.cut.feature, stale.overlaps),
        }
    }

    fn best_oblique_cut(
        &self,
        grower: &Grower<'_>,
        leaf: Leaf,
        rows: &Arc<Vec<u32>>,
        projection: Arc<Projection>,
        overlaps: Overlaps,
    ) -> Option<Candidate> {
        let Projection { terms, layout, column, .. } = &*projection;
        let found =
            self.best_cut_along(grower, leaf, rows, terms[0].0 as usize, (layout, column), overlaps)?;
        let in_use = self.sketch.directions().any(|known| *known == **terms);
        let chosen = if in_use { 0 } else { terms.len() - 1 };
        let charge =
            grower.charge(leaf.is_some(), layout.n_regular, 0, in_use) + COEFFICIENT_CHARGE * chosen as f64;
        Some(Candidate { cut: found.cut.along(projection)?, charge, cost: grower.params.cost(true), ..found })
    }
}
