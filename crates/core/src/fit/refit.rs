//! The exact joint optimum of a model's leaf values, under frozen leaves and monotone constraints.

use std::collections::BTreeMap;

use super::cells::{Cells, Linear, most_cuts};
use super::limits::Limits;
use super::newton::{Coefficients, Expansion, Precision, Problem, interleaved};
use super::outcomes::{Frame, mean_loss};
use crate::context::Context;
use crate::data::{Encoded, Table, Target};
use crate::error::{Result, ensure, invalid};
use crate::model::{Direction, Model, Parts};

/// The penalty for a model that does not carry one.
pub(super) const DEFAULT_LAM: f64 = 8.0;

/// What [`Model::refit_leaves`] may change. The default refits everything as the fit did.
#[derive(Clone, Debug, Default)]
pub struct Refit {
    /// The ridge penalty on each cut's step; by default the model's own.
    pub lam: Option<f64>,
    /// The trees to refit; by default all.
    pub trees: Option<Vec<usize>>,
    /// The `(tree, leaf)` handles that keep their values.
    pub frozen: Vec<(usize, usize)>,
    /// Whether the base keeps its value.
    pub keep_base: bool,
    /// Constraints that join the model's own; `None` lifts the one on that feature.
    pub monotone: Vec<(usize, Option<Direction>)>,
}

impl Model {
    /// Solves for the leaf values that minimise the model's loss plus `lam / 2` times the sum of the
    /// squared steps, and counts the node weights and gains anew. A cut's step is the difference between its
    /// children, where an inner node stands at the midpoint of its own two.
    pub fn refit_leaves(
        &self,
        table: &Table<'_>,
        target: &Target<'_>,
        refit: &Refit,
        context: &Context,
    ) -> Result<Self> {
        let data = self.training_data(table, target, self.used_features())?;
        let lam = refit.lam.or(self.parts().lam).unwrap_or(DEFAULT_LAM);
        let mut monotone: BTreeMap<_, _> =
            self.parts().monotone.iter().map(|&(f, way)| (f, Some(way))).collect();
        monotone.extend(refit.monotone.iter().copied());
        let monotone: Vec<_> =
            monotone.into_iter().filter_map(|(feature, way)| Some((feature, way?))).collect();
        let line = self.refit_line(refit, table.n_rows(), lam)?;
        let offset = target.offsets.is_some();
        let start = Self::new(Parts { lam: Some(lam), monotone, offset, ..self.logged(line) })?;
        if self.n_cuts() > most_cuts(self.base().len()) {
            return context.enter(|| super::sparse::solve(&start, &data, target, refit, context));
        }
        Ok(context.enter(|| solve(&start, &data, target, refit, context))?.model)
    }

    /// Binds `features` of the table for a refit, or says why this model cannot have one.
    pub(super) fn training_data<'a>(
        &'a self,
        table: &'a Table<'a>,
        target: &Target<'_>,
        features: Vec<usize>,
    ) -> Result<Encoded<'a>> {
        self.ensure_no_vote("a refit")?;
        let loss = self
            .loss()
            .ok_or_else(|| invalid!("a refit needs a sum of margins, not a mean or class shares"))?;
        let (own, given) = (self.schema().classes.len(), target.classes.len());
        ensure!(loss == target.loss, "the model has the loss {loss:?}, and the target {:?}", target.loss);
        ensure!(own == given, "the model has {own} classes, and the target {given}");
        ensure!(
            target.offsets.is_some() || !self.parts().offset,
            "the model was fitted with an offset; pass one"
        );
        target.check(table.n_rows())?;
        Encoded::new(table, self.schema(), features)
    }

    /// The log's line for a refit, which also checks its handles.
    fn refit_line(&self, refit: &Refit, rows: usize, lam: f64) -> Result<String> {
        let mut line = format!("refit_leaves: {rows} rows, lam {lam}");
        if let Some(trees) = &refit.trees {
            trees.iter().try_for_each(|&tree| self.tree(tree).map(drop))?;
            line += &format!(", trees {trees:?}");
        }
        if !refit.frozen.is_empty() {
            refit.frozen.iter().try_for_each(|&(tree, leaf)| self.leaf(tree, leaf).map(drop))?;
            line += &format!(", frozen {:?}", refit.frozen);
        }
        if refit.keep_base {
            line += ", base kept";
        }
        for &(feature, way) in &refit.monotone {
            let way = way.map_or("free".to_owned(), |way| format!("{way:?}").to_lowercase());
            line += &format!(", {} {way}", self.schema().feature(feature)?.label());
        }
        Ok(line)
    }
}

/// A refitted model and its mean log-loss, squared error or deviance.
pub(super) struct Solved {
    pub model: Model,
    pub loss: f64,
}

/// Refits `model` under its own penalty and monotone constraints, starting from its values.
pub(super) fn solve(
    model: &Model,
    data: &Encoded<'_>,
    target: &Target<'_>,
    refit: &Refit,
    context: &Context,
) -> Result<Solved> {
    let linear = Linear::new(model)?;
    let cells = Cells::new(model, &linear, data, target, context)?;
    let (basis, frame) = (&linear.basis, Frame::of(target));
    let limits = Limits::new(model, refit)?;
    let problem = Problem {
        design: &cells.design,
        basis,
        outcomes: &cells.outcomes,
        scale: 1.0,
        lam: model.parts().lam.unwrap_or(DEFAULT_LAM),
        constraints: &limits.constraints(&linear, frame),
        context,
    };
    let mut start: Coefficients = linear.coefficients.iter().map(|own| frame.inward(own)).collect();
    let reach = cells.outcomes.farthest_start();
    for (own, prior) in start.iter_mut().zip(cells.outcomes.prior()) {
        if (own[0] - prior).abs() > reach || own[1..].iter().any(|step| step.abs() > reach) {
            own.fill(0.0);
            own[0] = prior;
        }
    }
    let Expansion { optimum, curvatures, .. } = problem.solve(&start, Precision::EXACT)?;
    let gains = curvatures[0].sequential_gains(&interleaved(&optimum));
    let gains: Vec<f64> = gains.chunks_exact(optimum.len()).map(|own| own.iter().sum()).collect();
    let solution: Coefficients = optimum.iter().map(|own| frame.outward(own)).collect();

    let (total, child_weights) = cells.node_weights(basis);
    let model = with_solution(model, &linear, &limits, &solution, (total, &child_weights), Some(&gains))?;
    Ok(Solved { model, loss: mean_loss(target, problem.loss(&optimum)?) })
}

/// `model` with these coefficients, these weights of all rows and of each cut's children, and any new gains.
pub(super) fn with_solution(
    model: &Model,
    Linear { basis, nodes, .. }: &Linear,
    limits: &Limits<'_>,
    solution: &Coefficients,
    (total, child_weights): (f64, &[[f64; 2]]),
    gains: Option<&[f64]>,
) -> Result<Model> {
    let mut parts = model.parts().clone();
    parts.base = solution.iter().map(|own| own[0]).collect();
    for (tree, nodes) in parts.trees.iter_mut().zip(nodes) {
        for (node, &place) in nodes.iter().enumerate() {
            tree.value_mut(node)
                .iter_mut()
                .zip(solution)
                .for_each(|(value, own)| *value = basis.value(place, own));
            tree.set_weight(node, place.map_or(total, |(cut, side)| child_weights[cut][side as usize]));
            if let (Some(split), Some(gains)) = (tree.split_at_mut(node), gains) {
                split.gain = nodes[split.children().start].map_or(0.0, |(cut, _)| gains[cut + 1]);
            }
        }
        tree.pool_leaves();
    }
    limits.settle(&mut parts);
    Model::new(parts)
}
