//! The corrective gain: what a cut is worth once every coefficient has been refitted.
//!
//! With columns `A`, hessians `H`, `M = A'HA + lam` and `c = A'Hz`, a new column `z` gains
//! `(z'g)^2 / (z'Hz + lam - c'M^-1 c)`. For all cuts of one feature in one leaf, `c` is a running sum
//! over one histogram whose entries are vectors. Several outputs each have such a gain, and add them up.

use std::sync::Arc;

use super::grower::Grower;
use super::local::{Local, Output};
use super::overlaps::Overlaps;
use super::policy::MAX_STEP;
use super::sketch::Leaf;
use crate::search::bins::FeatureBins;
use crate::search::histogram::{Lanes, Totals};
use crate::search::scan::{BinCut, Scan, Stop};
use crate::simd::{dot, lanewise, vectorized};

/// The best cut of one feature in one leaf.
pub(super) struct Candidate {
    pub leaf: Leaf,
    pub rows: Arc<Vec<u32>>,
    pub cut: BinCut,
    /// Twice the fall in the objective.
    pub gain: f64,
    pub charge: f64,
    /// The cuts of the budget that it spends.
    pub cost: usize,
    pub moves: Vec<Move>,
    pub overlaps: Overlaps,
}

/// What a cut does to one output.
#[derive(Clone)]
pub(super) struct Move {
    /// The cut's coefficient.
    pub step: f64,
    pub gain: f64,
    /// The denominator of the gain.
    pub curvature: f64,
    /// `M^-1 c`.
    pub imitation: Vec<f64>,
    /// The right side's share of the hessian.
    pub right_share: f64,
}

impl Candidate {
    /// Per cut of the budget.
    pub fn net(&self) -> f64 {
        (self.gain - self.charge) / self.cost as f64
    }
}

/// The histograms of one feature in one leaf, for one output.
struct Track<'a> {
    local: &'a Local,
    output: &'a Output,
    scan: Scan,
    /// The same cuts in every track.
    stops: Vec<Stop>,
    /// Per block of slots and per bin, the hessian of the rows in each slot.
    lanes: &'a [Vec<Lanes>],
    total_lanes: Vec<Lanes>,
    most_step: f64,
    room: [f64; 2],
    /// The sign that a threshold's step must have, or 0.
    sign: f64,
}

impl Local {
    /// The cut of `feature` with the best net gain in `leaf`, which holds `rows`. `overlaps` is
    /// empty, or that of an earlier answer.
    pub fn best_cut(
        &self,
        grower: &Grower<'_>,
        leaf: Leaf,
        rows: &Arc<Vec<u32>>,
        feature: usize,
        overlaps: Overlaps,
    ) -> Option<Candidate> {
        let own = (&grower.binned.features[feature], &grower.binned.columns[feature][..]);
        self.best_cut_along(grower, leaf, rows, feature, own, overlaps)
    }

    /// [`Local::best_cut`] on any binned column, under the charges and constraints of `feature`.
    pub fn best_cut_along(
        &self,
        grower: &Grower<'_>,
        leaf: Leaf,
        rows: &Arc<Vec<u32>>,
        feature: usize,
        (layout, column): (&FeatureBins, &[u8]),
        mut overlaps: Overlaps,
    ) -> Option<Candidate> {
        overlaps.update(self, rows, column, layout.n_bins());
        let outputs = || self.outputs.iter().zip(overlaps.lanes.iter().map(Vec::as_slice));
        let histograms: Vec<_> = outputs().map(|(output, lanes)| self.bin_totals(output, lanes)).collect();
        // Levels are put in the order of the output in which they differ most.
        let spread = |bins: &[Totals]| {
            bins.iter().map(|bin| bin.gradient.powi(2) / (bin.hessian + self.lam + 1.0)).sum::<f64>()
        };
        let leading = histograms.iter().max_by(|a, b| spread(&a.0).total_cmp(&spread(&b.0)))?;
        let leading = Scan::new(feature, layout, leading.0.clone(), grower.light_level);
        let scans = std::iter::repeat_n(leading, histograms.len());
        let (sign, room) = (-grower.monotone_sign(feature), self.room(leaf));
        let track = |((scan, (bins, total_lanes)), (output, lanes))| {
            let scan = Scan::with_bins(scan, bins);
            let stops =
                (0..scan.sweeps.len()).flat_map(|sweep| scan.stops(sweep, grower.min_weight)).collect();
            let most_step = MAX_STEP * grower.outcomes.reach();
            Track { local: self, output, scan, stops, lanes, total_lanes, most_step, room, sign }
        };
        let tracks: Vec<Track<'_>> = scans.zip(histograms).zip(outputs()).map(track).collect();
        let Track { scan, stops, .. } = &tracks[0];
        let (deep, in_use) = (leaf.is_some(), self.sketch.uses(feature));
        let tried = [scan.sweeps.len(), stops.len()];
        let kind = |stop: usize| usize::from(scan.has_threshold(&stops[stop]));
        // Without the floor that all cuts share, so that a threshold must earn its place beside a cut
        // on codes or missingness alone.
        let charges = tried.map(|tried| grower.policy.charge(deep, tried, scan.levels, in_use));
        let (stop, moves) = vectorized!(best_stop(&tracks, |stop| charges[kind(stop)]))?;
        let charge = grower.charge(deep, tried[kind(stop)], scan.levels, in_use);
        let (cut, gain) = (scan.cut(&stops[stop], layout), total_gain(&moves));
        Some(Candidate { leaf, rows: Arc::clone(rows), cut, gain, charge, cost: 1, moves, overlaps })
    }
}

#[inline(always)]
fn total_gain(moves: &[Move]) -> f64 {
    moves.iter().map(|one| one.gain).sum()
}

/// The stop with the best net gain, and its move in each track.
#[inline(always)]
fn best_stop(tracks: &[Track<'_>], charge: impl Fn(usize) -> f64) -> Option<(usize, Vec<Move>)> {
    let stops = 0..tracks[0].stops.len();
    let plain = |stop| tracks.iter().map(|track| track.plain_gain(stop)).sum::<f64>() - charge(stop);
    let (_, first) =
        stops.clone().map(|stop| (plain(stop), stop)).reduce(|a, b| if b.0 > a.0 { b } else { a })?;
    let mut lefts: Vec<LeftLanes> = tracks.iter().map(|_| LeftLanes::default()).collect();
    let (mut best, mut best_net) = ((first, Vec::<Move>::new()), f64::NEG_INFINITY);
    let mut latest = best.clone();
    for stop in std::iter::once(first).chain(stops) {
        let mut hope = -charge(stop);
        for (index, track) in tracks.iter().enumerate() {
            let floor = |(near, moves): &(usize, Vec<Move>)| {
                moves.get(index).map_or(0.0, |known| track.least_curvature(stop, *near, known.curvature))
            };
            hope += track.step_and_gain(&track.stops[stop], floor(&best).max(floor(&latest))).1;
        }
        if hope <= best_net {
            continue;
        }
        latest.0 = stop;
        latest.1.clear();
        for (track, left) in tracks.iter().zip(&mut lefts) {
            latest.1.push(track.score(&track.stops[stop], left));
        }
        if total_gain(&latest.1) - charge(stop) > best_net {
            for ((track, left), scored) in tracks.iter().zip(&lefts).zip(&mut latest.1) {
                track.void_if_redundant(scored, left);
            }
            let net = total_gain(&latest.1) - charge(stop);
            if net > best_net {
                best_net = net;
                std::mem::swap(&mut best, &mut latest);
            }
        }
    }
    Some(best).filter(|best| !best.1.is_empty())
}

impl Track<'_> {
    /// The gain if no other coefficient but the leaf's own moved.
    #[inline(always)]
    fn plain_gain(&self, stop: usize) -> f64 {
        let stop = &self.stops[stop];
        let spread =
            stop.left.hessian * (1.0 - stop.left.hessian / self.scan.total.hessian.max(f64::MIN_POSITIVE));
        self.step_and_gain(stop, spread + self.local.lam).1
    }

    /// The root of the curvature is a norm of the column, so it moves no faster than the root of the
    /// hessian that changes sides. One known `curvature` thus rules most stops out without a solve.
    #[inline(always)]
    fn least_curvature(&self, stop: usize, near: usize, curvature: f64) -> f64 {
        let (stop, near, lam) = (&self.stops[stop], &self.stops[near], self.local.lam);
        let moved =
            if near.sweep == stop.sweep { (near.left.hessian - stop.left.hessian).abs() } else { f64::MAX };
        ((curvature - lam).max(0.0).sqrt() - moved.sqrt()).max(0.0).powi(2) + lam
    }

    #[inline(always)]
    fn score(&self, stop: &Stop, left: &mut LeftLanes) -> Move {
        left.move_to(stop, self);
        let unit = self.local.units.hessian;
        let lane = |lanes: &[Lanes], slot: usize| f64::from(lanes[slot / 16].0[slot % 16]);
        let products = self
            .local
            .sketch
            .basis
            .products(|slot| unit * (lane(&left.lanes, slot) - lane(&self.total_lanes, slot) / 2.0));
        let imitation = self.output.imitation(&products);
        let curvature =
            (self.scan.total.hessian / 4.0 - dot(&products, &imitation)).max(unit) + self.local.lam;
        let (step, gain) = self.step_and_gain(stop, curvature);
        let right_share = 1.0 - stop.left.hessian / self.scan.total.hessian.max(f64::MIN_POSITIVE);
        Move { step, gain, curvature, imitation, right_share }
    }

    /// A cut that tells the model nothing new still gains, by taking over part of another's penalty.
    /// That is no use of a budget.
    #[inline(always)]
    fn void_if_redundant(&self, scored: &mut Move, left: &LeftLanes) {
        let (Local { lam, sketch, .. }, slot_hessians) = (self.local, &self.output.slot_hessians);
        let taken_over = lam * dot(&scored.imitation[1..], &scored.imitation[1..]);
        let unexplained = scored.curvature - lam - taken_over;
        let lane = |lanes: &[Lanes], slot: usize| lanes[slot / 16].0[slot % 16];
        let shared = |slot: usize| {
            let with_left = lane(&left.lanes, slot);
            [with_left, lane(&self.total_lanes, slot) - with_left, slot_hessians[slot]]
        };
        let mut nodes = Vec::with_capacity(sketch.len());
        sketch.basis.child_sums(shared, |a, b| lanewise(|part| a[part] - b[part]), &mut nodes);
        let [left, right, _] = shared(0);
        let is_a_side = |node: &[i32; 3]| *node == [left, 0, left] || *node == [0, right, right];
        if unexplained < taken_over || nodes.as_flattened().iter().any(is_a_side) {
            scored.gain = 0.0;
        }
    }

    /// The best coefficient that the constraints allow, and its gain.
    #[inline(always)]
    fn step_and_gain(&self, stop: &Stop, curvature: f64) -> (f64, f64) {
        let pull = self.scan.total.gradient / 2.0 - stop.left.gradient;
        let mut limit = self.most_step;
        if self.room != [f64::INFINITY; 2] {
            // The children move apart around their weighted mean.
            let left_share = (stop.left.hessian / self.scan.total.hessian).clamp(1e-9, 1.0 - 1e-9);
            let rising_share = if pull > 0.0 { left_share } else { 1.0 - left_share };
            limit = limit.min(self.room[0] / rising_share).min(self.room[1] / (1.0 - rising_share));
        }
        if self.sign * pull < 0.0 && self.scan.has_threshold(stop) {
            limit = 0.0;
        }
        let step = (pull / curvature.max(f64::MIN_POSITIVE)).clamp(-limit, limit);
        (step, step * (2.0 * pull - step * curvature))
    }
}

/// The lanes of the bins left of a stop, kept up as the stop advances.
#[derive(Default)]
struct LeftLanes {
    lanes: Vec<Lanes>,
    /// The sweep and position that they belong to.
    at: Option<(usize, usize)>,
}

impl LeftLanes {
    #[inline(always)]
    fn move_to(&mut self, stop: &Stop, track: &Track<'_>) {
        let sweep = &track.scan.sweeps[stop.sweep];
        let (start, from) = match self.at.replace((stop.sweep, stop.position)) {
            Some((index, position)) if index == stop.sweep && position <= stop.position => {
                (&[][..], position)
            }
            _ => {
                self.lanes = vec![Lanes::default(); track.lanes.len()];
                (&sweep.start[..], 0)
            }
        };
        for &bin in start.iter().chain(&sweep.order[from..stop.position]) {
            self.lanes.iter_mut().zip(track.lanes).for_each(|(sum, block)| *sum += block[usize::from(bin)]);
        }
    }
}
