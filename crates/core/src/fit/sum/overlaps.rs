//! What the bins of one column in one leaf share with each slot of the model.
//!
//! This is the costly part of the corrective gain. While the rows' derivatives stand, a new cut spoils
//! only its own block of it.

use super::local::{Local, Output};
use crate::fit::design::BLOCK_SLOTS;
use crate::search::histogram::{Lanes, Totals, set_hessians_by_bin, totals_in_lanes};
use crate::simd::{dot, lanewise, vectorized};

/// Belongs to one [`Local`], leaf and column.
#[derive(Default)]
pub(super) struct Overlaps {
    /// Per output, block of slots and bin, the hessian of the rows in each slot.
    pub lanes: Vec<Vec<Vec<Lanes>>>,
    /// How many of [`Local::added`] these sums know.
    known: usize,
}

impl Overlaps {
    /// Takes in the slots that are new since the last call.
    pub fn update(&mut self, local: &Local, rows: &[u32], column: &[u8], n_bins: usize) {
        let blocks = &local.sketch.design.blocks;
        let is_stale = |&block: &usize| {
            self.lanes.is_empty() || local.added[self.known..].iter().any(|slot| slot / BLOCK_SLOTS == block)
        };
        let stale: Vec<usize> = (0..blocks.len()).filter(is_stale).collect();
        self.lanes.resize(local.outputs.len(), Vec::new());
        for (lanes, output) in self.lanes.iter_mut().zip(&local.outputs) {
            lanes.resize(blocks.len(), Vec::new());
            set_hessians_by_bin(rows, column, n_bins, blocks, &stale, &output.stats, lanes);
        }
        self.known = local.added.len();
    }
}

impl Local {
    /// From one output's overlaps, the totals of each bin at the present coefficients, and each block's total.
    pub fn bin_totals(&self, output: &Output, lanes: &[Vec<Lanes>]) -> (Vec<Totals>, Vec<Lanes>) {
        let mut bins = totals_in_lanes(&lanes[0], &self.units);
        let mut totals = vec![Lanes::default(); lanes.len()];
        vectorized!(for ((block, shift), total) in
            lanes.iter().zip(output.shift.chunks_exact(BLOCK_SLOTS)).zip(&mut totals)
        {
            for (bin, &lanes) in bins.iter_mut().zip(block) {
                let shared = lanewise::<_, BLOCK_SLOTS>(|lane| f64::from(lanes.0[lane]));
                bin.gradient += self.units.hessian * dot(&shared, shift);
                *total += lanes;
            }
        });
        (bins, totals)
    }
}
