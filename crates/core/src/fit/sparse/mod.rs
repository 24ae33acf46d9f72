//! The refit of a sum with too many cuts for a dense hessian. It has the objective of the dense one.

mod leaves;
mod newton;
mod sketch;
mod subspace;

use leaves::Leaves;
use newton::{Problem, mean_run};
use subspace::Subspace;

use super::cells::Linear;
use super::limits::Limits;
use super::newton::Coefficients;
use super::outcomes::{Frame, Outcomes, each_sum, unabsorbed_offsets};
use super::refit::{DEFAULT_LAM, Refit, with_solution};
use crate::context::Context;
use crate::data::{Encoded, Target};
use crate::error::{Result, ensure, invalid};
use crate::model::Model;
use crate::simd::{add_scaled, largest_magnitude};

/// Refits `model` under its own penalty. Its cuts keep their gains.
pub(super) fn solve(
    model: &Model,
    data: &Encoded<'_>,
    target: &Target<'_>,
    refit: &Refit,
    context: &Context,
) -> Result<Model> {
    let (lam, cuts) = (model.parts().lam.unwrap_or(DEFAULT_LAM), model.n_cuts());
    ensure!(lam > 0.0, "a refit of as many as {cuts} cuts needs a positive lam");
    if let Some(&(feature, _)) = model.parts().monotone.first() {
        let name = &model.schema().feature(feature)?.name;
        return Err(invalid!(
            "a refit of as many as {cuts} cuts cannot keep {name:?} monotone; drop trees, or lift each constraint with monotone={{{name:?}: 0}}"
        ));
    }
    let (linear, limits) = (Linear::of_any_size(model)?, Limits::new(model, refit)?);
    let (frame, size, outputs) = (Frame::of(target), linear.basis.size(), model.base().len());

    let mut mask = vec![1.0; size];
    let with_cuts = (0..model.trees().len()).filter(|&tree| model.trees()[tree].n_cuts() > 0);
    let (moving, fixed): (Vec<usize>, Vec<usize>) =
        with_cuts.partition(|&tree| limits.frozen[tree].len() <= model.trees()[tree].n_cuts());
    fixed
        .iter()
        .flat_map(|&tree| linear.nodes[tree].iter().flatten())
        .for_each(|(cut, _)| mask[cut + 1] = 0.0);
    // The model meets the constraints already, and every output has the same ones.
    let sums = limits
        .constraints(&linear, frame)
        .into_iter()
        .filter(|constraint| constraint.terms[0].0 % outputs == 0);
    let free =
        Subspace::new(mask, sums.map(|sum| sum.terms.iter().map(|&(at, by)| (at / outputs, by)).collect()));

    let outcomes = of_rows(target);
    let start = starting_point(&linear, frame, &outcomes, &free);
    let mut leaves = Leaves::new(model, &linear, &[&moving[..], &fixed].concat(), data, context)?;
    let (margins, child_weights) = (leaves.margins(&start)?, leaves.child_sums(&outcomes.weights)?);
    leaves.truncate(moving.len());
    let problem = Problem { leaves: &leaves, outcomes: &outcomes, lam, free: &free, context };
    let optimum = problem.solve(start, margins)?;

    let solution: Coefficients = optimum.chunks_exact(size).map(|own| frame.outward(own)).collect();
    let weights = (outcomes.weights.iter().sum(), &child_weights[..]);
    with_solution(model, &linear, &limits, &solution, weights, None)
}

fn of_rows(target: &Target<'_>) -> Outcomes {
    let weights: Vec<f64> = (0..target.n_rows()).map(|row| target.weight(row)).collect();
    let mut by_class = vec![vec![0.0; weights.len()]; target.totals.len()];
    for (row, &weight) in weights.iter().enumerate() {
        each_sum(target, row, weight, |sum, amount| by_class[sum][row] = amount);
    }
    Outcomes::new(target.loss, by_class, unabsorbed_offsets(target, || 0..target.n_rows()), weights)
}

/// The model's own coefficients, less what is free to go and could only slow the solver.
fn starting_point(linear: &Linear, frame: Frame, outcomes: &Outcomes, free: &Subspace) -> Vec<f64> {
    let mut start: Vec<f64> = linear.coefficients.iter().flat_map(|own| frame.inward(own)).collect();
    let mut excess = start.clone();
    excess
        .iter_mut()
        .step_by(free.size())
        .zip(outcomes.prior())
        .for_each(|(intercept, prior)| *intercept -= prior);
    if largest_magnitude(&excess) <= outcomes.farthest_start() {
        let outputs = outcomes.n_outputs();
        let centres = outputs > 1 && free.dimensions() == free.size();
        excess = if centres { mean_run(&start, free.size()).repeat(outputs) } else { Vec::new() };
    }
    free.project(&mut excess);
    add_scaled(&mut start, -1.0, &excess);
    start
}
