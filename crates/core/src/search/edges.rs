//! The bin edges of an ordered feature, and the look-up of a value's bin.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::decimal::shortest_between;
use crate::simd::lanewise;

/// With fewer values in a bin, neighbours lie far enough apart for a short edge as they are.
const SLIDING_SIZE: f64 = 16.0;

/// At most 255 ascending edges, as a search tree: a value's bin is the number of edges
/// below it.
#[derive(Clone, Debug)]
pub(crate) struct Edges {
    /// The last edge of each 64, and of each group of 8.
    quarters: [f64; 4],
    pivots: [[f64; 8]; 4],
    groups: [[f64; 8]; 32],
    count: usize,
}

impl Edges {
    /// Short decimal edges that part `values` into at most `max_bins` bins of similar size. A value
    /// that would fill several bins takes one, and leaves the others to the rest.
    pub fn new(values: &[f64], max_bins: usize) -> Self {
        // No finite threshold parts the lowest double from -inf. Adding zero turns -0 into 0.
        let mut keys: Vec<i64> =
            values.iter().map(|value| flip((value.max(f64::MIN) + 0.0).to_bits() as i64)).collect();
        keys.sort_unstable();
        let run = |run: &[i64]| (f64::from_bits(flip(run[0]) as u64), run.len() as f64);
        let distinct: Vec<(f64, f64)> = keys.chunk_by(|a, b| a == b).map(run).collect();
        let between = |low: usize, high: usize| shortest_between(distinct[low].0, distinct[high].0);
        if distinct.len() <= max_bins {
            return Self::from_sorted((1..distinct.len()).map(|high| between(high - 1, high)));
        }
        let capped_total = |cap: f64| distinct.iter().map(|(_, count)| count.min(cap)).sum::<f64>();
        let size = (0..5).fold(f64::INFINITY, |size, _| capped_total(size) / max_bins as f64);
        let mut edges: Vec<f64> = Vec::new();
        let (mut filled, mut next) = (0.0, size);
        for low in 0..distinct.len() - 1 {
            filled += distinct[low].1.min(size);
            let beside_heavy = distinct[low].1.max(distinct[low + 1].1) >= size;
            if filled >= next || beside_heavy {
                next = if beside_heavy { filled + size } else { next + size };
                // An edge may slide by a quarter of a bin to become shorter.
                let slack = |neighbours: &mut dyn Iterator<Item = &(f64, f64)>| {
                    let mut passed = 0.0;
                    neighbours
                        .take_while(|(_, count)| {
                            passed += count;
                            passed <= size / 4.0 && size >= SLIDING_SIZE
                        })
                        .count()
                };
                let below = slack(&mut distinct[1..=low].iter().rev());
                let above = slack(&mut distinct[low + 1..distinct.len() - 1].iter());
                let edge =
                    if beside_heavy { between(low, low + 1) } else { between(low - below, low + 1 + above) };
                edges.extend(Some(edge).filter(|edge| edges.last().is_none_or(|last| last < edge)));
            }
        }
        let kept = edges.len().min(max_bins - 1);
        Self::from_sorted((0..kept).map(|index| edges[(2 * index + 1) * edges.len() / (2 * kept)]))
    }

    fn from_sorted(edges: impl Iterator<Item = f64>) -> Self {
        let mut groups = [[f64::INFINITY; 8]; 32];
        let count = groups.as_flattened_mut().iter_mut().zip(edges).map(|(slot, edge)| *slot = edge).count();
        let pivots: [[f64; 8]; 4] = lanewise(|quarter| lanewise(|group| groups[8 * quarter + group][7]));
        Self { quarters: pivots.map(|pivots| pivots[7]), pivots, groups, count }
    }

    pub fn n_bins(&self) -> usize {
        self.count + 1
    }

    pub fn listed(&self) -> &[f64] {
        &self.groups.as_flattened()[..self.count]
    }

    /// The bin of an ordinary value.
    #[inline(always)]
    pub fn bin<S: Simd>(&self, simd: S, value: f64) -> u8 {
        let quarter = match self.count {
            ..64 => 0,
            _ => f64x4::from_slice(simd, &self.quarters).simd_lt(value).to_bitmask().count_ones() as usize,
        };
        let group = 8 * quarter
            + if self.count < 8 { 0 } else { count_below(simd, &self.pivots[quarter % 4], value) };
        (8 * group + count_below(simd, &self.groups[group % 32], value)) as u8
    }
}

#[inline(always)]
fn count_below<S: Simd>(simd: S, edges: &[f64; 8], value: f64) -> usize {
    f64x8::from_slice(simd, edges).simd_lt(value).to_bitmask().count_ones() as usize
}

/// Maps the bits of a double to an integer in the same order, and back.
fn flip(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vectorized;

    #[test]
    fn the_look_up_equals_a_binary_search_also_on_the_edges() {
        let mut random = fastrand::Rng::with_seed(1);
        for max_bins in [2, 8, 9, 17, 64, 65, 100, 255] {
            let mut values: Vec<f64> = (0..3000).map(|_| (random.f64() * 9.0).exp() - 20.0).collect();
            let edges = Edges::new(&values, max_bins);
            assert!(edges.n_bins() <= max_bins && edges.n_bins() * 10 >= max_bins * 9);
            values.extend(edges.listed().iter().flat_map(|e| [e.next_down(), *e, e.next_up()]));
            for value in values.into_iter().chain([f64::INFINITY, f64::NEG_INFINITY]) {
                let expected = edges.listed().partition_point(|&edge| edge < value);
                assert_eq!(usize::from(vectorized!(simd => edges.bin(simd, value))), expected);
            }
        }
    }

    #[test]
    fn a_column_of_mostly_zeros_spends_its_bins_on_the_rest() {
        let values: Vec<f64> = (0..10_000).map(|row| f64::from((row - 9700).max(0))).collect();
        let edges = Edges::new(&values, 32);
        assert!(edges.n_bins() >= 30);
        assert!(edges.listed()[0] < 1.0);
    }
}
