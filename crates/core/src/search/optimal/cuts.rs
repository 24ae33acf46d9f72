//! The cuts that one feature offers in one node.

use super::{Solver, first_best};
use crate::search::histogram::totals_by_bin;
use crate::search::scan::{Scan, Stop, Sweep, grouping_charge};

/// Up to this many levels, missing values being one, every grouping is tried: 31 of them.
const MAX_LEVELS_IN_ANY_GROUPING: usize = 6;
/// Among more levels, those lighter than this stay together, on the heavier side.
const LIGHT_LEVEL: f64 = 10.0;

pub(super) struct Cuts {
    pub feature: usize,
    pub scan: Scan,
    /// Never empty.
    pub stops: Vec<Stop>,
    /// The bins that no stop parts share a slot. Slots count up from 0; empty bins are in slot 0.
    pub slots: [u8; 256],
    /// What each of these cuts pays for grouping many levels.
    pub charge: f64,
    /// The worth of the best stump after that charge, and its position in `stops`.
    pub best: (f64, usize),
}

impl Cuts {
    /// `None` if no cut leaves enough weight on both sides. Unless this is the `last` level of a
    /// tree, levels of similar effect are grouped, which bounds the size of joint histograms.
    pub fn new(solver: &Solver<'_>, feature: usize, rows: &[u32], last: bool) -> Option<Self> {
        let Solver { binned, stats, units, rules, .. } = solver;
        let layout = &binned.features[feature];
        let bins = totals_by_bin(rows, &binned.columns[feature], layout.n_bins(), stats, units);
        let occupied: Vec<u8> =
            (0..bins.len()).filter(|&bin| bins[bin].weight > 0.0).map(|bin| bin as u8).collect();
        let mut slots = [0; 256];
        occupied.iter().enumerate().for_each(|(slot, &bin)| slots[usize::from(bin)] = slot as u8);
        let mut scan = Scan::new(feature, layout, bins, LIGHT_LEVEL);
        let categorical = layout.level_bins().is_some();
        let many_levels = categorical && occupied.len() > MAX_LEVELS_IN_ANY_GROUPING;
        if categorical && !many_levels {
            scan.sweeps = groupings(&occupied);
        } else if many_levels && !last {
            let Sweep { start: light, order, .. } = scan.sweeps[0].clone();
            let groups = order.len().min(rules.max_groups);
            light.iter().for_each(|&bin| slots[usize::from(bin)] = groups as u8);
            for (rank, &bin) in order.iter().enumerate() {
                slots[usize::from(bin)] = (rank * groups / order.len()) as u8;
            }
            // A level that matters only in an interaction stands anywhere in the order of effects.
            if groups == order.len() {
                scan.sweeps.extend(order.windows(3).map(|near| Sweep::single(vec![near[1]], near[0])));
            }
        }
        let parts_slots = |stop: &Stop| {
            let slot = |position: usize| slots[usize::from(scan.sweeps[stop.sweep].order[position])];
            stop.position == 0 || slot(stop.position - 1) != slot(stop.position)
        };
        let stops = (0..scan.sweeps.len()).flat_map(|sweep| scan.stops(sweep, rules.min_weight));
        let stops: Vec<Stop> = stops.filter(parts_slots).collect();
        let charge = if many_levels { grouping_charge(scan.levels) } else { 0.0 };
        let worth = |stop: &Stop| rules.score(stop.left) + rules.score(scan.total - stop.left) - charge;
        let best = first_best(stops.iter().map(worth).zip(0..))?;
        Some(Self { feature, scan, stops, slots, charge, best })
    }
}

/// Every way to part `bins` in two. The last bin, which holds any missing values, goes left.
fn groupings(bins: &[u8]) -> Vec<Sweep> {
    let Some((&last, others)) = bins.split_last() else { return Vec::new() };
    let grouping = |members: usize| {
        let joined = others.iter().enumerate().filter(|(bit, _)| members >> bit & 1 == 1);
        let left = joined.map(|(_, &bin)| bin).chain([last]).collect();
        Sweep::single(left, others[members.trailing_ones() as usize])
    };
    (0..(1 << others.len()) - 1).map(grouping).collect()
}
