//! Each tuned kernel against a naive loop.

use super::*;

const UNITS: Units = Totals { gradient: 1.0, hessian: 1.0, weight: 1.0 };

struct Rows {
    stats: Vec<RowStats>,
    bins: Vec<u8>,
    blocks: Vec<Vec<u16>>,
}

impl Rows {
    fn new(n_bins: usize, n_blocks: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(n_bins as u64);
        let mut row = |_| {
            let gradient = random.i32(-999..999);
            [gradient, random.i32(0..999), random.i32(0..999), gradient]
        };
        let stats = (0..1003).map(&mut row).collect();
        let bins = (0..1003).map(|_| random.usize(..n_bins) as u8).collect();
        let mut blocks: Vec<Vec<u16>> =
            (0..n_blocks).map(|_| (0..1003).map(|_| random.u16(..)).collect()).collect();
        blocks[0].iter_mut().for_each(|bits| *bits |= 1 | TOTALS_BITS);
        Self { stats, bins, blocks }
    }

    fn sum(&self, part: usize, admits: impl Fn(usize) -> bool) -> i32 {
        (0..self.stats.len()).filter(|&row| admits(row)).map(|row| self.stats[row][part]).sum()
    }

    fn has(&self, row: usize, slot: usize) -> bool {
        self.blocks[slot / 16][row] >> (slot % 16) & 1 == 1
    }
}

#[test]
fn histograms_of_a_node() {
    for (n_bins, n_blocks) in [(2, 1), (64, 2), (65, 3), (256, 4)] {
        let data = Rows::new(n_bins, n_blocks);
        let rows: Vec<u32> = (0..1003).filter(|row| row % 3 != 1).collect();
        let mut lanes = vec![Vec::new(); n_blocks];
        for parity in [1, 0] {
            let stale: Vec<usize> = (parity..n_blocks).step_by(2).collect();
            set_hessians_by_bin(&rows, &data.bins, n_bins, &data.blocks, &stale, &data.stats, &mut lanes);
        }
        let totals = totals_in_lanes(&lanes[0], &UNITS);
        assert_eq!(totals, totals_by_bin(&rows, &data.bins, n_bins, &data.stats, &UNITS));
        for bin in 0..n_bins {
            let inside = |row: usize| row % 3 != 1 && usize::from(data.bins[row]) == bin;
            assert_eq!(totals[bin], UNITS.restore([0, 1, 2, 3].map(|part| data.sum(part, inside))));
            for slot in (0..16 * n_blocks).filter(|slot| ![14, 15].contains(slot)) {
                let expected = data.sum(1, |row| inside(row) && data.has(row, slot));
                assert_eq!(lanes[slot / 16][bin].0[slot % 16], expected);
            }
        }
    }
}

#[test]
fn hessians_that_sets_share() {
    let data = Rows::new(2, 2);
    for (first, lanes) in shared_hessians(&data.blocks[0], &data.blocks[1], &data.stats).iter().enumerate() {
        for (second, &sum) in lanes.0.iter().enumerate() {
            assert_eq!(sum, data.sum(1, |row| data.has(row, first) && data.has(row, 16 + second)));
        }
    }
}

#[test]
fn screening_histograms() {
    let (data, other) = (Rows::new(40, 1), Rows::new(256, 1));
    let mut histograms = [EMPTY; 2];
    for shift in [0, 8] {
        set_pairs_by_byte([&data.bins, &other.bins], &data.blocks[0], shift, &data.stats, &mut histograms);
        for (histogram, bins) in histograms.iter().zip([&data.bins, &other.bins]) {
            for (bin, lane) in (0..256).flat_map(|bin| (0..16).map(move |lane| (bin, lane))) {
                let admits = |row: usize| usize::from(bins[row]) == bin && data.has(row, shift + lane / 2);
                assert_eq!(histogram[bin].0[lane], data.sum(lane % 2, admits));
            }
        }
    }
}
