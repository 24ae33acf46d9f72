//! A corrective fit from start to end: search on a sample, then refit on all rows.

use std::sync::Arc;

use super::grower::Grower;
use super::growth::search;
use super::local::Local;
use super::params::SumParams;
use super::policy::Policy;
use crate::context::Context;
use crate::data::{Encoded, Loss, Target};
use crate::error::Result;
use crate::fit::outcomes::Frame;
use crate::fit::refit::{Refit, solve};
use crate::model::{Model, Parts, Tree};
use crate::search::bins::Binned;
use crate::search::sample::Sample;

pub(super) fn fit(
    empty: &Model,
    data: &Encoded<'_>,
    target: &Target<'_>,
    params: &SumParams,
    context: &Context,
) -> Result<Model> {
    let policy = Policy::new(params.max_splits, target);
    let frame = Frame::of(target);
    let mut size = policy.sample_size(target);
    let mut parts = loop {
        let sample = Sample::draw(target, size, params.seed);
        let max_bins = params.max_bins.unwrap_or(policy.max_bins());
        let binned = Binned::new(data, empty.schema(), sample, max_bins, params.seed, context)?;
        let grower = Grower::new(empty, target, &binned, params, policy.balance(), context);
        let Local { sketch, .. } = search(&grower)?;
        // Where a rule parts the classes perfectly, every row has a say in its exact thresholds.
        if size < f64::MAX && !binned.sample.is_complete() && sketch.separates(&grower) {
            size = f64::MAX;
            continue;
        }
        let starts = sketch.coefficients.iter().zip(grower.outcomes.prior());
        let base = starts.zip(empty.base()).map(|((own, prior), base)| base + (own[0] - prior) * frame.scale);
        let lam = Policy::lam(&sketch.coefficients, grower.information) * sketch.dispersions[1];
        // Two digits, so that the penalty can be quoted exactly. Poisson's has the units of the target.
        let quotable = format!("{lam:.1e}").parse().ok().filter(|_| target.loss != Loss::Poisson);
        break Parts {
            schema: Arc::new(binned.profiled(empty.schema(), context)?),
            trees: sketch.trees(frame.scale),
            base: base.collect(),
            lam: params.lam.or(quotable).or(Some(lam)),
            ..empty.parts().clone()
        };
    };
    loop {
        let model = solve(&Model::new(parts)?, data, target, &Refit::default(), context)?.model;
        let trees = model.trees().iter().map(|tree| without_unfit_cuts(tree, params.min_weight, frame));
        let trees: Vec<Tree> = trees.filter(|tree| tree.n_cuts() > 0).collect();
        if trees == model.trees() {
            return Ok(model);
        }
        parts = Parts { trees, ..model.parts().clone() };
    }
}

/// The tree less the cuts that all rows show to be too thin, or that a constraint has flattened.
fn without_unfit_cuts(tree: &Tree, min_weight: f64, frame: Frame) -> Tree {
    let mut tree = tree.clone();
    for node in (0..tree.n_nodes()).rev() {
        let Some(left) = tree.split_at(node).map(|split| split.children().start) else { continue };
        let thin = tree.weight(left).min(tree.weight(left + 1)) < min_weight * (1.0 - 1e-6);
        let terminal = tree.split_at(left).or(tree.split_at(left + 1)).is_none();
        let mut sides = tree.value(left).iter().zip(tree.value(left + 1));
        if thin || terminal && sides.all(|(left, right)| (left - right).abs() < 1e-9 * frame.scale) {
            tree = tree.cut_back(node);
        }
    }
    tree
}
