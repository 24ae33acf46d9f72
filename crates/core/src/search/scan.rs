//! The ways to part a histogram's bins in two. A criterion walks these sweeps and keeps its best.

use std::sync::Arc;

use super::bins::FeatureBins;
use super::histogram::Totals;
use super::oblique::Projection;
use crate::model::Side;

/// The hessian that shrinks a bin's effect when bins are put in order.
const EFFECT_PRIOR: f64 = 2.5;

/// What the best grouping of so many levels gains on pure noise, beyond any one cut.
pub(crate) fn grouping_charge(levels: u32) -> f64 {
    std::f64::consts::FRAC_2_PI * f64::from(levels.saturating_sub(2))
}

/// Moves the bins of `order` to the left one by one; each stop before a bin is a cut.
#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    /// The bins that are on the left from the start.
    pub start: Vec<u8>,
    pub order: Vec<u8>,
    /// The side that must be the heavier one, because it takes the levels too light to place.
    heavier: Option<Side>,
}

impl Sweep {
    /// The one cut that sends `left` left; `right` is any occupied bin outside it.
    pub fn single(left: Vec<u8>, right: u8) -> Self {
        Self { start: left, order: vec![right], heavier: None }
    }
}

/// A cut in terms of bins.
#[derive(Clone, Debug)]
pub(crate) struct BinCut {
    pub feature: usize,
    pub goes_left: [bool; 256],
    /// The occupied bins on either side of the threshold, if the cut has one.
    pub boundary: Option<[u8; 2]>,
    /// The totals of each side.
    pub sides: [Totals; 2],
    /// The weighted sum whose bins are cut, if they are not the feature's own.
    pub projection: Option<Arc<Projection>>,
}

/// Every cut worth trying on one feature in one node.
#[derive(Clone, Debug)]
pub(crate) struct Scan {
    feature: usize,
    ordered: bool,
    pub bins: Vec<Totals>,
    pub total: Totals,
    pub sweeps: Vec<Sweep>,
    /// The number of levels that the sweeps tell apart; 0 for an ordered feature.
    pub levels: u32,
}

/// A stop of a sweep: the cut before `order[position]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop {
    pub sweep: usize,
    pub position: usize,
    pub left: Totals,
}

impl Scan {
    /// Levels lighter than `light` follow the heavier child, which keeps printed lists short.
    pub fn new(feature: usize, layout: &FeatureBins, bins: Vec<Totals>, light: f64) -> Self {
        let total: Totals = bins.iter().copied().sum();
        let occupied = |range: std::ops::Range<usize>| -> Vec<u8> {
            range.filter(|&bin| bins[bin].weight > 0.0).map(|bin| bin as u8).collect()
        };
        let mean = total.gradient / total.hessian.max(f64::MIN_POSITIVE);

        let by_effect = |list: &mut Vec<u8>| {
            let effect = |&bin: &u8| {
                let Totals { gradient, hessian, .. } = bins[usize::from(bin)];
                (gradient - mean * hessian) / (hessian + EFFECT_PRIOR)
            };
            list.sort_by(|a, b| effect(b).total_cmp(&effect(a)));
        };
        let ordered = layout.level_bins().is_none();
        let (mut sweeps, mut levels) = (Vec::new(), 0);
        if ordered {
            let order = occupied(0..layout.n_regular);
            // Of the bins off the scale, those that go left are the highest in effect or the lowest.
            let mut off_scale = occupied(layout.n_regular..bins.len());
            by_effect(&mut off_scale);
            let prefixes = (0..=off_scale.len()).map(|count| &off_scale[..count]);
            let starts = prefixes.chain((1..off_scale.len()).map(|count| &off_scale[count..]));
            sweeps.extend(starts.map(|start| Sweep {
                start: start.to_vec(),
                order: order.clone(),
                heavier: None,
            }));
            if order.is_empty() {
                sweeps = vec![Sweep { start: Vec::new(), order: off_scale, heavier: None }];
            }
        } else {
            let count = |bin: u8| layout.level_counts.get(usize::from(bin)).map_or(1, |&count| count);
            let is_light = |&bin: &u8| bins[usize::from(bin)].weight < light * f64::from(count(bin));
            let (pool, mut order): (Vec<u8>, Vec<u8>) =
                occupied(0..bins.len()).into_iter().partition(is_light);
            by_effect(&mut order);
            levels = order.iter().map(|&bin| count(bin)).sum::<u32>();
            if pool.is_empty() {
                sweeps.push(Sweep { start: pool, order, heavier: None });
            } else {
                let reversed = order.iter().rev().copied().collect();
                let sweep = |order| Sweep { start: pool.clone(), order, heavier: Some(Side::Left) };
                sweeps.extend([sweep(order), sweep(reversed)]);
            }
        }
        let ordered =
            ordered && sweeps[0].order.first().is_some_and(|&bin| usize::from(bin) < layout.n_regular);
        Self { feature, ordered, bins, total, sweeps, levels }
    }

    /// The same sweeps over other derivatives of the same rows.
    pub fn with_bins(self, bins: Vec<Totals>) -> Self {
        Self { total: bins.iter().copied().sum(), bins, ..self }
    }

    /// The stops of one sweep that leave `min_weight`, and some weight, on each side.
    #[inline(always)]
    pub fn stops(&self, sweep: usize, min_weight: f64) -> impl Iterator<Item = Stop> {
        let Sweep { start, order, heavier } = &self.sweeps[sweep];
        let mut left: Totals = start.iter().map(|&bin| self.bins[usize::from(bin)]).sum();
        let least = min_weight.max(f64::MIN_POSITIVE);
        let least_left = if heavier.is_some() { least.max(self.total.weight / 2.0) } else { least };
        let all = order.iter().enumerate().map(move |(position, &bin)| {
            let stop = Stop { sweep, position, left };
            left += self.bins[usize::from(bin)];
            stop
        });
        all.filter(move |stop| {
            stop.left.weight >= least_left && self.total.weight - stop.left.weight >= least
        })
    }

    /// Whether the stop puts ordinary values on both sides, and so has a threshold.
    pub fn has_threshold(&self, stop: &Stop) -> bool {
        self.ordered && stop.position > 0
    }

    /// The cut at a stop. Whatever the node has not seen follows the heavier child.
    pub fn cut(&self, stop: &Stop, layout: &FeatureBins) -> BinCut {
        let Sweep { start, order, .. } = &self.sweeps[stop.sweep];
        let sides = [stop.left, self.total - stop.left];
        let mut goes_left = [false; 256];
        for (bin, totals) in self.bins.iter().enumerate() {
            goes_left[bin] = totals.weight <= 0.0 && sides[0].weight >= sides[1].weight;
        }
        start.iter().chain(&order[..stop.position]).for_each(|&bin| goes_left[usize::from(bin)] = true);
        let boundary = self.has_threshold(stop).then(|| [order[stop.position - 1], order[stop.position]]);
        if layout.level_bins().is_none() {
            let below = boundary.map_or(0, |[low, _]| usize::from(low) + 1);
            goes_left[..below].fill(true);
            goes_left[below..layout.n_regular].fill(false);
        }
        BinCut { feature: self.feature, goes_left, boundary, sides, projection: None }
    }
}
