//! Newton's method with conjugate gradients. Vectors hold a run of coefficients, or of rows, per output.

use super::leaves::Leaves;
use super::sketch::Sketch;
use super::subspace::Subspace;
use crate::context::Context;
use crate::error::{Result, invalid};
use crate::fit::outcomes::Outcomes;
use crate::simd::{add_scaled, dot, largest_magnitude, vectorized};

const MAX_NEWTON_STEPS: usize = 200;
const MAX_PRODUCTS: usize = 300;
/// The solver stops after a step this short, which leaves a small share of it to go.
const TOLERANCE: f64 = 1e-7;
/// The share of the gradient that a step may leave.
const FORCING: f64 = 0.05;
/// No coefficient moves further in one step: beyond it the quadratic model says little.
const MAX_STEP: f64 = 2.0;
/// The sketch is drawn anew once the rows' hessians have changed by this share.
const MAX_DRIFT: f64 = 0.5;

/// Minimise the loss plus `lam / 2` times the squared steps, moving only within `free`.
pub(super) struct Problem<'a> {
    pub leaves: &'a Leaves<'a>,
    pub outcomes: &'a Outcomes,
    pub lam: f64,
    pub free: &'a Subspace,
    pub context: &'a Context,
}

/// The objective's second derivatives at one point.
struct Curvature {
    /// Each row's hessian; among three classes or more, its weight.
    weights: Vec<f64>,
    /// Each row's probabilities of three classes or more.
    shares: Vec<f64>,
}

impl Problem<'_> {
    /// The optimum, starting from a `point` at which the rows have these `margins`.
    pub fn solve(&self, mut point: Vec<f64>, mut margins: Vec<f64>) -> Result<Vec<f64>> {
        let (mut slopes, mut hessians) = self.derivatives(&margins);
        let draw = |hessians: &[f64]| Sketch::new(self.leaves, hessians, self.lam, self.free, self.context);
        let (mut sketch, mut sketched) = (draw(&hessians)?, hessians.clone());
        for _ in 0..MAX_NEWTON_STEPS {
            let drift: f64 = hessians.iter().zip(&sketched).map(|(new, old)| (new - old).abs()).sum();
            if drift > MAX_DRIFT * hessians.iter().sum::<f64>() {
                (sketch, sketched) = (draw(&hessians)?, hessians.clone());
            }
            let mut gradient = self.leaves.products(&slopes)?;
            add_scaled(&mut gradient, 1.0, &self.ridge(&point));
            self.free.project(&mut gradient);
            let step = self.newton_step(&gradient, &self.curvature(&margins, &hessians), &sketch)?;
            let (length, descent) = (largest_magnitude(&step), -dot(&gradient, &step));
            if length <= TOLERANCE {
                add_scaled(&mut point, 1.0, &step);
                return Ok(point);
            }
            let (shift, from) = (self.leaves.margins(&step)?, (point.clone(), margins.clone()));
            let mut scale = (MAX_STEP * self.outcomes.reach() / length).min(1.0);
            for _ in 0..30 {
                (point, margins) = from.clone();
                add_scaled(&mut point, scale, &step);
                add_scaled(&mut margins, scale, &shift);
                (slopes, hessians) = self.derivatives(&margins);
                // The slope along the step tells an overshoot without the cost of logarithms.
                let ascent = dot(&slopes, &shift) + dot(&self.ridge(&point), &step);
                if ascent <= descent / 2.0 {
                    break;
                }
                scale *= (descent / (descent + ascent)).max(0.1);
            }
        }
        Err(invalid!("the refit did not converge; raise lam"))
    }

    /// Each margin's gradient, and each row's hessian, averaged over the outputs.
    fn derivatives(&self, margins: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (mut slopes, mut hessians) = (margins.to_vec(), vec![0.0; margins.len()]);
        vectorized!(self.outcomes.derivatives(0, &mut slopes, &mut hessians));
        (slopes, mean_run(&hessians, self.outcomes.weights.len()))
    }

    fn curvature(&self, margins: &[f64], hessians: &[f64]) -> Curvature {
        if self.outcomes.n_outputs() == 1 {
            return Curvature { weights: hessians.to_vec(), shares: Vec::new() };
        }
        let mut shares = margins.to_vec();
        vectorized!(self.outcomes.probabilities(0, &mut shares));
        Curvature { weights: self.outcomes.masses(0, hessians.len()), shares }
    }

    /// The penalty's gradient at `values`, which is also its hessian times them.
    fn ridge(&self, values: &[f64]) -> Vec<f64> {
        let mut scaled: Vec<f64> = values.iter().map(|value| self.lam * value).collect();
        scaled.iter_mut().step_by(self.free.size()).for_each(|intercept| *intercept = 0.0);
        scaled
    }

    /// The hessian times `direction`.
    fn product(&self, direction: &[f64], curvature: &Curvature) -> Result<Vec<f64>> {
        let Curvature { weights, shares } = curvature;
        let (mut shifts, rows) = (self.leaves.margins(direction)?, weights.len());
        let mut expected = vec![0.0; rows];
        for (shifts, shares) in shifts.chunks_exact(rows).zip(shares.chunks_exact(rows)) {
            expected
                .iter_mut()
                .zip(shifts.iter().zip(shares))
                .for_each(|(sum, (shift, share))| *sum += share * shift);
        }
        for shifts in shifts.chunks_exact_mut(rows) {
            for (shift, (weight, expected)) in shifts.iter_mut().zip(weights.iter().zip(&expected)) {
                *shift = weight * (*shift - expected);
            }
        }
        shifts.iter_mut().zip(shares).for_each(|(shift, share)| *shift *= share);
        let mut image = self.leaves.products(&shifts)?;
        add_scaled(&mut image, 1.0, &self.ridge(direction));
        self.free.project(&mut image);
        Ok(image)
    }

    fn preconditioned(&self, residual: &[f64], sketch: &Sketch) -> Vec<f64> {
        let (mut solved, size) = (residual.to_vec(), self.free.size());
        // No loss tells a shift of all classes, so there the penalty is the whole curvature.
        let shared = if solved.len() > size { mean_run(residual, size) } else { Vec::new() };
        solved.chunks_exact_mut(size).for_each(|run| add_scaled(run, -1.0, &shared));
        sketch.solve(&mut solved);
        solved.chunks_exact_mut(size).for_each(|run| add_scaled(run, self.lam.recip(), &shared));
        self.free.project(&mut solved);
        solved
    }

    fn newton_step(&self, gradient: &[f64], curvature: &Curvature, sketch: &Sketch) -> Result<Vec<f64>> {
        let mut step = vec![0.0; gradient.len()];
        let mut residual: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
        let mut direction = self.preconditioned(&residual, sketch);
        let mut remaining = dot(&residual, &direction);
        let enough = remaining * FORCING.powi(2);
        for _ in 0..MAX_PRODUCTS {
            let image = self.product(&direction, curvature)?;
            let length = remaining / dot(&direction, &image);
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            add_scaled(&mut step, length, &direction);
            add_scaled(&mut residual, -length, &image);
            let mut next = self.preconditioned(&residual, sketch);
            let before = std::mem::replace(&mut remaining, dot(&residual, &next));
            if remaining <= enough {
                break;
            }
            add_scaled(&mut next, remaining / before, &direction);
            direction = next;
        }
        Ok(step)
    }
}

/// The mean of the runs of this length.
pub(super) fn mean_run(values: &[f64], length: usize) -> Vec<f64> {
    let mut mean = vec![0.0; length];
    values
        .chunks_exact(length)
        .for_each(|run| add_scaled(&mut mean, length as f64 / values.len() as f64, run));
    mean
}
