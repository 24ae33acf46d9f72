//! The cuts that could stand in for one of a model's own.

use super::grower::Grower;
use super::local::Local;
use super::params::SumParams;
use super::sketch::Sketch;
use crate::context::Context;
use crate::data::{Encoded, Table, Target};
use crate::error::{Result, ensure};
use crate::fit::cells::Linear;
use crate::fit::outcomes::Frame;
use crate::fit::refit::{DEFAULT_LAM, Refit, solve};
use crate::model::{Model, Region, Split};
use crate::search::bins::Binned;
use crate::search::placement::{Placed, Window, place, select};
use crate::search::sample::Sample;
use crate::settings::at_least_one;

const SAMPLE_SIZE: f64 = 12_288.0;
/// Few, because thresholds are refined on the raw values.
const BINS: usize = 63;

/// One cut that a node could have.
#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    /// The cut.
    pub split: Split,
    /// The mean log-loss, squared error or deviance with this cut, after refitting all leaves.
    pub loss: f64,
    /// `loss` less that of the node's own cut.
    pub delta: f64,
    /// Whether this is the node's own cut.
    pub current: bool,
}

impl Model {
    /// The node's own cut and the best cut on each other feature, by ascending loss after a refit:
    /// the best `top` among those whose loss exceeds the own cut's by at most the share `epsilon`.
    /// The subtrees below the node stay as they are.
    pub fn cut_alternatives(
        &self,
        table: &Table<'_>,
        target: &Target<'_>,
        (tree, node): (usize, usize),
        top: usize,
        epsilon: f64,
        context: &Context,
    ) -> Result<Vec<Alternative>> {
        let own = self.inner_node(tree, node)?;
        at_least_one("top", top)?;
        ensure!(epsilon >= 0.0, "epsilon must not be negative, not {epsilon}");
        let data = self.training_data(table, target, (0..self.schema().features.len()).collect())?;
        context.enter(|| {
            let variant = |split: Split| {
                let split = Split { first_child: own.first_child, order: own.order, ..split };
                let mut parts = self.parts().clone();
                parts.trees[tree].split_at_mut(node).into_iter().for_each(|old| *old = split.clone());
                let is_rival = (&split.test, split.missing) != (&own.test, own.missing)
                    && !parts.trees[tree].regions(&self.schema().features).iter().any(Region::is_empty);
                is_rival.then(|| Ok((split, Self::new(parts)?)))
            };
            // The ranking on the sample is rough, so one more than asked for is refitted.
            let mut variants = self.with_rival_splits(&data, target, (tree, node), context, |splits| {
                splits.filter_map(variant).take(top).collect::<Result<Vec<_>>>()
            })?;
            variants.insert(0, (own.clone(), self.clone()));
            let loss = |(_, model): &(Split, Model)| {
                Ok(solve(model, &data, target, &Refit::default(), context)?.loss)
            };
            let losses: Vec<f64> =
                context.map(data.n_rows(), &variants, loss)?.into_iter().collect::<Result<_>>()?;
            let alternative = |(index, ((split, _), &loss)): (usize, ((Split, _), &f64))| Alternative {
                split,
                loss,
                delta: loss - losses[0],
                current: index == 0,
            };
            let mut found: Vec<Alternative> =
                variants.into_iter().zip(&losses).enumerate().map(alternative).collect();
            found.retain(|alternative| alternative.delta <= epsilon * losses[0]);
            found.sort_by(|a, b| a.loss.total_cmp(&b.loss));
            found.truncate(top);
            Ok(found)
        })
    }

    /// Gives `visit` the best cut of each feature were `node` a leaf, best first, judged on a sample.
    fn with_rival_splits<T>(
        &self,
        data: &Encoded<'_>,
        target: &Target<'_>,
        (tree, node): (usize, usize),
        context: &Context,
        visit: impl FnOnce(&mut dyn Iterator<Item = Split>) -> Result<T>,
    ) -> Result<T> {
        let mut parts = self.parts().clone();
        parts.trees[tree] = parts.trees[tree].cut_back(node);
        let without = Self::new(parts)?;
        let linear = Linear::new(&without)?;
        let binned =
            Binned::new(data, self.schema(), Sample::draw(target, SAMPLE_SIZE, 0), BINS, 0, context)?;
        let params = SumParams::budget(self.n_cuts());
        let grower = Grower::new(self, target, &binned, &params, 0.0, context);
        let sketch = sketch_of(&without, &linear, target, &grower);
        let local = Local::new(&grower, sketch, self.parts().lam.or(Some(DEFAULT_LAM)))?;
        let leaf = linear.nodes[tree][node];
        let pairs: Vec<_> = (0..self.schema().features.len()).map(|feature| (leaf, feature)).collect();
        let placed = |candidate: super::gain::Candidate| {
            let refine = |window: &Window<'_>| candidate.refine(&grower, &local, window, 0.0);
            Split { gain: candidate.gain, ..place(&binned, &candidate.cut, &candidate.rows, refine).split }
        };
        visit(&mut local.candidates(&grower, &pairs)?.into_iter().map(placed))
    }
}

/// The model's cuts on the grower's sample.
pub(super) fn sketch_of(model: &Model, linear: &Linear, target: &Target<'_>, grower: &Grower<'_>) -> Sketch {
    let mut sketch = grower.empty_sketch();
    let (features, Binned { data, sample, .. }) = (&model.schema().features, grower.binned);
    let mut columns = vec![Vec::new(); features.len()];
    model
        .used_features()
        .into_iter()
        .for_each(|feature| columns[feature] = data.gathered(feature, &sample.rows));
    for (tree, nodes) in model.trees().iter().zip(&linear.nodes) {
        for (node, split) in tree.cuts() {
            let goes_left = |row| split.branch(features, &|feature| columns[feature][row as usize]) == 0;
            let left_rows = select(&sketch.rows(nodes[node]), goes_left);
            sketch.push(nodes[node], Placed { split: split.clone(), left_rows }, 0.0, |_| false);
        }
    }
    sketch.coefficients = linear.coefficients.iter().map(|own| Frame::of(target).inward(own)).collect();
    sketch
}
