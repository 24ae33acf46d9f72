//! A cheap estimate of the gain of every feature in every leaf, on coarse bins.
//!
//! One vector update per row and bundle serves eight slots, and the leaves follow by subtraction.
//! The same sums give the corrective gain of a new root, whose correction the leaves borrow.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};

use super::bundles::{Bundle, COARSE_BINS, Member};
use super::grower::Grower;
use super::local::{Local, Output};
use super::policy::MAX_STEP;
use super::sketch::Leaf;
use crate::error::Result;
use crate::search::histogram::{ByByte, EMPTY, Lanes, set_pairs_by_byte};
use crate::simd::{add_scaled, lanewise, vectorized};

/// The lane of [`Running`] that holds what lies off the scale.
const OFF_SCALE: usize = COARSE_BINS - 1;

/// A feature in a leaf, with the net gain expected of its best cut.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prospect {
    pub leaf: Leaf,
    pub feature: usize,
    pub net: f64,
}

/// The gradient and hessian of one set of rows: running sums over a feature's coarse bins, and totals.
#[derive(Clone, Copy, Default)]
struct Running {
    sums: [[i32; COARSE_BINS]; 2],
    totals: [i32; 2],
}

impl Running {
    /// The set's product with the column of a root cut at each threshold.
    #[inline(always)]
    fn product(&self, unit: f64) -> [f64; COARSE_BINS] {
        lanewise(|bin| unit * (f64::from(self.sums[1][bin]) - f64::from(self.totals[1]) / 2.0))
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self {
        Self {
            sums: lanewise(|part| lanewise(|bin| self.sums[part][bin].wrapping_sub(other.sums[part][bin]))),
            totals: lanewise(|part| self.totals[part].wrapping_sub(other.totals[part])),
        }
    }
}

/// The `count` best prospects, best first.
pub(super) fn screen(
    grower: &Grower<'_>,
    bundles: &[Bundle],
    local: &Local,
    count: usize,
) -> Result<Vec<Prospect>> {
    let sketch = &local.sketch;
    let trees = sketch.n_trees();
    let leaves = std::iter::once(None).chain(sketch.leaves().into_iter().map(Some));
    let leaves = leaves.filter(|&leaf| grower.params.allows(sketch.depth(leaf), trees)).collect();
    let mut bytes: Vec<usize> = sketch.basis.terms.iter().map(|term| term.slot / 8).chain([0]).collect();
    bytes.sort_unstable();
    bytes.dedup();
    let screen = Screen { grower, local, leaves, bytes };
    let work = grower.binned.sample.len() * local.outputs.len() * bundles.len() * screen.bytes.len();
    let found = grower.context.map(work, bundles.chunks(2), |bundles| {
        let mut prospects = vectorized!(simd => screen.prospects(simd, bundles));
        keep_best(&mut prospects, count);
        prospects
    })?;
    let mut prospects = found.concat();
    keep_best(&mut prospects, count);
    Ok(prospects)
}

/// Sorts the best first. Gains that differ only by fixed-point rounding tie, and the first column wins.
pub(super) fn precedence(net: f64, feature: usize, leaf: Leaf) -> (i64, usize, Leaf) {
    let magnitude = (net.abs().to_bits() >> 38) as i64;
    (if net < 0.0 { magnitude } else { -magnitude }, feature, leaf)
}

fn keep_best(prospects: &mut Vec<Prospect>, count: usize) {
    let order = |prospect: &Prospect| precedence(prospect.net, prospect.feature, prospect.leaf);
    if prospects.len() > count {
        prospects.select_nth_unstable_by_key(count, order);
        prospects.truncate(count);
    }
    prospects.sort_unstable_by_key(order);
}

struct Screen<'a> {
    grower: &'a Grower<'a>,
    local: &'a Local,
    /// The leaves that may be cut.
    leaves: Vec<Leaf>,
    /// The groups of eight slots that are in use.
    bytes: Vec<usize>,
}

impl Screen<'_> {
    /// Each output adds its own best gain, at whatever threshold.
    #[inline(always)]
    fn prospects<S: Simd>(&self, simd: S, bundles: &[Bundle]) -> Vec<Prospect> {
        let members = || bundles.iter().flat_map(|bundle| &bundle.members);
        let mut gains = vec![0.0; members().count() * self.leaves.len()];
        for output in &self.local.outputs {
            self.add_gains(simd, bundles, output, &mut gains);
        }
        let (mut prospects, mut gains) = (Vec::new(), gains.into_iter());
        for &Member { feature, .. } in members() {
            let layout = &self.grower.binned.features[feature];
            let levels = layout.level_bins().map_or(0, |levels| levels.len() as u32);
            let in_use = self.local.sketch.uses(feature);
            let charges =
                [false, true].map(|deep| self.grower.charge(deep, layout.n_regular, levels, in_use));
            for (&leaf, gain) in self.leaves.iter().zip(&mut gains) {
                let net = gain - charges[usize::from(leaf.is_some())];
                // Merged levels hide much of their gain but none of their charge, so they keep a chance.
                let net = if levels as usize > COARSE_BINS { net.max(0.0) } else { net };
                prospects.push(Prospect { leaf, feature, net });
            }
        }
        prospects
    }

    /// Adds one output's gain for each member and leaf.
    #[inline(always)]
    fn add_gains<S: Simd>(&self, simd: S, bundles: &[Bundle], output: &Output, gains: &mut [f64]) {
        let (sketch, stats) = (&self.local.sketch, &output.stats);
        let members = || {
            bundles
                .iter()
                .enumerate()
                .flat_map(|(index, bundle)| bundle.members.iter().map(move |member| (index, member)))
        };
        let mut by_slot = vec![vec![Running::default(); sketch.design.n_slots()]; members().count()];
        let mut histograms = [EMPTY; 2];
        for &byte in &self.bytes {
            if self.grower.context.checkpoint().is_err() {
                return;
            }
            let (bits, shift) = (&sketch.design.blocks[byte / 2], byte % 2 * 8);
            match bundles {
                [a, b] => set_pairs_by_byte([&a.codes, &b.codes], bits, shift, stats, &mut histograms),
                _ => set_pairs_by_byte([&bundles[0].codes], bits, shift, stats, &mut histograms),
            }
            for ((index, member), slots) in members().zip(&mut by_slot) {
                unpack(&histograms[index], bundles[index].size, member, &mut slots[byte * 8..][..8]);
            }
        }
        let (mut children, mut gains) = (Vec::new(), gains.iter_mut());
        for ((_, member), slots) in members().zip(&by_slot) {
            sketch.basis.child_sums(|slot| slots[slot], Running::less, &mut children);
            let explained = f32x16::from_slice(simd, &self.explained(output, &slots[0], &children));
            let categorical = self.grower.binned.features[member.feature].level_bins().is_some();
            let sign = self.grower.monotone_sign(member.feature) as f32;
            for (&leaf, gain) in self.leaves.iter().zip(&mut gains) {
                let node = leaf.map_or(&slots[0], |(cut, side)| &children[cut][side as usize]);
                let share = node.totals[1] as f32 / (slots[0].totals[1] as f32).max(1.0);
                *gain += f64::from(self.gain(node, explained * share.sqrt(), member, categorical, sign));
            }
        }
    }

    /// For a new root at each coarse threshold, the share of its column that the model already spans.
    #[inline(always)]
    fn explained(&self, output: &Output, root: &Running, children: &[[Running; 2]]) -> [f32; COARSE_BINS] {
        let unit = self.local.units.hessian;
        let mut products = Vec::with_capacity(children.len() + 1);
        products.push(root.product(unit));
        for [left, right] in children {
            products.push(left.less(*right).product(unit / 2.0));
        }
        let mut spanned = [0.0; COARSE_BINS];
        for (index, row) in output.inverse.iter().enumerate() {
            let mut half = [0.0; COARSE_BINS];
            add_scaled(&mut half, row[index] / 2.0, &products[index]);
            for (&entry, other) in row.iter().zip(&products[..index]) {
                add_scaled(&mut half, entry, other);
            }
            spanned = lanewise(|bin| spanned[bin] + 2.0 * half[bin] * products[index][bin]);
        }
        let total = unit * f64::from(root.totals[1].max(1));
        lanewise(|bin| {
            let left = unit * f64::from(root.sums[1][bin]);
            let spread = (left * (1.0 - left / total)).max(unit);
            (1.0 - (total / 4.0 - spanned[bin]) / spread).clamp(0.0, 1.0) as f32
        })
    }

    /// The best gain over the coarse thresholds. `sign` is that of a monotone feature, or 0.
    #[inline(always)]
    fn gain<S: Simd>(
        &self,
        node: &Running,
        explained: f32x16<S>,
        member: &Member,
        categorical: bool,
        sign: f32,
    ) -> f32 {
        let (simd, units) = (explained.simd, &self.local.units);
        let total = units.hessian as f32 * node.totals[1].max(1) as f32;
        let mean = units.gradient as f32 * node.totals[0] as f32 / total;
        let gauge = Gauge {
            total,
            lam: (self.local.lam + units.hessian) as f32,
            most: (MAX_STEP * self.grower.outcomes.reach()) as f32,
        };
        let hessians = i32x16::from_slice(simd, &node.sums[1]).to_float::<f32x16<S>>() * units.hessian as f32;
        let gradients = i32x16::from_slice(simd, &node.sums[0]).to_float::<f32x16<S>>()
            * units.gradient as f32
            - hessians * mean;
        let mut gains = gauge.gains(gradients, hessians, explained, sign);
        let zero = f32x16::splat(simd, 0.0);
        let is_off_scale = mask32x16::from_bitmask(simd, u64::from(member.off_scale) << OFF_SCALE);
        if member.off_scale {
            let gradients = is_off_scale.select(zero, gradients) + gradients[OFF_SCALE];
            let hessians = is_off_scale.select(zero, hessians) + hessians[OFF_SCALE];
            gains = gains.max(gauge.gains(gradients, hessians, explained, sign));
        }
        if categorical && member.size > 2 {
            // Whatever their order, the levels that pull up can part from those that pull down.
            let gradients = gradients - is_off_scale.select(zero, gradients.shift_elements_right::<1>(0.0));
            let hessians = hessians - is_off_scale.select(zero, hessians.shift_elements_right::<1>(0.0));
            let pulling = gradients.simd_gt(zero);
            let gradient = pulling.select(gradients, zero).reduce_sum();
            let hessian = pulling.select(hessians, zero).reduce_sum();
            gains = gains.max(gauge.gains(zero + gradient, zero + hessian, zero, 0.0));
        }
        gains.reduce_max()
    }
}

/// The gain of a cut in one leaf, from the centred gradient and the hessian of its left side.
struct Gauge {
    total: f32,
    lam: f32,
    /// The longest step.
    most: f32,
}

impl Gauge {
    #[inline(always)]
    fn gains<S: Simd>(
        &self,
        gradients: f32x16<S>,
        hessians: f32x16<S>,
        explained: f32x16<S>,
        sign: f32,
    ) -> f32x16<S> {
        let spread = (hessians - hessians * (hessians * self.total.recip())).max(0.0);
        let curvature = spread - spread * explained + self.lam;
        let pull = if sign == 0.0 { gradients.abs() } else { (gradients * sign).max(0.0) };
        let step = (pull / curvature).min(self.most);
        step * (pull * 2.0 - step * curvature)
    }
}

/// Takes one member's running sums for eight slots out of its bundle's histogram.
#[inline(always)]
fn unpack(histogram: &ByByte, codes: usize, member: &Member, slots: &mut [Running]) {
    let mut bins = [Lanes::default(); COARSE_BINS];
    for period in histogram[..codes].chunks_exact(member.stride * member.size) {
        for (bin, run) in bins.iter_mut().zip(period.chunks_exact(member.stride)) {
            let mut sum = *bin;
            run.iter().for_each(|&lanes| sum += lanes);
            *bin = sum;
        }
    }
    let off_scale =
        if member.off_scale { std::mem::take(&mut bins[member.size - 1]) } else { Lanes::default() };
    let mut total = Lanes::default();
    for bin in &mut bins {
        total += *bin;
        *bin = total;
    }
    if member.off_scale {
        bins[OFF_SCALE] = off_scale;
        total += off_scale;
    }
    for (slot, running) in slots.iter_mut().enumerate() {
        running.sums = lanewise(|part| lanewise(|bin| bins[bin].0[2 * slot + part]));
        running.totals = lanewise(|part| total.0[2 * slot + part]);
    }
}
