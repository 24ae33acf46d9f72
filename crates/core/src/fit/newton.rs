//! Newton's method for all coefficients of a sum at once.

use super::basis::Basis;
use super::curvature::{Curvature, descend};
use super::design::Design;
use super::outcomes::Outcomes;
use super::projection::{Constraint, project};
use crate::context::Context;
use crate::data::Loss;
use crate::error::Result;
use crate::search::histogram::{RowStats, Totals, Units};
use crate::simd::{add_scaled, dot, largest_magnitude, vectorized};

/// The margins of one task, over all outputs.
const TASK_MARGINS: usize = 4096;
const MAX_ITERATIONS: usize = 200;

/// No coefficient moves further in one step: beyond it the quadratic model says little.
const MAX_STEP: f64 = 2.0;

/// The coefficients of each output.
pub(super) type Coefficients = Vec<Vec<f64>>;

/// Minimise `scale` times the loss plus `lam / 2` times the squared coefficients of the cuts.
pub(super) struct Problem<'a> {
    pub design: &'a Design,
    pub basis: &'a Basis,
    pub outcomes: &'a Outcomes,
    pub scale: f64,
    pub lam: f64,
    /// On the interleaved coefficients.
    pub constraints: &'a [Constraint],
    pub context: &'a Context,
}

/// The derivatives of each row, per output.
pub(super) struct Derivatives {
    pub stats: Vec<Vec<RowStats>>,
    pub units: Units,
}

/// The objective around one point.
pub(super) struct Expansion {
    /// Where the derivatives were taken.
    pub point: Coefficients,
    pub derivatives: Derivatives,
    /// One block per output for a search; one for all of a final model.
    pub curvatures: Vec<Curvature>,
    /// The constrained minimum of the quadratic model.
    pub optimum: Coefficients,
}

/// When to stop, and how stale the curvature may be by then.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    /// The longest step that is left untaken.
    step: f64,
    /// How far the coefficients may move before the curvature is taken anew.
    drift: f64,
    /// Whether the curvature between outputs counts.
    joint: bool,
}

impl Precision {
    /// For a search, which goes on with the curvature and so needs it to match the rows' derivatives.
    pub const ROUGH: Self = Self { step: 0.5, drift: 0.0, joint: false };

    /// For a final model. Near the end, the curvature in hand gains two digits a step.
    pub const EXACT: Self = Self { step: 1e-10, drift: 0.05, joint: true };
}

impl Problem<'_> {
    pub fn solve(&self, start: &[Vec<f64>], precision: Precision) -> Result<Expansion> {
        let (outputs, reach) = (start.len(), self.outcomes.reach());
        let mut point = interleaved(start);
        if outputs > 1 && self.constraints.is_empty() {
            point.chunks_exact_mut(outputs).for_each(centre);
        }
        let stats = vec![vec![[0; 4]; self.design.n_rows()]; outputs];
        let mut derivatives = Derivatives { stats, units: self.outcomes.units };
        let curvatures_at = |point: &[f64], derivatives: &Derivatives| match precision.joint && outputs > 1 {
            true => self.joint_curvature(point).map(|curvature| vec![curvature]),
            false => self.separate_curvatures(derivatives),
        };
        let mut gradient = self.gradient(&point, &mut derivatives)?;
        let mut curvatures = curvatures_at(&point, &derivatives)?;
        // Steps between feasible points stay feasible, however they are shortened.
        let unprojected = point.clone();
        project(&mut point, &curvatures[0].factor, self.constraints)?;
        if point != unprojected {
            gradient = self.gradient(&point, &mut derivatives)?;
            curvatures = curvatures_at(&point, &derivatives)?;
        }
        let (mut iterations, mut drift) = (0, 0.0);
        loop {
            let mut optimum = point.clone();
            descend(&mut optimum, &curvatures, &gradient);
            project(&mut optimum, &curvatures[0].factor, self.constraints)?;
            let step: Vec<f64> = optimum.iter().zip(&point).map(|(to, from)| to - from).collect();
            let length = largest_magnitude(&step);
            let descent = -dot(&gradient, &step);
            iterations += 1;
            let arrived = length <= precision.step || descent <= 0.0;
            // Only without a penalty can the minimum lie at infinity.
            if arrived || iterations == MAX_ITERATIONS {
                let optimum = by_output(if arrived { &optimum } else { &point }, outputs);
                return Ok(Expansion { point: by_output(&point, outputs), derivatives, curvatures, optimum });
            }
            let from = point.clone();
            let mut scale = (MAX_STEP * reach / length).min(1.0);
            for _ in 0..30 {
                point.clone_from(&from);
                add_scaled(&mut point, scale, &step);
                gradient = self.gradient(&point, &mut derivatives)?;
                // The slope along the step tells an overshoot without the cost of logarithms.
                let ascent = dot(&gradient, &step);
                if ascent <= descent / 2.0 {
                    break;
                }
                scale *= (descent / (descent + ascent)).max(0.1);
            }
            drift += scale * length;
            if drift > precision.drift * reach {
                (curvatures, drift) = (curvatures_at(&point, &derivatives)?, 0.0);
            }
        }
    }

    /// The loss at `point`, unscaled and without the penalty.
    pub fn loss(&self, point: &[Vec<f64>]) -> Result<f64> {
        let parts = self.each_run(&interleaved(point), std::iter::repeat(()), |start, mut values, ()| {
            vectorized!(self.outcomes.losses(start, &mut values));
            values.iter().sum::<f64>()
        })?;
        Ok(parts.iter().sum())
    }

    /// For one output, the sums over the rows of what `terms` makes of each run's first row,
    /// gradients and hessians.
    pub fn survey<const N: usize>(
        &self,
        point: &[f64],
        terms: impl Fn(usize, &[f64], &[f64]) -> [f64; N] + Sync,
    ) -> Result<[f64; N]> {
        let parts = self.each_run(point, std::iter::repeat(()), |start, mut values, ()| {
            let mut hessians = vec![0.0; values.len()];
            vectorized!(self.outcomes.derivatives(start, &mut values, &mut hessians));
            terms(start, &values, &hessians)
        })?;
        Ok(std::array::from_fn(|term| parts.iter().map(|part| part[term]).sum()))
    }

    fn run_rows(&self) -> usize {
        (TASK_MARGINS / self.outcomes.n_outputs()).max(1024)
    }

    /// Calls `work` with the first row of each run of rows, their margins, and the next of `loads`.
    pub(super) fn each_run<Load: Send, T: Send>(
        &self,
        point: &[f64],
        loads: impl Iterator<Item = Load>,
        work: impl Fn(usize, Vec<f64>, Load) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (design, outputs, run) = (self.design, self.outcomes.n_outputs(), self.run_rows());
        let tables = |own: &Vec<f64>| Design::margin_tables(&self.basis.slot_values(own, design.n_slots()));
        let tables: Vec<_> = by_output(point, outputs).iter().map(tables).collect();
        let tasks = (0..design.n_rows()).step_by(run).zip(loads);
        self.context.map(design.n_rows() * outputs * (4 + design.blocks.len()), tasks, |(start, load)| {
            let rows = start..design.n_rows().min(start + run);
            let mut margins = vec![0.0; rows.len() * outputs];
            vectorized!(for (tables, margins) in tables.iter().zip(margins.chunks_exact_mut(rows.len())) {
                design.margins(tables, rows.clone(), margins);
            });
            work(start, margins, load)
        })
    }

    fn gradient(&self, point: &[f64], derivatives: &mut Derivatives) -> Result<Vec<f64>> {
        let (outcomes, outputs, run) = (self.outcomes, self.outcomes.n_outputs(), self.run_rows());
        let mut units = outcomes.units;
        if outcomes.loss != Loss::LogLoss {
            // Only the log-loss has derivatives with a bound.
            let [gradient, hessian] = self.survey(point, |_, gradients, hessians| {
                [gradients, hessians].map(|values| values.iter().map(|value| value.abs()).sum())
            })?;
            units =
                Totals { weight: units.weight, ..Units::fitting(Totals { gradient, hessian, weight: 1.0 }) };
        }
        let mut runs: Vec<_> = derivatives.stats.iter_mut().map(|stats| stats.chunks_mut(run)).collect();
        let loads = std::iter::from_fn(|| runs.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>());
        let parts = self.each_run(point, loads, |start, mut values, mut stats| {
            let (mut hessians, rows) = (vec![0.0; values.len()], values.len() / outputs);
            let mut sums = Vec::with_capacity(outputs);
            vectorized!({
                outcomes.derivatives(start, &mut values, &mut hessians);
                let runs = values.chunks_exact(rows).zip(hessians.chunks_exact(rows));
                for ((gradients, hessians), stats) in runs.zip(&mut stats) {
                    outcomes.quantize(start, units, [gradients, hessians], stats);
                    sums.push(self.design.slot_sums(start..start + rows, gradients));
                }
            });
            sums
        })?;
        derivatives.units =
            Totals { gradient: units.gradient * self.scale, hessian: units.hessian * self.scale, ..units };
        let of_output = |output: usize| {
            let mut by_slot = vec![0.0; self.design.n_slots()];
            parts.iter().for_each(|part| add_scaled(&mut by_slot, self.scale, &part[output]));
            self.basis.products(|slot| by_slot[slot])
        };
        let mut gradient = interleaved(&(0..outputs).map(of_output).collect::<Coefficients>());
        add_scaled(&mut gradient[outputs..], self.lam, &point[outputs..]);
        Ok(gradient)
    }
}

pub(super) fn interleaved(outputs: &[Vec<f64>]) -> Vec<f64> {
    (0..outputs[0].len()).flat_map(|index| outputs.iter().map(move |output| output[index])).collect()
}

fn by_output(point: &[f64], outputs: usize) -> Coefficients {
    (0..outputs).map(|output| point[output..].iter().step_by(outputs).copied().collect()).collect()
}

fn centre(values: &mut [f64]) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}
