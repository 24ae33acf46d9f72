//! A sketch with the quadratic model of its objective, in which cuts come and go without a pass
//! over the rows.

use super::dispersion::dispersions;
use super::gain::{Candidate, Move};
use super::grower::Grower;
use super::policy::Policy;
use super::sketch::{Leaf, Sketch};
use crate::error::Result;
use crate::fit::basis::Child;
use crate::fit::curvature::Curvature;
use crate::fit::newton::{Coefficients, Derivatives, Expansion, Precision, Problem};
use crate::fit::projection::Constraint;
use crate::search::histogram::{RowStats, Units};
use crate::simd::{add_scaled, vectorized};

/// How far a slot's value may move before the quadratic model is no longer trusted.
const MAX_SHIFT: f64 = 2.0;

pub(super) struct Local {
    /// Its coefficients are the minimum of the quadratic model.
    pub sketch: Sketch,
    /// The penalty, beside a loss that is scaled so that noise gains about 1.
    pub lam: f64,
    pub units: Units,
    pub outputs: Vec<Output>,
    /// The slots of the cuts that came after the expansion.
    pub added: Vec<usize>,
    /// The pairs of leaves that monotone constraints put in order.
    ordered: Vec<(Child, Child)>,
}

/// The quadratic model of one output.
pub(super) struct Output {
    /// The rows' derivatives at the point of expansion.
    pub stats: Vec<RowStats>,
    /// The fixed-point hessian of each slot's rows.
    pub slot_hessians: Vec<i32>,
    /// The inverse of the curvature, row by row.
    pub inverse: Vec<Vec<f64>>,
    /// The slot values at the point of expansion.
    origin: Vec<f64>,
    /// How far each slot's value has moved since.
    pub shift: Vec<f64>,
}

impl Output {
    /// The inverse curvature times `products`: how the present columns would imitate a new one.
    #[inline(always)]
    pub fn imitation(&self, products: &[f64]) -> Vec<f64> {
        let mut imitation = vec![0.0; products.len()];
        for (row, &product) in self.inverse.iter().zip(products).filter(|(_, product)| **product != 0.0) {
            add_scaled(&mut imitation, product, row);
        }
        imitation
    }
}

impl Local {
    /// Refits `sketch` and expands the objective there. Without `lam`, the policy chooses the penalty.
    pub fn new(grower: &Grower<'_>, mut sketch: Sketch, lam: Option<f64>) -> Result<Self> {
        let Sketch { design, basis, coefficients, .. } = &sketch;
        let Grower { outcomes, context, .. } = grower;
        let ordered = sketch.ordered_leaves(grower.monotone, grower.features);
        let in_order = |&(low, high): &(Child, Child)| {
            Constraint::at_least_zero(basis.difference_terms(Some(high), Some(low)))
        };
        let constraints: Vec<Constraint> = ordered.iter().map(in_order).collect();
        let problem =
            Problem { design, basis, outcomes, scale: 1.0, lam: 0.0, constraints: &constraints, context };
        let [sampled, dispersion] = dispersions(grower, &problem, &sketch)?;
        let lam = lam.map_or_else(|| Policy::lam(coefficients, grower.information), |lam| lam / dispersion);
        let problem = Problem { scale: sampled.recip(), lam, ..problem };
        let Expansion { point, derivatives: Derivatives { stats, units }, curvatures, optimum } =
            problem.solve(coefficients, Precision::ROUGH)?;
        let output = |((stats, curvature), point): ((_, Curvature), Vec<f64>)| {
            let (origin, inverse) =
                (basis.slot_values(&point, design.n_slots()), curvature.inverse(context)?);
            Ok(Output { stats, slot_hessians: curvature.by_slot, inverse, origin, shift: Vec::new() })
        };
        let outputs = stats.into_iter().zip(curvatures).zip(point).map(output).collect::<Result<_>>()?;
        (sketch.coefficients, sketch.dispersions) = (optimum, [sampled, dispersion]);
        let mut local = Self { sketch, lam, units, outputs, added: Vec::new(), ordered };
        local.update_shifts();
        Ok(local)
    }

    fn update_shifts(&mut self) {
        for (output, own) in self.outputs.iter_mut().zip(&self.sketch.coefficients) {
            output.shift = self.sketch.basis.slot_values(own, self.sketch.design.n_slots());
            add_scaled(&mut output.shift, -1.0, &output.origin);
        }
    }

    /// Whether the coefficients have moved too far for the quadratic model to be trusted.
    pub fn has_drifted(&self, grower: &Grower<'_>) -> bool {
        let most = MAX_SHIFT * grower.outcomes.reach();
        self.outputs.iter().flat_map(|output| &output.shift).any(|shift| shift.abs() > most)
    }

    fn restructured(&mut self, grower: &Grower<'_>) {
        self.ordered = self.sketch.ordered_leaves(grower.monotone, grower.features);
        self.update_shifts();
    }

    /// Adds a cut that was scored against this very state.
    pub fn add(&mut self, grower: &Grower<'_>, candidate: &Candidate) {
        let (placed, moves) = candidate.placed(grower, self);
        let hessian =
            |output: &Output| placed.left_rows.iter().map(|&row| output.stats[row as usize][1]).sum();
        let hessians: Vec<i32> = self.outputs.iter().map(hessian).collect();
        // A removed cut still counts in the rows' derivatives, so its slot stays until they are renewed.
        let counts = |slot: usize| {
            self.outputs.iter().any(|output| output.origin.get(slot).is_some_and(|&value| value != 0.0))
        };
        self.sketch.push(candidate.leaf, placed, candidate.charge, counts);
        let (n_slots, slot) =
            (self.sketch.design.n_slots(), self.sketch.basis.terms[self.sketch.len() - 1].slot);
        self.added.push(slot);
        let outputs = self.outputs.iter_mut().zip(&mut self.sketch.coefficients).zip(hessians);
        for (((output, own), hessian), Move { step, curvature, imitation, .. }) in outputs.zip(&moves) {
            output.slot_hessians.resize(n_slots, 0);
            output.slot_hessians[slot] = hessian;
            let direction: Vec<f64> = imitation.iter().map(|part| -part).chain([1.0]).collect();
            add_scaled(own, *step, &direction);
            output.inverse.push(vec![0.0; imitation.len()]);
            vectorized!(for (row, part) in output.inverse.iter_mut().zip(&direction) {
                row.push(0.0);
                add_scaled(row, part / curvature, &direction);
            });
        }
        self.restructured(grower);
    }

    /// What the objective would lose without a terminal cut, on the scale of a gain.
    pub fn worth(&self, cut: usize) -> f64 {
        let outputs = self.outputs.iter().zip(&self.sketch.coefficients);
        outputs.map(|(output, own)| own[cut + 1].powi(2) / output.inverse[cut + 1][cut + 1]).sum()
    }

    /// The coefficients once the others have made up for a terminal cut being 0.
    pub fn without(&self, cut: usize) -> Coefficients {
        let mut coefficients = self.sketch.coefficients.clone();
        for (output, own) in self.outputs.iter().zip(&mut coefficients) {
            let direction = &output.inverse[cut + 1];
            let factor = -own[cut + 1] / direction[cut + 1];
            add_scaled(own, factor, direction);
        }
        coefficients
    }

    /// Removes a terminal cut and lets the others make up for it.
    pub fn remove(&mut self, grower: &Grower<'_>, cut: usize) {
        self.sketch.coefficients = self.without(cut);
        let index = cut + 1;
        for Output { inverse, .. } in &mut self.outputs {
            let direction = inverse.remove(index);
            vectorized!(for row in inverse.iter_mut() {
                let part = row[index];
                add_scaled(row, -part / direction[index], &direction);
                row.remove(index);
            });
        }
        self.sketch.remove(cut);
        self.restructured(grower);
    }

    /// How far a leaf's value may fall and rise before it passes a leaf that it is ordered with.
    pub fn room(&self, leaf: Leaf) -> [f64; 2] {
        let value = |child| self.sketch.basis.value(Some(child), &self.sketch.coefficients[0]);
        let mut room = [f64::INFINITY; 2];
        for &(low, high) in &self.ordered {
            for (end, room) in [high, low].into_iter().zip(&mut room) {
                if Some(end) == leaf {
                    *room = room.min((value(high) - value(low)).max(0.0));
                }
            }
        }
        room
    }
}
