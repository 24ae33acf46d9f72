//! Moving a chosen threshold off its bin edge, to where the raw values put it.

use std::cell::Cell;

use super::gain::{Candidate, Move};
use super::grower::Grower;
use super::local::Local;
use super::overlaps::Overlaps;
use crate::data::Loss;
use crate::search::bins::FeatureBins;
use crate::search::placement::{Placed, Window, place};

/// What moving a threshold off its bin edge must gain in a fit: more than chance would.
const REFINEMENT_CHARGE: f64 = 4.0;

impl Candidate {
    /// The real split, and what it does to each output.
    ///
    /// A threshold that has moved is scored anew: the old figures describe other rows, and would spoil
    /// the inverse for every later cut. If the move makes it repeat another cut, it goes back.
    pub fn placed(&self, grower: &Grower<'_>, local: &Local) -> (Placed, Vec<Move>) {
        let moved = Cell::new(false);
        let refined = place(grower.binned, &self.cut, &self.rows, |window| {
            let count = self.refine(grower, local, window, REFINEMENT_CHARGE);
            moved.set(count != window.edge);
            count
        });
        if !moved.get() {
            return (refined, self.moves.clone());
        }
        let mut sides = vec![1; grower.binned.sample.len()];
        refined.left_rows.iter().for_each(|&row| sides[row as usize] = 0);
        let (flag, feature) = ((&FeatureBins::flag(), &sides[..]), self.cut.feature);
        match local.best_cut_along(grower, self.leaf, &self.rows, feature, flag, Overlaps::default()) {
            Some(exact) if exact.gain > 0.0 => (refined, exact.moves),
            _ => (place(grower.binned, &self.cut, &self.rows, |window| window.edge), self.moves.clone()),
        }
    }

    /// How many rows of `window` should go left. A threshold leaves its bin edge when that parts the
    /// classes perfectly or gains more than `charge`.
    pub fn refine(&self, grower: &Grower<'_>, local: &Local, window: &Window<'_>, charge: f64) -> usize {
        // What a row weighs, and what it gains by going left rather than right.
        let effect = |&(_, row): &(f64, u32)| {
            let (mut weight, mut gain) = (0.0, 0.0);
            for (Move { step, right_share, .. }, output) in self.moves.iter().zip(&local.outputs) {
                let totals = local.units.restore(output.stats[row as usize]);
                gain -= step * (2.0 * totals.gradient + totals.hessian * step * (2.0 * right_share - 1.0));
                weight = totals.weight;
            }
            [weight, gain]
        };
        let class = |count: usize| grower.binned.sample.classes[window.rows[count].1 as usize];
        let mut changes = (1..window.rows.len()).filter(|&count| class(count - 1) != class(count));
        let parting =
            changes.next().filter(|_| changes.next().is_none() && grower.outcomes.loss == Loss::LogLoss);
        let [left, right] = self.cut.sides;
        let [mut weight, mut gain] = window.rows[..window.edge]
            .iter()
            .map(effect)
            .fold([0.0; 2], |sum, row| [sum[0] - row[0], sum[1] - row[1]]);
        let mut best = (charge, window.edge);
        for (count, row) in (1..window.rows.len()).zip(window.rows.iter().map(effect)) {
            (weight, gain) = (weight + row[0], gain + row[1]);
            if window.is_gap(count) && (left.weight + weight).min(right.weight - weight) >= grower.min_weight
            {
                let gain = if parting == Some(count) && gain > 0.0 { f64::INFINITY } else { gain };
                best = if gain > best.0 { (gain, count) } else { best };
            }
        }
        best.1
    }
}
